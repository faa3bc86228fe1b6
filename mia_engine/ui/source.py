"""Choosing the records: from the catalogue, or from the user's own files."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from mia_engine.data.catalogue import DATASETS
from mia_engine.data.download import by_hand, find
from mia_engine.data.settings import FILE_KEYS
from mia_engine.runs.folder import safe_name
from mia_engine.ui.text import plain

_CATALOGUE, _TABLE, _PREDICTIONS = "Catalogue", "My table", "My predictions"
_SUFFIXES = ["csv", "tsv", "txt", "xlsx", "xlsm", "xls", "parquet", "pq"]


@dataclass(frozen=True)
class Source:
    """`data` is the start of a spec's `data` section; it is empty while a file is awaited."""

    data: dict[str, Any] = field(default_factory=dict)
    trains: bool = True


def pick_source(start: dict[str, Any], key: str) -> Source:
    """`start` is the `data` section of a run that is being changed."""
    kind = (
        _PREDICTIONS if start.get("predictions") else _TABLE if start.get("label") else _CATALOGUE
    )
    kind = st.segmented_control(
        "Source",
        [_CATALOGUE, _TABLE, _PREDICTIONS],
        default=kind,
        required=True,
        key=f"{key}.source",
        label_visibility="collapsed",
        size="small",
    )
    if kind == _CATALOGUE:
        return Source({"dataset": _catalogue(start.get("dataset", "digits"), key)})
    if kind == _PREDICTIONS:
        path = _upload("Predictions file", "predictions", start.get("predictions"), key)
        st.caption(
            "A row for each record, with `member` (1 or 0), `label`, and a `prob_<class>` column "
            "for each class. It stays on this machine."
        )
        return Source({"predictions": path} if path else {}, trains=False)
    path = _upload("Table", "table", start.get("file") or start.get("train"), key)
    if not path:
        st.caption("CSV, Excel or Parquet, with a header. It stays on this machine.")
        return Source()
    names = columns_of({"file": path})
    label = st.selectbox(
        "Column to predict",
        names,
        index=names.index(start["label"]) if start.get("label") in names else len(names) - 1,
        key=f"{key}.label.{path}",
    )
    if not st.toggle("I have my own test set", bool(start.get("test")), key=f"{key}.own-split"):
        return Source({"file": path, "label": label})
    test = _upload("Test table (non-members)", "test", start.get("test"), key)
    return Source({"train": path, "test": test, "label": label} if test else {})


def columns_of(data: dict[str, Any]) -> list[str]:
    """The columns that records can be grouped by, if they can be had without a download."""
    if name := data.get("dataset"):
        return _dataset_columns(name) if find(DATASETS[name]) and not DATASETS[name].image else []
    path = next(data[key] for key in FILE_KEYS if data.get(key))
    names = _file_columns(path, predictions="predictions" in data)
    return [name for name in names if name != data.get("label")]


@st.cache_data(show_spinner=False, max_entries=32)
def _dataset_columns(name: str) -> list[str]:
    from mia_engine.data.sources import read_dataset

    return list(read_dataset(DATASETS[name], lambda *_: None)[0].columns)


@st.cache_data(show_spinner="Reading the file…", max_entries=32)
def _file_columns(path: str, *, predictions: bool) -> list[str]:
    from mia_engine.data.predictions import parse_predictions
    from mia_engine.data.tables import read_table

    table = read_table(Path(path))
    return list((parse_predictions(table).others if predictions else table).columns)


def _catalogue(start: str, key: str) -> str:
    ready = {name: find(dataset) is not None for name, dataset in DATASETS.items()}
    name = st.selectbox(
        "Dataset",
        list(DATASETS),
        index=list(DATASETS).index(start),
        format_func=lambda name: f"{name} · {'ready' if ready[name] else 'needs a download'}",
        key=f"{key}.dataset",
    )
    dataset = DATASETS[name]
    st.caption(f"{plain(dataset.summary)} {dataset.size:,} records.", help=plain(dataset.credit))
    if not ready[name]:
        st.info(
            f"Launch downloads it once, about {dataset.megabytes:g} MB. {plain(by_hand(dataset))}",
            icon=":material/cloud_download:",
        )
    return name


def _upload(label: str, role: str, earlier: str | None, key: str) -> str | None:
    """The upload's path, in a folder that goes when the visit ends or the file is replaced."""
    upload = st.file_uploader(label, _SUFFIXES, key=f"{key}.{role}")
    if upload is None:
        st.session_state.pop(f"saved.{role}", None)
        if earlier:
            st.caption(f"Using {plain(Path(earlier).name)} from the earlier run.")
        return earlier
    saved = st.session_state.get(f"saved.{role}")
    if saved is None or saved[0] != upload.file_id:
        saved = st.session_state[f"saved.{role}"] = upload.file_id, TemporaryDirectory()
        Path(saved[1].name, safe_name(upload.name)).write_bytes(upload.getbuffer())
    return str(Path(saved[1].name, safe_name(upload.name)))
