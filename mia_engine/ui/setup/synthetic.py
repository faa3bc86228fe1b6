"""Asking for a synthetic table, or a generator to make one, and for the real rows behind it."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.data.catalogue import DATASETS
from mia_engine.spec.drafts import Draft
from mia_engine.synthesis.settings import GeneratorSettings
from mia_engine.ui import controls
from mia_engine.ui.setup import columns, uploads
from mia_engine.ui.setup.alike import with_the_same_columns
from mia_engine.ui.setup.drawn import pick_drawn
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.setup.people import pick_person
from mia_engine.ui.setup.source import Source, pick_dataset
from mia_engine.ui.state import Form
from mia_engine.ui.visitor import in_demo

_GENERATORS = {
    "trees": "Trees with donors",
    "network": "A Bayesian network",
    "copula": "A copula",
    "noisy-copies": "Noisy copies",
}
_USUAL_DATASET = "anes96"
_WITHOUT_A_TEST = (
    "Without these, the attacks run on a stand-in, made by a guess at your generator. That can "
    "show a leak, but cannot clear your table. If no guess matches, the audit stops."
)


def pick_table(form: Form, kind: str, earlier: Draft, key: str) -> Source:
    """Ask for the user's table, or for the generator that is to make one here."""
    if kind == "generated":
        before = earlier.get("generator", {})
        first = before.get("name", "")
        name = form.choice(
            "Generator", "generator.name", list(_GENERATORS), first, format_func=_GENERATORS.get
        )
        own = [one for one in GeneratorSettings.model_fields if one != "name"]
        chosen = controls.section(
            form, "generator", GeneratorSettings, before | {"name": name}, only=own, columns=1
        )
        return Source(kind, generator={"name": name, **chosen})
    before = earlier.get("data", {}).get("synthetic")
    path = uploads.upload("The table that you mean to share", f"{key}.synthetic", before)
    if not path:
        st.caption("Your files stay on this machine.")
    return Source(kind, table=path or "")


def pick_real_rows(
    form: Form, source: Source, earlier: Draft, key: str, guide: DeltaGenerator
) -> dict[str, Any]:
    """The `data` section, which is empty while a file or an answer is missing."""
    start = earlier.get("data", {})
    was_made_from_files = (start.get("file") or start.get("train")) and not start.get("synthetic")
    if source.generator and (in_demo() or not was_made_from_files):
        names = [name for name, one in DATASETS.items() if one.is_table]
        dataset = pick_dataset(form, start.get("dataset", _USUAL_DATASET), names)
        st.caption("The table is made from a random half of those that are audited.")
        return {"dataset": dataset}
    with st.container(key="real-rows"):
        files = _real_files(source, start, key)
    if not (files and (source.table or source.generator)):
        return {}
    files |= {"synthetic": source.table} if source.table else {}
    with guide:
        return _how_to_read(form, files, start, key)


def _real_files(source: Source, start: dict[str, Any], key: str) -> dict[str, str]:
    if source.generator and start.get("file"):
        path = uploads.upload("Real rows, to be split at random", f"{key}.real", start["file"])
        return {"file": path} if path else {}
    train = uploads.upload("Those that it was made from", f"{key}.made-from", start.get("train"))
    before = "" if start.get("resplit") else start.get("test")
    test = uploads.upload(
        "Others, that it was not made from (optional)", f"{key}.held-back", before
    )
    if not test and not source.generator:
        st.caption(_WITHOUT_A_TEST)
    if not train:
        return {}
    return {"train": train, "test": test} if test else {"train": train}


def _how_to_read(
    form: Form, files: dict[str, str], start: dict[str, Any], key: str
) -> dict[str, Any]:
    """The files with the answers on how to read them. The first holds real rows."""
    paths, mending = list(files.values()), st.container()
    with st.expander("Check the columns", icon=":material/table:"):
        data: dict[str, Any] = files | {"encoding": pick_encoding(paths, start), "label": ""}
        data |= columns.table_columns(paths[0], "", start, sentences=False)
    person_box, label_box, drawn_box = st.columns(3, gap="medium")
    data["dates"] = columns.day_order(paths, start, key)
    with person_box:
        data |= pick_person(paths[0], data, start, key)
    with mending:
        alike = with_the_same_columns(data, start)
    with label_box:
        chosen = {"label": _pick_label(paths[0], alike or data, start, key)}
    if "test" in data:
        with drawn_box:
            chosen["drawn"] = pick_drawn(form, data, start)
    return alike and alike | chosen


def _pick_label(real: str, data: dict[str, Any], start: dict[str, Any], key: str) -> str:
    unread = {data["id"], data["person"], *data["ignore"]}
    names = ["", *(one for one in uploads.table_of(real) if one not in unread)]
    before = start.get("label", "")
    return str(
        st.selectbox(
            "Column to predict (optional)",
            names,
            names.index(before) if before in names else 0,
            lambda name: name or "None",
            key=f"{key}.predicted.{real}",
            help="To measure usefulness: a model learns it from the synthetic rows, and is tested "
            "on real ones. It has no bearing on the leak.",
        )
    )
