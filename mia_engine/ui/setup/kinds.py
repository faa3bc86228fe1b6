"""Asking what is to be audited, and which kind of source it comes from."""

from collections.abc import Mapping

import streamlit as st

from mia_engine.models.recipes.language.causal import CAUSAL_LM
from mia_engine.present.on_screen.controls import Kind
from mia_engine.spec.drafts import Draft
from mia_engine.spec.spec import is_of_a_table
from mia_engine.ui.state import Form, shows
from mia_engine.ui.visitor import in_demo

KINDS = {
    "catalogue": "Catalogue",
    "data": "My data",
    "model": "My model",
    "predictions": "My predictions",
    "texts": "My texts, for a language model",
    "synthetic": "My table",
    "generated": "One that is made here",
}
OF_A_TABLE = ("synthetic", "generated")
# The kinds whose controls have other labels than a model's.
SPOKEN_OF: dict[str, Kind] = {"predictions": "predictions", "texts": "texts"}
SPOKEN_OF |= dict.fromkeys(OF_A_TABLE, "table")
# What can be audited, each with its kinds of source.
_SUBJECTS = {
    "A model": ("catalogue", "data", "model", "texts"),
    "Its predictions": ("predictions",),
    "A synthetic table": OF_A_TABLE,
}
_IN_THE_DEMO = {"A model": ("catalogue",), "A synthetic table": ("generated",)}
# Choices that were made for one subject, and may not suit another.
_OF_ONE_SUBJECT = ("data.", "groups.", "attack.", "preset")


def pick_subject(form: Form, earlier: Draft) -> str:
    """Ask what is to be audited, and return the kind of source that goes with it so far."""
    subjects = _subjects()
    subject_of = {kind: name for name, kinds in subjects.items() for kind in kinds}
    before = _earlier_kind(earlier)
    first = before if before in subject_of else "catalogue"
    kind = form.value("source", first, subject_of.__contains__)

    def changed(subject: str) -> None:
        form.drop(lambda key: key.startswith(_OF_ONE_SUBJECT))
        form.edits["source"] = first if first in subjects[subject] else subjects[subject][0]

    st.segmented_control(
        "What to audit",
        list(subjects),
        default=subject_of[kind],
        required=True,
        label_visibility="collapsed",
        **shows("subject", subject_of[kind], changed),
    )
    return str(kind)


def pick_kind(form: Form, kind: str) -> str:
    """Ask for the kind of source, where the subject has several."""
    kinds = next(list(one) for one in _subjects().values() if kind in one)
    if len(kinds) == 1:
        return kind
    return form.choice("Source", "source", kinds, kind, format_func=KINDS.get)


def _subjects() -> Mapping[str, tuple[str, ...]]:
    return _IN_THE_DEMO if in_demo() else _SUBJECTS


def _earlier_kind(earlier: Draft) -> str:
    data = earlier.get("data", {})
    if is_of_a_table(earlier):
        return "synthetic" if data.get("synthetic") else "generated"
    own = data.get("file") or data.get("train")
    before = "predictions" if data.get("predictions") else "data" if own else "catalogue"
    before = "model" if earlier_model(earlier) else before
    return "texts" if own and data.get("task") == "generation" else before


def earlier_model(earlier: Draft) -> str:
    """The finished model of an earlier run: its file, or a text classifier taken as it was."""
    model, own_split = earlier.get("model", {}), earlier.get("data", {}).get("train")
    as_is = own_split and model.get("name") == "transformer" and model.get("tuning") == "none"
    return str(earlier.get("target", {}).get("file") or (model["checkpoint"] if as_is else ""))


def earlier_language_model(earlier: Draft) -> str:
    """The model of an earlier run on the user's texts, if it was tuned already."""
    model = earlier.get("model", {})
    is_tuned = model.get("name") == CAUSAL_LM.name and model.get("tuning") == "none"
    return str(model["checkpoint"]) if is_tuned and not earlier["data"].get("dataset") else ""
