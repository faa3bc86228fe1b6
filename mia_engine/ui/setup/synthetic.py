"""Asking for a synthetic table, or a generator to make one, and for the real rows behind it."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data.catalogue import DATASETS
from mia_engine.synthesis.settings import GeneratorSettings
from mia_engine.ui import controls
from mia_engine.ui.setup import columns
from mia_engine.ui.setup.alike import with_the_same_columns
from mia_engine.ui.setup.changes import note_files
from mia_engine.ui.setup.drawn import pick_drawn
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.people import pick_person
from mia_engine.ui.setup.source import Source, pick_dataset
from mia_engine.ui.setup.tables import table_of
from mia_engine.ui.setup.uploads import upload
from mia_engine.ui.visitor import in_demo

_GENERATORS = {
    "trees": "Trees with donors",
    "network": "A Bayesian network",
    "copula": "A copula",
    "noisy-copies": "Noisy copies",
}
_USUAL_DATASET = "anes96"
_WITHOUT_A_TEST = "Without these, the audit can show a leak, but cannot clear your table."


def pick_table(form: AuditForm, kind: str) -> Source:
    """Ask for the user's table, or for the generator that is to make one here."""
    if kind == "generated":
        before = form.before("generator")
        first = before.get("name", "")
        name = form.choice(
            "Generator", "generator.name", list(_GENERATORS), first, format_func=_GENERATORS.get
        )
        own = [one for one in GeneratorSettings.model_fields if one != "name"]
        chosen = controls.section(
            form, "generator", GeneratorSettings, before | {"name": name}, only=own, columns=1
        )
        return Source(kind, generator={"name": name, **chosen})
    label, table = "The table that you mean to share", form.before("data").get("synthetic")
    return Source(kind, table=upload(form, label, "synthetic", table, sets="data.synthetic"))


def pick_real_rows(form: AuditForm, source: Source, guide: DeltaGenerator) -> dict[str, Any]:
    """The `data` section, which is empty while a file or an answer is missing."""
    start = form.before("data")
    was_made_from_files = (start.get("file") or start.get("train")) and not start.get("synthetic")
    if source.generator and (in_demo() or not was_made_from_files):
        names = [name for name, one in DATASETS.items() if one.is_table]
        return {"dataset": pick_dataset(form, _USUAL_DATASET, names)}
    files = _real_files(form, source)
    if not (files and (source.table or source.generator)):
        return {}
    files |= {"synthetic": source.table} if source.table else {}
    note_files(form, files, table_of)
    with guide:
        return _how_to_read(form, files)


def _real_files(form: AuditForm, source: Source) -> dict[str, str]:
    start = form.before("data")
    if source.generator and start.get("file"):
        path = upload(form, "Real rows, to be split at random", "real", start["file"])
        return {"file": path} if path else {}
    train = upload(form, "Those that it was made from", "made-from", start.get("train"))
    before = "" if start.get("resplit") else start.get("test")
    test = upload(form, "Others, that it was not made from (optional)", "held-back", before)
    if not test and not source.generator:
        st.caption(_WITHOUT_A_TEST)
    if not train:
        return {}
    return {"train": train, "test": test} if test else {"train": train}


def _how_to_read(form: AuditForm, files: dict[str, str]) -> dict[str, Any]:
    """The files with the answers on how to read them. The first holds real rows."""
    paths, mending = list(files.values()), st.container()
    with st.expander("Check the columns", icon=":material/table:"):
        data: dict[str, Any] = files | {"encoding": pick_encoding(form, paths), "label": ""}
        data |= columns.table_columns(form, paths[0], "", sentences=False)
    person_box, label_box, drawn_box = st.columns(3, gap="medium")
    data["dates"] = columns.day_order(form, paths)
    with person_box:
        data |= pick_person(form, paths[0], data)
    with mending:
        alike = with_the_same_columns(form, data)
    with label_box:
        chosen = {"label": _pick_label(form, paths[0], alike or data)}
    if "test" in data:
        with drawn_box:
            chosen["drawn"] = pick_drawn(form, data)
    return alike and alike | chosen


def _pick_label(form: AuditForm, real: str, data: dict[str, Any]) -> str:
    unread = {data["id"], data["person"], *data["ignore"]}
    names = ["", *(one for one in table_of(real) if one not in unread)]
    before = form.before("data").get("label", "")
    return form.pick(
        "Column to predict (optional)",
        "columns.predicted",
        names,
        before if before in names else "",
        format_func=lambda name: name or "None",
        help="To measure usefulness: a model learns it from the synthetic rows, and is tested on "
        "real ones. It has no bearing on the leak.",
    )
