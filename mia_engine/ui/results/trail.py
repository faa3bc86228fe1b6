"""A run's trail: what the last move changed, the steps so far, and keeping one of them."""

from contextlib import suppress
from html import escape

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.present.changes import step_line
from mia_engine.present.naming import changes_between, phrase
from mia_engine.runs.family import is_step
from mia_engine.runs.store import Run, State
from mia_engine.spec.spec import Spec
from mia_engine.ui.frame import link
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.state import shows
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import in_demo


def step_before(opened: OpenRun, steps: list[Run]) -> OpenRun | None:
    """The step that the visitor came from, or else the last before this one that has ended."""
    ids, asked = [one.id for one in steps], st.query_params.get("before", "")
    at = ids.index(opened.run.id) if opened.run.id in ids else 0
    earlier = [asked] if asked in ids and asked != opened.run.id else []
    ended = [one.id for one in reversed(steps[:at]) if not one.state.active]
    for run in (*earlier, *ended, *ids[: min(at, 1)]):
        with suppress(InputError):
            if (found := OpenRun.of(opened.runs, run)).result.working:
                return found
    return None


def change_line(opened: OpenRun, before: OpenRun | None) -> None:
    line = "<span>Move a slider, and watch the plots answer.</span>"
    if before:
        moved, came = step_line(before.assessment, opened.assessment)
        line = f"<b>{escape(moved)}:</b> {escape(came)}"
    st.html(f'<p class="change" role="status">{line}</p>')


def trail(opened: OpenRun, steps: list[Run]) -> None:
    if len(steps) < 2:
        return
    runs, run = opened.runs, opened.run
    first = runs.folder(steps[0].id).spec()
    steps = steps if run.id in [one.id for one in steps] else [*steps, run]
    names = {one.id: _name(opened, one, first) for one in steps}

    def revisit(step: str) -> None:
        st.query_params.update(run=step, before=run.id)

    with st.container(horizontal=True, vertical_alignment="center", key="trail"):
        st.html('<div class="eyebrow">Trail</div>', width="content")
        st.pills(
            "Trail",
            list(names),
            default=run.id,
            format_func=names.__getitem__,
            required=True,
            wrap=True,
            label_visibility="collapsed",
            **shows("trail", run.id, revisit),
        )
        if is_step(run) and not runs.glance(run).chosen_from and not in_demo():
            help = "List it under Runs. Its report will say how many settings were tried."
            st.button(
                "Keep this step",
                icon=":material/bookmark_add:",
                help=help,
                on_click=runs.keep,
                args=(run.id,),
            )
        if len(done := [one.id for one in steps if one.state == State.FINISHED]) > 1:
            link("compare", "Compare the steps", ":material/compare_arrows:", runs=",".join(done))


def _name(opened: OpenRun, step: Run, first: Spec) -> str:
    with suppress(InputError):
        changed = changes_between(first, opened.runs.folder(step.id).spec())
        kept = ":material/bookmark: " if opened.runs.glance(step).chosen_from else ""
        return kept + plain(", ".join(phrase(now) for _, now in changed) or "Start")
    return "Damaged"
