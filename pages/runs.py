"""Runs: the queue, and what can be done with each run."""

from typing import get_args

import streamlit as st

from mia_engine.present.naming import default_name, model_of, name_of
from mia_engine.review.result import Standing
from mia_engine.runs.store import Run, State
from mia_engine.ui.frame import fragment, link, redraw_page
from mia_engine.ui.housekeeping import housekeeping
from mia_engine.ui.run_list import progress_bar, run_rows
from mia_engine.ui.visitor import in_demo, my_runs
from mia_engine.ui.widgets import in_url

PER_PAGE = 15

runs = my_runs()
every = runs.listed()
st.title("Runs", anchor=False)
if not in_demo():
    housekeeping(runs)
if not every:
    st.info("There are no runs yet.")
    link("home", "Try an example", ":material/play_arrow:")
    st.stop()


def searchable(*parts: str | None) -> str:
    """Without hyphens, so that "no evidence" and "random-forest" are both found."""
    return " ".join(filter(None, parts)).lower().replace("-", " ").strip()


def matches(run: Run, typed: str) -> bool:
    """Whether each of the words, in any order, is in what is known of the run."""
    if not (words := searchable(typed).split()):
        return True
    names = name_of(runs, run), default_name(runs, run), model_of(runs, run)
    known = searchable(*names, run.note, run.id, run.state, run.verdict)
    # A standing takes an assessment, so it is worked out only when it is asked for.
    if set(words) & set(get_args(Standing)):
        known = searchable(known, runs.standing(run))
    return all(word in known for word in words)


def queue(drawn: set[tuple[str, State]]) -> None:
    now = [run for run in runs.listed() if run.state.active]
    if {(run.id, run.state) for run in now} != drawn:
        redraw_page()
    busy = f", {len(now)} running or queued. They go on if you close this tab"
    count = "1 run" if len(every) == 1 else f"{len(every):,} runs"
    st.caption(f"{count}{busy if now else ''}.")
    for run in now:
        if run.state == State.RUNNING:
            progress_bar(runs, run)


with st.container():
    fragment(queue, run_every=1.5)({(run.id, run.state) for run in every if run.state.active})

with st.container(horizontal=True, vertical_alignment="bottom"):
    words = st.text_input(
        "Find", placeholder="Name, dataset, model, state or answer", **in_url("find")
    )
    found = [run for run in every if matches(run, words)]
    pages = max(1, -(-len(found) // PER_PAGE))
    page = st.number_input(f"Page, of {pages}", 1, pages, width=150) if pages > 1 else 1

found.sort(key=lambda run: (run.state != State.RUNNING, run.state != State.QUEUED))
run_rows(runs, found[(page - 1) * PER_PAGE :][:PER_PAGE], manage=True)
if not found:
    st.caption("No run matches.")
