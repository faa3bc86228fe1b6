"""Choosing the records: from the catalogue, or from the user's own files."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data import roles
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.download import by_hand, find
from mia_engine.data.tables import SUFFIXES
from mia_engine.drafts import Draft
from mia_engine.models.own import check_model_file
from mia_engine.ui.frame import asset
from mia_engine.ui.setup import uploads
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import in_demo

KINDS = {
    "catalogue": "Catalogue",
    "data": "My data",
    "model": "My model",
    "predictions": "My predictions",
}
_TASKS = {"auto": "Decide from the values", "classification": "Classes", "regression": "Numbers"}


@dataclass(frozen=True)
class Source:
    """`data` starts a spec's `data` section; it is empty while a file is awaited."""

    kind: str
    data: dict[str, Any] = field(default_factory=dict)
    model_file: str = ""
    checkpoint: str = ""

    @property
    def ready(self) -> bool:
        return bool(self.data and (self.kind != "model" or self.model_file or self.checkpoint))


def pick_kind(earlier: Draft, key: str) -> str:
    if in_demo():
        return "catalogue"
    data = earlier.get("data", {})
    before = (
        "predictions" if data.get("predictions") else "data" if data.get("label") else "catalogue"
    )
    before = "model" if earlier.get("target", {}).get("file") else before
    asked = st.query_params.get("source", before)
    return str(
        st.selectbox(
            "Source",
            list(KINDS),
            list(KINDS).index(asked if asked in KINDS else before),
            KINDS.__getitem__,
            key=f"{key}.source",
        )
    )


def pick_source(kind: str, earlier: Draft, key: str, guide: DeltaGenerator) -> Source:
    """`earlier` is the spec of a run that is being changed. The columns' guide goes in `guide`."""
    start = earlier.get("data", {})
    if kind == "catalogue":
        return Source(kind, {"dataset": _catalogue(start.get("dataset", "digits"), key)})
    if kind == "predictions":
        return Source(kind, _predictions(start, key, guide))
    return Source(kind, _tables(start, key, guide, both=kind == "model"))


def pick_own_model(source: Source, earlier: Draft, key: str) -> Source:
    """Any file is taken, so that one that could run code is refused with the way to convert it."""
    path = uploads.upload(
        "Model file", f"{key}.model-file", earlier.get("target", {}).get("file"), None
    )
    if path:
        check_model_file(Path(path), trust_code=False)
        return replace(source, model_file=path)
    st.caption("skops, XGBoost JSON or ONNX. Nothing in it is ever executed.")
    folder = st.text_input(
        "Or a Hugging Face folder on this machine",
        key=f"{key}.folder",
        help="The path of a fine-tuned text classifier with safetensors, or its name on the hub.",
    )
    return replace(source, checkpoint=folder.strip())


def columns_of(data: dict[str, Any]) -> list[str]:
    """The columns that records can be grouped by, if they can be had without a download."""
    if name := data.get("dataset"):
        dataset = DATASETS[name]
        return (
            _dataset_columns(name) if find(dataset) and not (dataset.image or dataset.text) else []
        )
    path = data.get("file") or data.get("train") or data.get("predictions") or ""
    if Path(path).suffix.lower() not in SUFFIXES or not Path(path).exists():
        return []
    head = uploads.preview(path)[0]
    if data.get("predictions"):
        return [
            name
            for name, (role, _) in roles.propose_for_predictions(head).items()
            if role == roles.GROUP
        ]
    return [name for name in head if name not in (data["label"], *data.get("ignore", ()))]


@st.cache_data(show_spinner=False, max_entries=32)
def _dataset_columns(name: str) -> list[str]:
    from mia_engine.data.sources import read_dataset

    return list(read_dataset(DATASETS[name], lambda *_: None)[0].columns)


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


def _task(start: dict[str, Any], key: str) -> str:
    index = list(_TASKS).index(start.get("task", "auto"))
    return str(
        st.selectbox(
            "The label holds", list(_TASKS), index, _TASKS.__getitem__, key=f"{key}.task", width=260
        )
    )


def _predictions(start: dict[str, Any], key: str, guide: DeltaGenerator) -> dict[str, Any]:
    files = {
        "predictions": uploads.upload(
            "Predictions file", f"{key}.predictions", start.get("predictions")
        )
    }
    with st.expander("More files", expanded=bool(start.get("non_members") or start.get("shadows"))):
        for name, label in (
            ("non_members", "Non-members, if the first file has members only"),
            ("shadows", "Your own shadow models' outputs, with a shadow column"),
        ):
            files[name] = uploads.upload(label, f"{key}.{name}", start.get(name))
    with guide:
        if not files["predictions"]:
            _how_to_write_one()
            return {}
        with st.expander("Check the columns", expanded=True, icon=":material/table:"):
            both = {name: path for name, path in files.items() if path and name != "shadows"}
            files |= dict(zip(both, uploads.prediction_columns(list(both.values())), strict=True))
            return {name: path for name, path in files.items() if path} | {
                "task": _task(start, key)
            }


def _how_to_write_one() -> None:
    st.markdown(
        "The file has a row for each record: `member` (1 or 0), its true `label`, and a "
        "`prob_<class>` column for each class. Other columns, such as age, let the audit check "
        "that the groups are alike and say who is at risk. It stays on this machine."
    )
    st.download_button(
        "Template",
        asset("snippets/template.csv"),
        "predictions.csv",
        icon=":material/download:",
        on_click="ignore",
    )
    python, r = st.tabs(["Write it in Python", "Write it in R"])
    python.code(asset("snippets/predictions.txt"), "python")
    r.code(asset("snippets/predictions.R"), "r")


def _tables(
    start: dict[str, Any], key: str, guide: DeltaGenerator, *, both: bool
) -> dict[str, Any]:
    suffixes = (*SUFFIXES, ".npz")
    path = uploads.upload(
        "Training data" if both else "Table",
        f"{key}.table",
        start.get("file") or start.get("train"),
        suffixes,
    )
    both = both or st.toggle(
        "I have my own test set", bool(start.get("test")), key=f"{key}.own-split"
    )
    test = (
        uploads.upload("Test data (non-members)", f"{key}.test", start.get("test"), suffixes)
        if both
        else None
    )
    if not path or (both and not test):
        st.caption(
            "CSV, Excel or Parquet with a header, or images as .npz. It stays on this machine."
        )
        return {}
    data: dict[str, Any] = {"train": path, "test": test} if both else {"file": path}
    if path.lower().endswith(".npz"):
        return data | {"label": st.text_input("Name of the labels' array", start.get("label", "y"))}
    head = uploads.preview(path)[0]
    names = list(head.columns)
    first = start["label"] if start.get("label") in names else roles.likely_label(head)
    data["label"] = st.selectbox(
        "Column to predict", names, names.index(first), key=f"{key}.label.{path}"
    )
    with guide, st.expander("Check the columns", expanded=True, icon=":material/table:"):
        return (
            data | uploads.table_columns(path, data["label"], start) | {"task": _task(start, key)}
        )
