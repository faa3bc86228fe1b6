"""The main settings, beside the plots. Moving one takes a step along the run's trail."""

import math
import time
from typing import Any

import streamlit as st

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.core.wording import duration
from mia_engine.present.changes import rescored_attacks
from mia_engine.runs.ahead.stops import moved_spec
from mia_engine.runs.family import origin_of
from mia_engine.runs.manager import Runs
from mia_engine.spec.estimate import LONG_SECONDS, rough_seconds
from mia_engine.spec.keys import Setting, settings_in
from mia_engine.ui import controls
from mia_engine.ui.looking import look_ahead
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.state import shows
from mia_engine.ui.text import message

# A step that only scores again is waited for this long, so that the plots are drawn once.
_PATIENCE_SECONDS = 1.0
_JUST_NOW_SECONDS = 0.5
_REFUSED, _LEFT, _MOVED = "refused step", "steps left", "moved at"
_HEADINGS = {"model": "The model", "generator": "The generator"}


def main_settings(opened: OpenRun) -> list[Setting]:
    """A finished model's settings are only its shadows', and are left to New audit."""
    spec = opened.spec
    each = [one for one in settings_in(spec) if one.knob.main and one.knob.type != "text"]
    return [one for one in each if one.section != "model" or spec.subject.trained_here]


def sliders(opened: OpenRun, settings: list[Setting]) -> None:
    widgets = dict[str, str]()

    def moved(_: Any) -> None:
        # All are read, since a second may have moved before the first was answered.
        now = {one.key: st.session_state.get(widgets[one.key], one.value) for one in settings}
        take_step(opened, {one.key: now[one.key] for one in settings if now[one.key] != one.value})

    heading = ""
    for one in settings:
        if heading != (own := _HEADINGS.get(one.section, "The attacks")):
            heading = own
            st.html(f'<div class="eyebrow">{heading}</div>')
        value = controls.as_shown(one.knob, one.value)
        field = shows(f"slider.{origin_of(opened.run)}.{one.key}", value, moved)
        widgets[one.key] = field["key"]
        options = [choice for choice in one.knob.choices if choice != "none" or choice == value]
        controls.control(one.knob, value, options, label=one.label, **field)
        show_refusal(one.key)
    look_ahead(opened.runs, opened.run.id, widgets)


def show_refusal(key: str) -> None:
    """Say, under the control of this setting, why its last move was not taken."""
    keys, refusal = st.session_state.get(_REFUSED, ((), ""))
    if key in keys:
        del st.session_state[_REFUSED]
        st.caption(f":red[:material/block:] {message(refusal)}")


def pause_after_a_move(seconds: float) -> None:
    """Let what has been drawn reach the screen, before the rest of the page competes with it."""
    if time.monotonic() - st.session_state.get(_MOVED, -math.inf) < _JUST_NOW_SECONDS:
        time.sleep(seconds)


def take_step(opened: OpenRun, changes: dict[str, Any]) -> None:
    """Go to the step with these settings, or note why not."""
    runs, run = opened.runs, opened.run.id
    try:
        spec = moved_spec(opened.result, changes)
        if (seconds := rough_seconds(spec)) > LONG_SECONDS:
            raise InputError(
                f"That may take about {duration(seconds)}. Start it with “Run again with changes”."
            )
        step = runs.step(opened.run, spec)
    except InputError as error:
        st.session_state[_REFUSED] = (list(changes), str(error))
        return
    if step == run:
        # A quick move there and back is heard by the page that it set out from.
        st.query_params["run"] = run
        return
    # A step that has not ended leaves the ghost as it was.
    has_ended = runs.store.has(run) and not runs.store.get(run).state.active
    before = run if has_ended else st.query_params.get("before") or origin_of(opened.run)
    st.query_params.update(run=step, before=before)
    st.session_state.setdefault(_LEFT, {})[run] = step
    names, deadline = rescored_attacks(opened.spec, spec), time.monotonic() + _PATIENCE_SECONDS
    quick = names and not any(ATTACKS[name].slow for name in names)
    while quick and time.monotonic() < deadline and _is_going(opened, step):
        time.sleep(0.015)
    st.session_state[_MOVED] = time.monotonic()


def _is_going(opened: OpenRun, step: str) -> bool:
    return any(one.id == step and one.state.active for one in opened.runs.trail(opened.run))


def successor(runs: Runs, run: str) -> str:
    """The run itself or, for a step that a later move has dropped, the one that took its place.

    Only the visit that made the move knows which that is. Any other opens the step that the move
    set out from, which the URL names.
    """
    left = dict(st.session_state.get(_LEFT, {}))
    while run in left and not runs.store.has(run):
        run = left.pop(run)
    before = st.query_params.get("before", "")
    if runs.store.has(run) or not runs.store.has(before):
        return run
    st.toast("That step was skipped or deleted. This is the one before it.", icon=":material/undo:")
    st.query_params.update(run=before, before="")
    return before
