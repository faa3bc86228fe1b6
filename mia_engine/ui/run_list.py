"""A run's state and the buttons that change it."""

import time

import streamlit as st

from mia_engine.review.wording import duration
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.text import plain

_BADGES = {
    "leak": ":red-badge[Leak]",
    "no-evidence": ":green-badge[No evidence]",
    "inconclusive": ":orange-badge[Inconclusive]",
    State.QUEUED: ":gray-badge[Queued]",
    State.RUNNING: ":violet-badge[Running]",
    State.FAILED: ":orange-badge[Failed]",
    State.CANCELLED: ":gray-badge[Cancelled]",
    State.INTERRUPTED: ":orange-badge[Interrupted]",
}


def started(run: Run) -> str:
    return time.strftime("%d %b %Y, %H:%M", time.localtime(run.created))


def stamp(run: Run) -> str:
    return f"{started(run)} · {run.id}" + (
        f" · took {duration(run.seconds)}" if run.verdict else ""
    )


def progress_bar(run: Run) -> None:
    left = f" · about {duration(run.seconds_left)} left" if run.seconds_left else ""
    words = (
        "Waiting in the queue"
        if run.state == State.QUEUED
        else f"{plain(run.step)} · {run.progress:.0%}{left}"
    )
    st.progress(run.progress, words)


def stop_or_resume(runs: Runs, run: Run) -> None:
    with problems_shown():
        _buttons(runs, run)


def _buttons(runs: Runs, run: Run) -> None:
    if run.state.active and st.button("Cancel", f"cancel.{run.id}", icon=":material/stop:"):
        runs.cancel(run.id)
        st.rerun()
    if run.state.resumable and st.button(
        "Resume", f"resume.{run.id}", icon=":material/play_arrow:"
    ):
        runs.resume(run.id)
        st.rerun()


def run_row(runs: Runs, run: Run, *, manage: bool) -> None:
    with st.container(border=True, gap="xsmall", key=f"run-{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(_BADGES[run.verdict or run.state], width=100)
            with st.container(gap=None):
                note = f" · {plain(run.note)}" if run.note else ""
                link("results", f"**{plain(run.title)}**{note}", run=run.id)
            st.caption(stamp(run), width="content")
            if manage:
                stop_or_resume(runs, run)
                _more(runs, run)
        if run.state == State.RUNNING and not manage:
            progress_bar(run)
        elif run.error and manage:
            st.caption(plain(run.error))


def _more(runs: Runs, run: Run) -> None:
    menu = st.popover("More", key=f"more.{run.id}", on_change="rerun")
    if not menu.open:
        return
    with menu:
        if st.button(
            "Run again with changes", f"again.{run.id}", icon=":material/edit:", type="tertiary"
        ):
            go_to("audit", like=run.id)
        if st.button("Delete…", f"delete.{run.id}", icon=":material/delete:", type="tertiary"):
            _confirm_deletion(runs, run)


@st.dialog("Delete this run?")
def _confirm_deletion(runs: Runs, run: Run) -> None:
    st.markdown(f"**{plain(run.title)}** ({run.id}) goes for good, with its copies of your files.")
    if st.button("Delete", type="primary"):
        runs.delete(run.id)
        st.rerun()
