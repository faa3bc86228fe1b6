"""Starting a search among repairs, or saying why none can start here."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.pipeline.repair.candidates import (
    TooFewRecordsError,
    cannot_be_repaired,
    repaired_specs,
)
from mia_engine.present.trials import is_open
from mia_engine.runs.trials import confirmed
from mia_engine.spec.estimate import LONG_SECONDS, rough_seconds
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec
from mia_engine.ui.demo import NO_REPAIRS
from mia_engine.ui.frame import go_to, problems_shown
from mia_engine.ui.launch import launch_button, once
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import message
from mia_engine.ui.visitor import in_demo


def offer_repair(
    opened: OpenRun,
    place: str,
    tolerance: ToleranceSettings | None = None,
    *,
    brief: bool = False,
    instead: Callable[[], None] | None = None,
) -> None:
    """The button that starts a search or carries it on, unless that search is going or complete.

    A `brief` one has no estimate, unless the search would be long. Where there is room for a
    button alone, `instead` is drawn in place of an estimate or a refusal.
    """
    runs, tolerance = opened.runs, tolerance or opened.review.policy()
    trials = runs.repairs_of(opened.run.id)
    if opened.run.state.active or any(one.run.state.active for one in trials):
        return
    try:
        specs = _repairs_for(opened, tolerance)
        is_same = runs.search_for(opened.run.id, specs) is not None
        if is_same and not is_open(trials):
            return
        words = opened.spec.subject.words
        label = "Carry on" if is_same else f"{words.fix.capitalize()} the {words.thing}"
        kind: Any = "secondary" if confirmed(trials) else "primary"
        look: dict[str, Any] = {"key": f"repair.{place}", "type": kind, "icon": ":material/build:"}
        if is_same or (brief and sum(map(rough_seconds, specs.values())) <= LONG_SECONDS):
            pressed = st.button(label, **look)
        elif instead:
            instead()
            return
        else:
            what = f"{len(specs)} trial audits, then a full one of the best."
            pressed = launch_button(label, specs.values(), what, **look)
    except InputError as error:
        if instead:
            instead()
            return
        (st.caption if brief else st.info)(message(error))
        return
    if pressed:
        start = partial(runs.try_repairs, opened.run.id, tolerance)
        with problems_shown():
            # Carrying on twice does no harm, and may rightly come just after the start.
            batch = start() if is_same else once(("repairs", opened.run.id, tolerance), start)
            go_to("compare", batch=batch)


def _repairs_for(opened: OpenRun, tolerance: ToleranceSettings) -> dict[str, Spec]:
    """The audits that a search would start. If it cannot, an `InputError` says why."""
    if in_demo():
        raise InputError(NO_REPAIRS)
    subject, words = opened.spec.subject, opened.spec.subject.words
    if not (subject.can_be_asked or opened.spec.data.synthesises):
        raise InputError(
            "A repair needs the records that the model was trained on, and this run has only its "
            "outputs. Start a new audit with “My model” as its source. With no model file, audit "
            "your data with a model like yours, and you will be offered a student."
        )
    if why := cannot_be_repaired(opened.stored):
        raise InputError(why)
    if not subject.can_run_again:
        given = "table’s generator" if opened.spec.data.synthesises else "model"
        raise InputError(
            f"This {given} was given in Python, and no file holds it. {words.fix.capitalize()} it "
            "there, with mia_engine.defend(result, out)."
        )
    if not (opened.can_run_again or (opened.spec.mend.is_set and opened.folder.has_raw_data)):
        raise InputError(
            "This run was imported, or its raw data was removed, so it holds no records to work "
            f"from. Audit the {words.thing} again, and {words.fix} it from there."
        )
    try:
        return repaired_specs(opened.spec, opened.stored, tolerance, opened.review)
    except TooFewRecordsError as error:
        raise InputError(error.answer) from error
