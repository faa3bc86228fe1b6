"""Asking for the user's tables, images or predictions, and for how to read them."""

from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.core.errors import naming
from mia_engine.core.folders import opened_zip
from mia_engine.data.readers.packing import SUFFIXES
from mia_engine.data.readers.token_columns import holds_token_scores
from mia_engine.present.resplit import WHY_RESPLIT
from mia_engine.ui.frame import asset
from mia_engine.ui.setup import columns, images
from mia_engine.ui.setup.changes import note_files
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.output_columns import prediction_columns
from mia_engine.ui.setup.problems import unfolding
from mia_engine.ui.setup.tables import table_of
from mia_engine.ui.setup.uploads import upload

_MORE_FILES = {
    "non_members": "Non-members, if the first file has members only",
    "shadows": "Your own shadow models' outputs, with a shadow column",
}
_TASKS = {"auto": "Decide from the values", "classification": "Classes", "regression": "Numbers"}


def pick_predictions(form: AuditForm, guide: DeltaGenerator) -> dict[str, Any]:
    """The `data` section, which is empty while the file or an answer is missing."""
    start = form.before("data")
    first = upload(form, "Predictions file", "predictions", start.get("predictions"))
    files = {"predictions": first}
    has_more = any(start.get(name) or f"file.{name}" in form.edits for name in _MORE_FILES)
    with unfolding(form, "More files", expanded=has_more):
        for name, label in _MORE_FILES.items():
            files[name] = upload(form, label, name, start.get(name), sets=f"data.{name}")
    with guide:
        if not first:
            _how_to_write_one()
            return {}
        given = {name: path for name, path in files.items() if path}
        paths = list(given.values())
        if holds_token_scores(Path(first)):
            note_files(form, given)
            st.caption("This file holds a language model's log-probabilities.")
            return given | {"task": "generation", "encoding": pick_encoding(form, paths)}
        note_files(form, given, table_of)
        with st.expander("Check the columns", expanded=True, icon=":material/table:"):
            encoding = pick_encoding(form, paths)
            if (chosen := prediction_columns(form, given)) is None:
                return {}
            tables = [path for name, path in given.items() if name != "shadows"]
            return given | chosen | {"encoding": encoding} | _readings(form, tables)


def _readings(form: AuditForm, paths: list[str]) -> dict[str, Any]:
    """Ask what the label holds, and how to read dates."""
    before = form.before("data").get("task", "auto")
    with st.container(horizontal=True):
        task = form.choice(
            "The label holds", "data.task", list(_TASKS), before, format_func=_TASKS.get, width=260
        )
        return {"task": task, "dates": columns.day_order(form, paths)}


def _how_to_write_one() -> None:
    st.markdown(
        "The file has a row for each record: `member` (1 or 0), its true `label`, and a "
        "`prob_<class>` column for each class. Other names can be matched here. Add columns such "
        "as age, to see who is at risk."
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


def pick_tables(form: AuditForm, guide: DeltaGenerator, *, both: bool) -> dict[str, Any]:
    """The `data` section, which is empty until the files are there. A model needs `both` sides."""
    if not (paths := _table_files(form, both=both)):
        st.caption(
            "CSV, Excel, Parquet, Feather, JSON lines, Stata, SPSS or SAS. For images, an .npz "
            "file, or a zip with a subfolder for each class."
        )
        return {}
    data: dict[str, Any] = paths | ({"resplit": True} if list(paths) == ["train"] else {})
    path, before = next(iter(paths.values())), form.before("data").get("label")
    if any(map(images.are_images, paths.values())):
        note_files(form, paths)
        with guide:
            images.class_guide(paths)
        return data
    if path.lower().endswith(".npz"):
        note_files(form, paths)
        names = _arrays_in(Path(path))
        first = next((one for one in (before, "y", "labels", "label") if one in names), None)
        label = form.pick("Name of the labels' array", "columns.label", names, first)
        return data | {"label": label} if label else {}
    note_files(form, paths, table_of)
    check = guide.expander("Check the columns", expanded=True, icon=":material/table:")
    with check:
        data["encoding"] = pick_encoding(form, list(paths.values()))
    names = list(table_of(path))
    first = before if before in names else columns.likely_label(table_of(path))
    with (box := st.container()):
        data["label"] = form.pick("Column to predict", "columns.label", names, first)
    form.note_place("columns.label", "Column to predict", box, "data.label", "--label")
    with check:
        chosen = columns.table_columns(form, path, data["label"])
        return data | chosen | _readings(form, list(paths.values()))


def _table_files(form: AuditForm, *, both: bool) -> dict[str, str]:
    """The paths under their keys in the `data` section; or none, while one is missing."""
    start, suffixes = form.before("data"), (*SUFFIXES, ".npz")
    label, before = "Training data" if both else "Table or images", start.get("resplit", False)
    path = upload(form, label, "table", start.get("file") or start.get("train"), suffixes)
    why = f"The audit then splits the training data. {WHY_RESPLIT}"
    if (both or before) and form.switch("I have no test data", "resplit", before, help=why):
        return {"train": path} if path else {}
    if not (both or form.switch("I have my own test set", "own-test", bool(start.get("test")))):
        return {"file": path} if path else {}
    test = upload(form, "Test data (non-members)", "test", start.get("test"), suffixes)
    return {"train": path, "test": test} if path and test else {}


def _arrays_in(path: Path) -> list[str]:
    """The names of the arrays in an .npz file."""
    with naming(path.name), opened_zip(path, "This is not an .npz file of arrays.") as archive:
        return [name.removesuffix(".npy").lower() for name in archive.namelist()]
