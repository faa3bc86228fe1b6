"""Choosing the records: from the catalogue, or from the user's own files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data.catalogue import DATASETS
from mia_engine.data.download import by_hand, find
from mia_engine.data.labels import fold
from mia_engine.data.readers.roles import FEATURE, find_roles
from mia_engine.data.settings import roles_from
from mia_engine.ui.setup import images
from mia_engine.ui.setup.changes import note_dataset
from mia_engine.ui.setup.drawn import pick_drawn
from mia_engine.ui.setup.files import pick_predictions, pick_tables
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.kinds import OF_A_TABLE
from mia_engine.ui.setup.people import pick_person
from mia_engine.ui.setup.tables import table_of
from mia_engine.ui.setup.texts import pick_texts
from mia_engine.ui.text import plain


@dataclass(frozen=True)
class Source:
    """Where the records come from. `data`, the spec's section, is empty until a file is given.

    A synthetic table is the user's own `table`, or is made here by the `generator` section.
    """

    kind: str
    data: dict[str, Any] = field(default_factory=dict)
    model_file: str = ""
    checkpoint: str = ""
    check_file: str = ""
    own_language_model: bool = False
    table: str = ""
    generator: dict[str, Any] = field(default_factory=dict)

    @property
    def of_a_table(self) -> bool:
        return self.kind in OF_A_TABLE

    @property
    def ready(self) -> bool:
        return bool(self.data and (not self.finished or self.model_file or self.checkpoint))

    @property
    def finished(self) -> bool:
        """Whether the user brings a model that is trained already."""
        return self.kind == "model" or self.own_language_model


def pick_source(form: AuditForm, kind: str, guide: DeltaGenerator) -> Source:
    """Ask for the records. What is asked about their columns is put in `guide`."""
    if kind == "catalogue":
        return Source(kind, {"dataset": pick_dataset(form, "digits", list(DATASETS))})
    if kind == "predictions":
        data = pick_predictions(form, guide)
    elif kind == "texts":
        data = pick_texts(form, guide)
    else:
        data = pick_tables(form, guide, both=kind == "model")
    if path := _table_in(data):
        data |= pick_person(form, path, data)
    if data.get("predictions") or data.get("test"):
        data["drawn"] = pick_drawn(form, data)
    return Source(kind, data)


def _table_in(data: dict[str, Any]) -> str:
    """The path of the user's first file, if that is a table of labelled records."""
    path = data.get("file") or data.get("train") or data.get("predictions") or ""
    is_table = path and Path(path).exists() and not path.lower().endswith(".npz")
    is_labelled = data.get("task") != "generation"
    return path if is_table and is_labelled and not images.are_images(path) else ""


def columns_of(data: dict[str, Any]) -> list[str]:
    """The columns that records can be grouped by, if they can be had without a download."""
    if name := data.get("dataset"):
        dataset = DATASETS[name]
        return (
            _dataset_columns(name) if find(dataset) and not (dataset.image or dataset.text) else []
        )
    if not (path := _table_in(data)):
        return []
    table = table_of(path)
    if data.get("predictions"):
        chosen = roles_from(data.get("roles", ()), "", data.get("ignore", ()))
        described = find_roles(table, chosen).columns(FEATURE)
        return [name for name in described if fold(name) != fold(data.get("person") or "person")]
    return [
        name
        for name in table
        if name not in (data["label"], data.get("person"), data.get("id"), *data.get("ignore", ()))
    ]


@st.cache_data(show_spinner=False, max_entries=32)
def _dataset_columns(name: str) -> list[str]:
    from mia_engine.data.sources import read_dataset

    return list(read_dataset(DATASETS[name], lambda *_: None)[0].columns)


def pick_dataset(form: AuditForm, usual: str, names: list[str]) -> str:
    ready = {name: find(DATASETS[name]) is not None for name in names}
    name = form.choice(
        "Dataset",
        "dataset",
        names,
        form.before("data").get("dataset", usual),
        format_func=lambda name: f"{name} · {'ready' if ready[name] else 'needs a download'}",
    )
    note_dataset(form, name)
    dataset = DATASETS[name]
    st.caption(f"{plain(dataset.summary)} {dataset.size:,} records.", help=plain(dataset.credit))
    if not ready[name]:
        st.info(
            f"Launch downloads it once, about {dataset.megabytes:g} MB. {plain(by_hand(dataset))}",
            icon=":material/cloud_download:",
        )
    return name
