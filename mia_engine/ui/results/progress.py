"""Following a run while it works, and drawing the page again when it has more to show."""

import math
import time
from html import escape
from typing import Any

import streamlit as st

from mia_engine.present.figures.training import loss_curve
from mia_engine.present.naming import name_of
from mia_engine.review.result import Result
from mia_engine.runs.family import is_step
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, is_page_being_drawn, link, redraw_page
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.run_list import progress_words
from mia_engine.ui.text import plain

# After half a second, Streamlit would show that the page is busy.
_NEAR_SECONDS, _WATCHING_SECONDS, _GLANCE_SECONDS = 2.5, 0.4, 0.04


def progress_line(opened: OpenRun) -> None:
    """A bar and the step that an active run has reached, in one line."""
    run = opened.run
    # Each look costs the browser a pass over the whole page, and the worker that time.
    every = 0.5 if is_step(run) else 1.0
    fragment(_follow, run_every=every)(opened.runs, run.id, _milestone(run, opened.stored))


def before_the_target(opened: OpenRun) -> None:
    """What there is to watch until the model is trained: its loss, or the run that is ahead."""
    run = opened.run
    if run.state.active and opened.result.target is None and not is_step(run):
        fragment(_waiting, run_every=1)(opened.runs, run.id)


def _milestone(run: Run, result: Result) -> tuple[Any, ...]:
    """What the page is drawn again for. A step is drawn less often, since it is watched closely."""
    if is_step(run):
        return run.state.active, len(result.attacks)
    parts = len(result.attacks), len(result.model_fields_set), result.provisional
    return run.state, result.target is None, *parts


def _follow(runs: Runs, run_id: str, drawn: tuple[Any, ...]) -> None:
    if not runs.store.has(run_id):
        st.rerun()
    run = runs.get(run_id)
    if _milestone(run, runs.folder(run_id).result()) != drawn:
        redraw_page()
    st.html(
        f'<p class="under-title"><progress value="{run.progress:.3f}" aria-label="Progress">'
        f"</progress>{escape(progress_words(runs, run))}</p>"
    )
    if not is_page_being_drawn() and _ends_now(runs, run):
        st.rerun()


def _ends_now(runs: Runs, run: Run) -> bool:
    """Watch a run that is about to end, so that its verdict need not wait for the next look."""
    is_near = run.state == State.RUNNING and (run.seconds_left or math.inf) < _NEAR_SECONDS
    if is_step(run) or not is_near:
        return False
    deadline = time.monotonic() + _WATCHING_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_GLANCE_SECONDS)
        if not runs.store.has(run.id) or not runs.store.get(run.id).state.active:
            return True
    return False


def _waiting(runs: Runs, run_id: str) -> None:
    if losses := runs.folder(run_id).loss_curve():
        widgets.chart(loss_curve(losses), "training")
    if runs.get(run_id).state == State.QUEUED:
        for ahead in (one for one in runs.latest() if one.state == State.RUNNING):
            label = f"Now running: {plain(name_of(runs, ahead))}"
            link("results", label, ":material/hourglass_top:", run=ahead.id)
