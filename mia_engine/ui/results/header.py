"""All that stands above the tabs of Results: the run's name, its one card, and one folded line.

Each has a fixed height in every state of a run, so that no slider below them moves.
"""

from html import escape

import streamlit as st

from mia_engine.present.naming import default_name, distinctions, name_of
from mia_engine.ui.frame import link
from mia_engine.ui.repair import repaired
from mia_engine.ui.results import review
from mia_engine.ui.results.card import card
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.progress import before_the_target, progress_line
from mia_engine.ui.run_list import stamp

_LONGEST_TITLE = 58


def header(opened: OpenRun) -> None:
    with st.container(key="top", gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            with st.container(gap=None, key="heading"):
                _heading(opened)
            with st.container(
                horizontal=True,
                vertical_alignment="center",
                gap="xsmall",
                width="content",
                key="menus",
            ):
                _menus(opened)
        card(opened)
        before_the_target(opened)


def _heading(opened: OpenRun) -> None:
    """The run's name, and under it the rest of what sets it apart, or its progress."""
    run, name = opened.run, name_of(opened.runs, opened.run)
    if len(name) > _LONGEST_TITLE and not (opened.review.title or run.note):
        name = run.title
    st.html(f'<h1 data-run="{run.id}" title="{escape(name)}">{escape(name)}</h1>')
    if run.state.active:
        progress_line(opened)
        return
    stopped = opened.stored.shadows_stopped_at
    facts = [one for one in distinctions(opened.spec, with_tolerance=False) if one not in name]
    facts += [f"Stopped at {stopped} shadows"] if stopped else []
    apart = escape(" · ".join(facts))
    first = f'<span title="{apart}">{apart}</span>' if facts else ""
    st.html(f'<p class="under-title">{first}<time>{escape(stamp(run))}</time></p>')


def _menus(opened: OpenRun) -> None:
    name = st.popover(
        "Name", icon=":material/edit:", type="tertiary", key="name", on_change="rerun"
    )
    if name.open:
        with name:
            usual = default_name(opened.runs, opened.run)
            review.field(
                opened, "title", "top", label="Name of this run", placeholder=usual, width=360
            )
    review.tolerance_menu(opened)
    if opened.can_be_launched_again:
        link("audit", "Run again with changes", ":material/replay:", like=opened.run.id)
    elif opened.is_repaired:
        repaired.links(opened)
