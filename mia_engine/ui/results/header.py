"""The top of the Results page: the state, the verdict and the warnings."""

import math
import time
from contextlib import nullcontext
from html import escape
from typing import Any

import streamlit as st

from mia_engine.present import answer, recitation
from mia_engine.present.drift import AS_MEASURED, drift_lines
from mia_engine.present.figures.training import loss_curve
from mia_engine.present.naming import default_name, distinctions, name_of
from mia_engine.present.tables import skipped_lines
from mia_engine.present.waiting import first_reading
from mia_engine.review.result import Result
from mia_engine.runs.family import is_step
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, is_page_being_drawn, link, redraw_page
from mia_engine.ui.repair import repaired
from mia_engine.ui.results import review
from mia_engine.ui.results.next_step import next_step
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.remedies import offer_remedies
from mia_engine.ui.results.trail import confirmation
from mia_engine.ui.run_list import progress_words, stamp, stop_or_resume
from mia_engine.ui.text import message, plain

_LONGEST_TITLE = 58
# After half a second, Streamlit would show that the page is busy.
_NEAR_SECONDS, _WATCHING_SECONDS, _GLANCE_SECONDS = 2.5, 0.4, 0.04
_STOPPED = {
    State.CANCELLED: "This run was cancelled. Resume it to do only what is missing.",
    State.INTERRUPTED: "The worker stopped during this run. Resume it to do only what is missing.",
}


def header(opened: OpenRun) -> None:
    """Draw all that stands above the tabs. Each part keeps its place, so that no slider jumps."""
    runs, run, result = opened.runs, opened.run, opened.stored
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        with st.container(gap=None, key="heading"):
            # The line below gives every distinction, so a long title can do without them.
            name = name_of(runs, run)
            is_long = len(name) > _LONGEST_TITLE and not (opened.review.title or run.note)
            st.title(plain(run.title if is_long else name), anchor=False)
            if run.state.active:
                # Each look costs the browser a pass over the whole page, and the worker that time.
                every = 0.5 if is_step(run) else 1.0
                fragment(_follow, run_every=every)(runs, run.id, _milestone(run, result))
            else:
                stopped = result.shadows_stopped_at
                early = [f"Stopped at {stopped} shadows"] if stopped else []
                facts = " · ".join([*distinctions(opened.spec), *early, stamp(run)])
                st.html(f'<p class="under-title">{escape(facts)}</p>')
        with st.container(width="content"):
            stop_or_resume(runs, run)
        _menus(opened)
    with st.container(key="state"):
        if opened.is_repaired:
            repaired.banner(opened)
        _state(opened)
        _answer(opened)
        confirmation(opened)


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
    if opened.can_run_again:
        link("audit", "Run again with changes", ":material/replay:", like=opened.run.id)


def _state(opened: OpenRun) -> None:
    runs, run = opened.runs, opened.run
    if run.state == State.FAILED:
        again = ", or run it again with changes" if opened.can_run_again else ""
        advice = f"Resume it to try again{again}."
        st.error(f"**This run failed.** {message(run.error)}\n\n{advice}", icon=":material/error:")
    elif run.state in _STOPPED:
        st.info(_STOPPED[run.state], icon=":material/pause_circle:")
    elif run.state.active and opened.result.target is None and not is_step(run):
        fragment(_before_the_target, run_every=1)(runs, run.id)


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


def _before_the_target(runs: Runs, run_id: str) -> None:
    if losses := runs.folder(run_id).loss_curve():
        widgets.chart(loss_curve(losses), "training")
    if runs.get(run_id).state == State.QUEUED:
        for ahead in (one for one in runs.latest() if one.state == State.RUNNING):
            label = f"Now running: {plain(ahead.title)}"
            link("results", label, ":material/hourglass_top:", run=ahead.id)


def _drift(result: Result) -> None:
    if lines := drift_lines(result):
        places = st.columns(len(lines), border=True)
        for place, (title, line) in zip(places, lines.items(), strict=True):
            place.markdown(f"**{title}**\n\n{message(line)}")
        st.caption(AS_MEASURED)


def _cards(opened: OpenRun) -> list[tuple[str, str, str, str]]:
    """While a run works, only what no later attack can undo is shown as an answer."""
    run, result = opened.run, opened.result
    if run.state == State.QUEUED and not is_step(run):
        return [("", "Waiting", "No verdict yet", "This run is waiting for its turn.")]
    so_far = "" if run.state == State.FINISHED else " so far"
    cards = [
        (
            card.tone,
            card._replace(question=card.question + so_far).label,
            card.headline,
            card.summary,
        )
        for card in answer.cards(opened.assessment)
        if result.attacks and (card.tone == "bad" or not run.state.active)
    ]
    if run.state.active and not cards:
        cards.append(("", "Working", "No verdict yet", "Each attack appears as soon as it ends."))
    if run.state == State.RUNNING and not is_step(run) and (reading := first_reading(result)):
        cards.append(("provisional", "First reading: provisional", *reading))
    return cards


def _folded(things: list[tuple[bool, str]]) -> None:
    """One line that opens to all of these messages. It starts the first that is grave, if any."""
    if not things:
        return
    things = sorted(things, key=lambda one: not one[0])
    label = f"**{len(things)} thing{'s' * (len(things) > 1)} to know**"
    is_grave, first = things[0]
    if is_grave:
        label += f" · {message(first.partition('. ')[0].removesuffix('.'))}"
    icon = f":material/{'warning' if is_grave else 'info'}:"
    with st.container(key="grave" if is_grave else "slight"), st.expander(label, icon=icon):
        st.markdown("\n".join(f"- {message(said)}" for _, said in things))


def _answer(opened: OpenRun) -> None:
    widgets.cards(*_cards(opened))
    # A table's lines keep their room while a step works, so that its slider stays put.
    with st.container(key="under-a-table") if opened.is_of_a_table else nullcontext():
        if opened.is_of_a_table and opened.run.state.active:
            st.caption("**Next step:** Wait for the attacks to end.")
        _under_the_cards(opened)


def _under_the_cards(opened: OpenRun) -> None:
    run, result, found = opened.run, opened.result, opened.assessment
    if run.state == State.FINISHED:
        next_step(opened)
    if result.spec.data.generates:
        st.caption(recitation.NOT_PRETRAINING)
    if result.verdict.note and not opened.is_of_a_table:
        st.caption(message(result.verdict.note))
    offer_remedies(opened)
    if not run.state.active:
        _drift(result)
    things = [
        (bool(finding.rules_out), said)
        for finding, said in answer.things_to_know(found)
        if finding.code != "unfinished"
    ]
    if opened.is_of_a_table:
        _folded([*things, (False, result.verdict.note)] if result.verdict.note else things)
    else:
        for is_grave, said in things:
            show, icon = (st.warning, "warning") if is_grave else (st.info, "info")
            show(message(said), icon=f":material/{icon}:")
    for line in skipped_lines(result):
        st.caption(message(line))
