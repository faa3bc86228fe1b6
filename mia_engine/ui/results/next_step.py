"""The one next step that the card names, and the button that takes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from mia_engine.present.follow_up import FollowUp
from mia_engine.present.trials import again_in_words, words_of
from mia_engine.review.assessment import Outcome
from mia_engine.runs.choices import Choice
from mia_engine.runs.store import State
from mia_engine.runs.trials import are_repairs
from mia_engine.ui.comparison import batch_progress
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.repair.starting import offer_repair
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.remedies import Remedy, remedy_button
from mia_engine.ui.results.synthetic import MEND_VIEW
from mia_engine.ui.run_list import stop_or_resume
from mia_engine.ui.visitor import in_demo


@dataclass(frozen=True)
class Step:
    """What to do next, and what draws its `buttons`. It may be to take one `remedy`.

    `news` is what repairs or defences have found since the audit.
    """

    text: str
    buttons: Callable[[], object] | None = None
    remedy: Remedy | None = None
    news: str = ""


def next_step(
    opened: OpenRun, tried: FollowUp | None, choice: Choice | None, remedies: Sequence[Remedy]
) -> Step:
    """It follows what was `tried` since the audit, and the `choice` of a step that was kept."""
    runs, run, found = opened.runs, opened.run, opened.assessment
    if run.state != State.FINISHED:
        return Step(_until_finished(opened), partial(stop_or_resume, runs, run))
    if runs.is_a_repair(run) and not run.confirms:
        text = f"See the search. A trial only helps it to choose a {opened.spec.subject.words.fix}."
        return Step(text, partial(_button_to_batch, "See the search", str(run.batch)))
    if tried:
        text, news = tried.next_step or found.next_step, f"{tried.card.headline}."
        return Step(text, partial(_after_trials, opened, tried), news=news)
    if choice and (step := _to_confirm(opened, choice)):
        return step
    if found.outcome is Outcome.OPEN:
        if not remedies:
            return Step(found.next_step)
        first = remedies[0]
        return Step(first.why, partial(remedy_button, opened, first, "primary"), first)
    if found.standing == "beyond":
        can_fix = not (opened.is_repaired or in_demo())
        return Step(found.next_step, partial(_to_fix, opened) if can_fix else None)
    if found.standing == "within":
        return Step(
            found.next_step, partial(_view_button, "Record the decision", "gavel", "Report")
        )
    return Step(found.next_step, _tolerance_button)


def way_to_the_check(choice: Choice) -> None:
    if choice.check:
        link("results", "Open that audit", ":material/monitoring:", run=choice.check.id)


def _until_finished(opened: OpenRun) -> str:
    if opened.run.state.active:
        return "Wait for the attacks to end. They go on without this page."
    if opened.run.state == State.FAILED:
        again = ", or run it again with changes" if opened.can_run_again else ""
        return f"Resume it to try again{again}."
    return "Resume it to do only what is missing."


def _to_confirm(opened: OpenRun, choice: Choice) -> Step | None:
    again = again_in_words(opened.result)

    def confirm() -> None:
        if st.button(f"Confirm {again}", type="primary", icon=":material/call_split:"):
            with problems_shown(st.toast):
                go_to("results", run=opened.runs.confirm(opened.run.id))

    if choice.outcome == "unconfirmed" and opened.can_be_launched_again:
        return Step("Confirm it, since the best of many looks better than it is.", confirm)
    if choice.outcome == "unconfirmed" and opened.result.imported:
        return Step("Have it confirmed where it was made, and import it again from there.")
    texts = {
        "going": f"Wait for the audit {again}, which may confirm this one.",
        "not borne out": f"Go by the audit {again}, and not by this one.",
        "unsettled": f"See what the audit {again} needs: it has no answer either.",
    }
    text = texts.get(choice.outcome)
    return Step(text, partial(way_to_the_check, choice)) if text else None


def _to_fix(opened: OpenRun) -> None:
    """Start a search at a press, or else lead to the view that says what can be done."""
    view = MEND_VIEW if opened.is_of_a_table else "Defences"
    lead = partial(_view_button, "See what would fix it", "build", view)
    offer_repair(opened, "top", brief=True, instead=lead)


def _after_trials(opened: OpenRun, tried: FollowUp) -> None:
    words, repairs = words_of(tried.trials), are_repairs(tried.trials)
    if repairs and tried.card.tone == "clear":
        label = f"Get the {words.fixed} {words.thing}"
        if st.button(label, icon=":material/download:", type="primary"):
            go_to("compare", batch=tried.batch)
        return
    if opened.assessment.standing == "beyond" and not opened.is_repaired:
        _to_fix(opened)
    _button_to_batch(f"See the {words.fix}s" if repairs else "See the defences", tried.batch)
    batch_progress(opened.runs, [one.run for one in tried.trials], can_cancel=False)


def _button_to_batch(label: str, batch: str) -> None:
    if st.button(label, icon=":material/compare_arrows:"):
        go_to("compare", batch=batch)


def _view_button(label: str, icon: str, view: str) -> None:
    show = partial(st.query_params.update, view=view)
    st.button(label, icon=f":material/{icon}:", on_click=show)


def _tolerance_button() -> None:
    """It opens the menu above, which stays open while the card changes."""
    show = partial(st.session_state.update, policy=True)
    st.button("Choose a tolerance", icon=":material/balance:", on_click=show)
