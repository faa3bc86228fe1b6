"""Asking how the user drew the members and the non-members, which sets `data.drawn`."""

from typing import Any

import streamlit as st

from mia_engine.data.people import MOST_ROWS
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.people import is_outputs_only
from mia_engine.ui.setup.questions import ask, key_of

_WAYS = {
    "unknown": "I don't know",
    "random": "At random, from one pool",
    "by-time": "By time: earlier and later",
    "other": "Some other way",
}
_ANSWERS = {"yes": "Yes", "no": "No, or not sure"}


def pick_drawn(form: AuditForm, data: dict[str, Any]) -> str:
    """`data` is the section as chosen so far."""
    before = form.before("data").get("drawn", "unknown")
    if data.get("predictions") and is_outputs_only(data):
        return _ask_about_rows(form, data, before)
    return form.choice(
        "How were the two groups drawn?",
        "data.drawn",
        list(_WAYS),
        before,
        format_func=_WAYS.get,
        help="Any difference between members and non-members can pass for a leak. Unless they "
        "were drawn at random, a finding must also hold once that is allowed for.",
    )


def _ask_about_rows(form: AuditForm, data: dict[str, Any], before: str) -> str:
    """Nothing in such a file shows whether its rows share people, so only the user can say."""
    key = f"rows.{key_of(data)}"
    earlier = {"unknown": "", "random": "yes"}.get(before, "no")
    question = "**Is each row a different person, split at random?**"
    answer = ask(form, key, question, _ANSWERS, earlier)
    if answer == "yes":
        return "random"
    st.caption(
        f"Without a yes, the evidence must hold with up to {MOST_ROWS} rows a person. "
        "A column that names the person would settle it."
    )
    if answer and form.switch("The split was by time", f"{key}.by-time", before == "by-time"):
        return "by-time"
    return "other" if before == "other" else "unknown"
