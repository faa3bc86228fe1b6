"""Attribute inference: whether the model helps to guess a column that is kept secret."""

import streamlit as st

from mia_engine.attacks.attribute import ATTRIBUTE
from mia_engine.present import remarks, side_tables
from mia_engine.review.result import Result
from mia_engine.ui import widgets
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain


def applies(opened: OpenRun) -> bool:
    """Whether a column has been guessed, or is still to be."""
    is_coming = ATTRIBUTE.name in opened.spec.attacks
    return bool(opened.result.attribute) or (is_coming and opened.run.state.active)


def secret_view(opened: OpenRun) -> None:
    if not opened.result.attribute:
        st.info("This appears once the attack that guesses the column has ended.")
    guesses(opened.result)


def guesses(result: Result) -> None:
    """How often each way of guessing is right, on members and on others."""
    if found := result.attribute:
        st.subheader(f"Can {plain(found.column)} be guessed?", anchor=False)
        widgets.figure_table(side_tables.attribute_rows(found))
        st.caption(remarks.on_guessing(found))
