"""Choosing the records: from the catalogue, or from the user's own files."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.core.errors import InputError
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.download import by_hand, find
from mia_engine.data.labels import fold
from mia_engine.data.readers.roles import FEATURE, find_roles
from mia_engine.data.settings import roles_from
from mia_engine.models.adapters.files import check_model_file
from mia_engine.models.adapters.hugging_face import as_checkpoint, recipe_for
from mia_engine.models.catalogue import MODELS
from mia_engine.models.recipes.language.adapter_files import is_adapter, named_base
from mia_engine.spec.drafts import Draft
from mia_engine.ui.setup import images, uploads
from mia_engine.ui.setup.drawn import pick_drawn
from mia_engine.ui.setup.files import pick_predictions, pick_tables
from mia_engine.ui.setup.kinds import KINDS, OF_A_TABLE, earlier_model
from mia_engine.ui.setup.people import pick_person
from mia_engine.ui.setup.texts import pick_texts
from mia_engine.ui.state import Form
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


def pick_source(form: Form, kind: str, earlier: Draft, key: str, guide: DeltaGenerator) -> Source:
    """Ask for the records, starting from an `earlier` run's. Their columns are put in `guide`."""
    start = earlier.get("data", {})
    if kind == "catalogue":
        return Source(
            kind, {"dataset": pick_dataset(form, start.get("dataset", "digits"), list(DATASETS))}
        )
    if kind == "predictions":
        data = pick_predictions(form, start, key, guide)
    elif kind == "texts":
        data = pick_texts(start, key, guide)
    else:
        data = pick_tables(start, key, guide, both=kind == "model")
    if path := _table_in(data):
        data |= pick_person(path, data, start, key)
    if data.get("predictions") or data.get("test"):
        data["drawn"] = pick_drawn(form, data, start)
    return Source(kind, data)


def _table_in(data: dict[str, Any]) -> str:
    """The path of the user's first file, if that is a table of labelled records."""
    path = data.get("file") or data.get("train") or data.get("predictions") or ""
    is_table = path and Path(path).exists() and not path.lower().endswith(".npz")
    is_labelled = data.get("task") != "generation"
    return path if is_table and is_labelled and not images.are_images(path) else ""


def pick_language_model(source: Source, earlier: Draft, key: str) -> Source:
    """Ask whether the model is tuned already, and if so for its files."""
    model = earlier.get("model", {})
    before = model["checkpoint"] if model.get("tuning") == "none" else ""
    if not st.toggle("My model is tuned already", bool(before), key=f"{key}.tuned"):
        return source
    path = uploads.upload(
        "A zip of it, or of its PEFT adapter", f"{key}.tuned-zip", before, [".zip"]
    )
    if not path:
        label = "Or its folder on this machine, or its name on Hugging Face"
        path = st.text_input(label, before, key=f"{key}.tuned-at").strip()
    if not (path and is_adapter(path)):
        st.caption("Name its base model under “Tune the model and the data”: attacks need it.")
    check = _check_file(earlier, key, "its mean `loss`") if path else ""
    folder = _as_folder(path) or path
    return replace(source, checkpoint=folder, own_language_model=True, check_file=check)


def _as_folder(typed: str) -> str:
    """The absolute path, if there is such a folder. pathlib would raise for some typed text."""
    folder = os.path.expanduser(typed)  # noqa: PTH111
    return str(Path(folder).absolute()) if os.path.isdir(folder) else ""  # noqa: PTH112


def pick_own_model(source: Source, earlier: Draft, key: str) -> Source:
    """Ask for a model. Any file is taken, so that a refusal can say how to convert it."""
    before = earlier_model(earlier)
    path = uploads.upload("Model file", f"{key}.model-file", before, None)
    if not path:
        st.caption(
            "skops, LightGBM .txt, CatBoost .cbm, XGBoost JSON, ONNX, or a zip from MLflow, "
            "Hugging Face or PEFT. Nothing in it is ever executed."
        )
        path = st.text_input(
            "Or an MLflow or Hugging Face folder on this machine",
            "" if Path(before).is_absolute() else before,
            key=f"{key}.folder",
            help="The path of an MLflow model, a text or image classifier, or a PEFT adapter. For "
            "a text classifier, its name on the hub will do, and NAME@REVISION pins a revision.",
        ).strip()
        if not (folder := _as_folder(path)):
            check = _check_file(earlier, key) if path else ""
            return replace(source, checkpoint=path, check_file=check)
        path = folder
    if as_checkpoint(Path(path)):
        if MODELS[recipe_for(Path(path))].generates:
            raise InputError(f"This model generates text. Choose the source “{KINDS['texts']}”.")
        if is_adapter(path) and (base := named_base(path)):
            st.caption(
                f"A LoRA adapter on {plain(base)}, which Launch downloads if it is not here. "
                "Shadow models are new adapters like it."
            )
        return replace(source, checkpoint=path, check_file=_check_file(earlier, key))
    found = check_model_file(Path(path), trust_code=False)
    shadows = (
        "can take its own settings"
        if found.may_hold_settings
        else "follow a guess, or a recipe that you choose"
    )
    st.caption(f"Format: {found.title}. Shadow models {shadows}.")
    return replace(source, model_file=path, check_file=_check_file(earlier, key))


def _check_file(
    earlier: Draft, key: str, holds: str = "a `prob_<class>` column for each class"
) -> str:
    check = uploads.upload(
        "Its own outputs, to check ours (optional)",
        f"{key}.check",
        earlier.get("target", {}).get("check"),
    )
    if not check:
        st.caption(
            f"For 10 records or more: their `id` or `row`, and {holds}. The audit stops if ours "
            "differ."
        )
    return check or ""


def columns_of(data: dict[str, Any]) -> list[str]:
    """The columns that records can be grouped by, if they can be had without a download."""
    if name := data.get("dataset"):
        dataset = DATASETS[name]
        return (
            _dataset_columns(name) if find(dataset) and not (dataset.image or dataset.text) else []
        )
    if not (path := _table_in(data)):
        return []
    table = uploads.table_of(path)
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


def pick_dataset(form: Form, start: str, names: list[str]) -> str:
    ready = {name: find(DATASETS[name]) is not None for name in names}
    name = form.choice(
        "Dataset",
        "dataset",
        names,
        start,
        # Sizes that suited one dataset would not suit the next.
        drops="data.",
        format_func=lambda name: f"{name} · {'ready' if ready[name] else 'needs a download'}",
    )
    dataset = DATASETS[name]
    st.caption(f"{plain(dataset.summary)} {dataset.size:,} records.", help=plain(dataset.credit))
    if not ready[name]:
        st.info(
            f"Launch downloads it once, about {dataset.megabytes:g} MB. {plain(by_hand(dataset))}",
            icon=":material/cloud_download:",
        )
    return name
