"""A run's state and the buttons that change it."""

import io
from collections.abc import Sequence
from html import escape

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.wording import duration
from mia_engine.present.answer import cards
from mia_engine.present.deleting import goes_with, stays_without
from mia_engine.present.naming import file_stem, model_of, name_of, names_among, started, with_names
from mia_engine.present.size import Size, size_of
from mia_engine.present.waiting import place_in_queue
from mia_engine.runs.family import is_swept
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.examples import demo_examples
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.text import message, plain
from mia_engine.ui.visitor import in_demo

_COLOURS = {"bad": "red", "clear": "green", "open": "orange"}
_COLOURS |= {"moderate": "orange", "faint": "yellow"}
_BADGES = {
    State.QUEUED: ":gray-badge[Queued]",
    State.RUNNING: ":violet-badge[Running]",
    State.FAILED: ":orange-badge[Failed]",
    State.CANCELLED: ":gray-badge[Cancelled]",
    State.INTERRUPTED: ":orange-badge[Interrupted]",
}


def stamp(run: Run) -> str:
    return started(run) + (f" · took {duration(run.seconds)}" if run.verdict else "")


def progress_words(runs: Runs, run: Run) -> str:
    if run.state == State.QUEUED:
        return place_in_queue(runs.ahead_of(run))
    left = f" · about {duration(run.seconds_left)} left" if run.seconds_left else ""
    return f"{run.step} · {run.progress:.0%}{left}"


def progress_bar(runs: Runs, run: Run) -> None:
    st.progress(run.progress, plain(progress_words(runs, run)))


def export_button(runs: Runs, run: Run, label: str) -> None:
    def archive() -> bytes:
        from mia_engine.runs.archive import export_run

        export_run(run.id, out := io.BytesIO())
        return out.getvalue()

    widgets.download_after_saving(label, archive, f"{file_stem(runs, run)}.mia", of=run.id)


def stop_or_resume(runs: Runs, run: Run) -> None:
    with problems_shown(st.toast):
        _buttons(runs, run)


def cancel_batch(runs: Runs, batch: str) -> None:
    # A trial that ends meanwhile may add its confirmation.
    while left := [run for run in runs.store.in_batch(batch) if run.state.active]:
        runs.cancel(left[-1].id)


def _buttons(runs: Runs, run: Run) -> None:
    if in_demo() and run.id in demo_examples():
        return
    if run.state.active and st.button("Cancel", f"cancel.{run.id}", icon=":material/stop:"):
        if runs.is_a_repair(run):
            cancel_batch(runs, str(run.batch))
        else:
            runs.cancel(run.id)
        st.rerun()
    if run.state.resumable and st.button(
        "Resume", f"resume.{run.id}", icon=":material/play_arrow:"
    ):
        runs.resume(run.id)
        st.rerun()


def _badge(runs: Runs, run: Run) -> str:
    """A finished run's answer under its review, as its first card gives it."""
    if not run.verdict:
        return _BADGES[run.state]
    try:
        card = cards(found := runs.review(run.id).assess())[0]
    except InputError:
        return ":gray-badge[Damaged]"
    word = card.answer.replace("-", " ").capitalize()
    if not found.tolerance and (size := size_of(found)) and size is not Size.UNSETTLED:
        word = f"{size.word} leak"
    return f":{_COLOURS[card.tone]}-badge[{word}]"


def run_rows(runs: Runs, listed: Sequence[Run], *, manage: bool) -> None:
    """A row for each run, with its answer, its name and its time. To `manage` adds its buttons."""
    names = names_among(runs, listed)
    for run in listed:
        _row(runs, run, names[run.id], manage=manage)


def _row(runs: Runs, run: Run, name: str, *, manage: bool) -> None:
    with st.container(border=True, gap="xsmall", key=f"run-{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(_badge(runs, run), width=112)
            with st.container(gap=None):
                link("results", f"**{plain(name)}**", run=run.id)
                if model := model_of(runs, run):
                    st.html(f'<div class="of-model">{escape(model)}</div>')
            st.caption(stamp(run), width="content")
            if manage:
                stop_or_resume(runs, run)
                _more(runs, run)
        if run.state == State.RUNNING and not manage:
            progress_bar(runs, run)
        elif run.error and manage:
            st.caption(message(run.error))


def _more(runs: Runs, run: Run) -> None:
    menu = st.popover("More", key=f"more.{run.id}", on_change="rerun")
    if not menu.open:
        return
    with menu:
        if not runs.is_a_repair(run) and st.button(
            "Run again with changes", f"again.{run.id}", icon=":material/edit:", type="tertiary"
        ):
            go_to("audit", like=run.id)
        if is_swept(run):
            link("compare", "Open its sweep", ":material/stacked_line_chart:", batch=str(run.batch))
        if run.state == State.FINISHED and not in_demo():
            export_button(runs, run, "Export, without raw data")
        if not in_demo() and runs.folder(run.id).has_raw_data:
            label, icon = "Remove its raw data…", ":material/ink_eraser:"
            if st.button(label, f"forget.{run.id}", icon=icon, type="tertiary"):
                _confirm_forgetting(runs, run)
        if st.button("Delete…", f"delete.{run.id}", icon=":material/delete:", type="tertiary"):
            _confirm_deletion(runs, run)


@st.dialog("Remove this run’s raw data?")
def _confirm_forgetting(runs: Runs, run: Run) -> None:
    st.markdown(
        f"**{plain(name_of(runs, run))}** keeps its findings, review and report. Its copies of "
        "your files go for good, as do those of its steps, defences and repaired models. It cannot "
        "be run again."
    )
    place = st.empty()
    if place.button("Remove", type="primary"):
        with problems_shown():
            place.success(plain(with_names(runs, runs.forget(run.id))))


@st.dialog("Delete this run?")
def _confirm_deletion(runs: Runs, run: Run) -> None:
    gone = "leaves your list" if in_demo() else "goes for good, with its copies of your files"
    st.markdown(f"**{plain(name_of(runs, run))}**, of {started(run)}, {gone}. With it go:")
    with problems_shown():
        st.markdown("\n".join(f"- {one}" for one in ["its review", *goes_with(runs, run)]))
        if names := stays_without(runs, run):
            is_stripped = runs.removal(run.id).kept
            st.markdown(f"These stay{', without their raw data' if is_stripped else ''}:")
            st.markdown("\n".join(f"- {plain(one)}" for one in names))
    if st.button("Delete", type="primary"):
        with problems_shown():
            runs.delete(run.id)
            st.rerun()
