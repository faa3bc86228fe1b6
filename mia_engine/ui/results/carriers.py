"""What would fix a synthetic table: the columns that carry its leak, and the way to a mend."""

import streamlit as st

from mia_engine.present.synthetic import carriers
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment
from mia_engine.ui.results import defences
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain


def draw(opened: OpenRun) -> None:
    with st.container(key="carriers"):
        _carriers(opened)
    if opened.spec.data.synthetic and not opened.is_repaired:
        with st.container(border=True):
            defences.repairs(opened)


def _carriers(opened: OpenRun) -> None:
    result = opened.result
    st.subheader(carriers.TITLE, anchor=False)
    if not (said := carriers.sentences(result)):
        st.markdown(_why_none(opened))
        return
    st.markdown(plain(" ".join(said)))
    if rows := carriers.rows(result):
        widgets.figure_table(rows)
        st.caption(carriers.caption(result))
    if result.carriers and any(one.rare for one in result.carriers.columns):
        fragment(_values)(opened)


def _why_none(opened: OpenRun) -> str:
    if opened.run.state.active:
        return "This appears once the attacks have ended, if they show a leak."
    if opened.result.verdict.level != "leak":
        return "This audit shows no leak, so no column is named."
    return "The attacks that need no shadow tables trace this leak to no column."


def _values(opened: OpenRun) -> None:
    if not (stored := opened.folder.file_values()):
        st.caption("The rare values cannot be shown, since this run holds no raw data.")
        return
    # Never in the URL, or a link would show them to whoever opened it.
    if st.toggle("Show the rare values", key=f"values.{opened.run.id}"):
        widgets.figure_table(carriers.value_rows(stored))
        st.caption("Each may point to one person. No report or export has them.")
