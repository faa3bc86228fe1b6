"""Asking for the user's tables, images or predictions, and for how to read them."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data.readers.packing import SUFFIXES
from mia_engine.data.readers.token_columns import holds_token_scores
from mia_engine.present.resplit import WHY_RESPLIT
from mia_engine.ui.frame import asset
from mia_engine.ui.setup import columns, images, uploads
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.state import Form

_TASKS = {"auto": "Decide from the values", "classification": "Classes", "regression": "Numbers"}


def pick_predictions(
    form: Form, start: dict[str, Any], key: str, guide: DeltaGenerator
) -> dict[str, Any]:
    first = uploads.upload("Predictions file", f"{key}.predictions", start.get("predictions"))
    files = {"predictions": first}
    with st.expander("More files", expanded=bool(start.get("non_members") or start.get("shadows"))):
        for name, label in (
            ("non_members", "Non-members, if the first file has members only"),
            ("shadows", "Your own shadow models' outputs, with a shadow column"),
        ):
            files[name] = uploads.upload(label, f"{key}.{name}", start.get(name))
    with guide:
        if not first:
            _how_to_write_one()
            return {}
        given = {name: path for name, path in files.items() if path}
        paths = list(given.values())
        if holds_token_scores(Path(first)):
            st.caption("This file holds a language model's log-probabilities.")
            return given | {"task": "generation", "encoding": pick_encoding(paths, start)}
        with st.expander("Check the columns", expanded=True, icon=":material/table:"):
            encoding = pick_encoding(paths, start)
            chosen = columns.prediction_columns(form, given, start)
            if chosen is None:
                return {}
            tables = [path for name, path in given.items() if name != "shadows"]
            return given | chosen | {"encoding": encoding} | _readings(tables, start, key)


def _readings(paths: list[str], start: dict[str, Any], key: str) -> dict[str, Any]:
    """Ask what the label holds, and how to read dates."""
    tasks, label = list(_TASKS), "The label holds"
    first = tasks.index(start.get("task", "auto"))
    with st.container(horizontal=True):
        task = st.selectbox(label, tasks, first, _TASKS.__getitem__, key=f"{key}.task", width=260)
        return {"task": task, "dates": columns.day_order(paths, start, key)}


def _how_to_write_one() -> None:
    st.markdown(
        "The file has a row for each record: `member` (1 or 0), its true `label`, and a "
        "`prob_<class>` column for each class. Other columns, such as age, let the audit check "
        "that the groups are alike and say who is at risk. What Spark, tidymodels, H2O and PyCaret "
        "write is read as it is, and other names can be matched here. It stays on this machine."
    )
    st.download_button(
        "Template",
        asset("snippets/template.csv"),
        "predictions.csv",
        icon=":material/download:",
        on_click="ignore",
    )
    python, r, tokens = st.tabs(["Write it in Python", "Write it in R", "For a language model"])
    tokens.code(asset("snippets/log_probs.txt"), "python")
    python.code(asset("snippets/predictions.txt"), "python")
    r.code(asset("snippets/predictions.R"), "r")


def _resplit(start: dict[str, Any], key: str) -> bool:
    return st.toggle(
        "I have no test data",
        bool(start.get("resplit")),
        key=f"{key}.resplit",
        help=f"The audit then splits the training data. {WHY_RESPLIT}",
    )


def pick_tables(
    start: dict[str, Any], key: str, guide: DeltaGenerator, *, both: bool
) -> dict[str, Any]:
    suffixes = (*SUFFIXES, ".npz")
    path = uploads.upload(
        "Training data" if both else "Table or images",
        f"{key}.table",
        start.get("file") or start.get("train"),
        suffixes,
    )
    resplit = (both or bool(start.get("resplit"))) and _resplit(start, key)
    both = not resplit and (
        both or st.toggle("I have my own test set", bool(start.get("test")), key=f"{key}.own-split")
    )
    test = (
        uploads.upload("Test data (non-members)", f"{key}.test", start.get("test"), suffixes)
        if both
        else None
    )
    if not path or (both and not test):
        st.caption(
            "CSV, Excel, Parquet, Feather, JSON lines, Stata, SPSS or SAS; zip a folder of "
            "Parquet. For images, an .npz file, or a zip of JPEG and PNG files with a subfolder "
            "for each class. It stays on this machine."
        )
        return {}
    paths = {"train": path, "test": test} if test else {"train" if resplit else "file": path}
    data: dict[str, Any] = {**paths, "resplit": True} if resplit else dict(paths)
    if any(map(images.are_images, paths.values())):
        with guide:
            images.class_guide(paths)
        return data
    if path.lower().endswith(".npz"):
        return data | {"label": st.text_input("Name of the labels' array", start.get("label", "y"))}
    check = guide.expander("Check the columns", expanded=True, icon=":material/table:")
    with check:
        data["encoding"] = pick_encoding(list(paths.values()), start)
    head = uploads.table_of(path)
    names = list(head.columns)
    first = start["label"] if start.get("label") in names else columns.likely_label(head)
    data["label"] = st.selectbox(
        "Column to predict", names, names.index(first), key=f"{key}.label.{path}"
    )
    with check:
        chosen = columns.table_columns(path, data["label"], start)
        return data | chosen | _readings(list(paths.values()), start, key)
