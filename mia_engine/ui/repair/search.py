"""The page of a search among a model's repairs, or a table's mends."""

from collections.abc import Sequence

import streamlit as st

from mia_engine.present.answer import TONES, Card
from mia_engine.present.follow_up import outdated, short_of_records, whose_tolerance
from mia_engine.present.naming import name_of
from mia_engine.present.synthetic.mend import on_close_rows
from mia_engine.present.trials import (
    OWN_BASELINE,
    is_open,
    on_left_out,
    reasons,
    recommendation,
    words_of,
)
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.trials import Trial, confirmed, next_to_confirm, outcome_of
from mia_engine.spec.words import OF_A_MODEL, Words
from mia_engine.ui import widgets
from mia_engine.ui.comparison import batch_progress, compare_others_button, trade_offs
from mia_engine.ui.frame import link
from mia_engine.ui.repair import repaired
from mia_engine.ui.repair.starting import offer_repair
from mia_engine.ui.results import review
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import message, plain


def search_page(runs: Runs, batch: str) -> None:
    origin = defended_run(batch)
    # A repaired model that was named or decided on outlives its original.
    opened = OpenRun.of(runs, origin) if runs.store.has(origin) else None
    trials = runs.trials(batch)
    words = words_of(trials) if trials else OF_A_MODEL
    _heading(opened, words)
    if not trials:
        st.error("The runs of this search are damaged. Start it again.")
        return
    is_going = any(one.run.state.active for one in trials)
    chosen = None if is_going else confirmed(trials)
    with st.container(key="state"):
        whose = whose_tolerance(trials, opened.review) if opened else "the trials’"
        tone = "" if is_going else TONES[outcome_of(trials)]
        card = Card(tone, words.fix.capitalize(), "", *recommendation(trials, whose))
        short = short_of_records(opened.assessment, trials) if opened else None
        if short:
            card = short.card
        elif opened and not is_going:
            card = outdated(runs, opened.assessment, trials) or card
        widgets.cards((card.tone, card.label, card.headline, card.summary))
        batch_progress(runs, [one.run for one in trials])
        if opened and not (is_going or short):
            _way_on(opened, trials)
    with st.container():
        if chosen:
            repaired.downloads(runs, chosen)
            label = f"The {words.fixed} {words.thing}’s own audit"
            link("results", label, ":material/monitoring:", run=chosen.run.id)
    # Whoever downloads a table must first see which of its columns have changed.
    early, tried, late = st.container(), st.container(), st.container()
    with tried:
        _tried(opened, trials)
    if chosen:
        with early if chosen.result.spec.data.synthesises else late:
            repaired.details(opened.assessment if opened else None, chosen.assessment)


def _heading(opened: OpenRun | None, words: Words) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        with st.container(gap=None, key="heading"):
            of = f" of {plain(name_of(opened.runs, opened.run))}" if opened else ""
            st.title(f"{words.fix.capitalize()}s{of}", anchor=False)
        if opened:
            review.tolerance_menu(opened)
            link("results", "Back to the audit", ":material/undo:", run=opened.run.id)
        compare_others_button()


def _way_on(opened: OpenRun, trials: Sequence[Trial]) -> None:
    """Carry this search on, or start the one that the review now calls for."""
    newest = opened.runs.repairs_of(opened.run.id)
    if newest and (batch := str(newest[0].run.batch)) != trials[0].run.batch:
        link("compare", "There is a newer search", ":material/arrow_forward:", batch=batch)
    elif is_open(trials):
        with st.container(horizontal=True, vertical_alignment="center"):
            if confirmed(trials) and (better := next_to_confirm(trials)):
                said = f"“{better.run.note}” may be more useful, and is not confirmed yet."
                st.caption(message(said), width="content")
            offer_repair(opened, "search", trials[0].assessment.review.tolerance, brief=True)
    elif not confirmed(trials):
        offer_repair(opened, "search")


def _tried(opened: OpenRun | None, trials: Sequence[Trial]) -> None:
    judged = [one for one in trials if one.judged]
    if opened and judged:
        review.measure_field(opened, judged[0].result)
    trade_offs(trials, opened.assessment if opened else None)
    if opened and judged:
        st.caption(
            f"Each {words_of(trials).fix} is tried on a third of the records, and the best is "
            f"audited afresh on them all. {OWN_BASELINE} {on_left_out(opened.result, trials)}"
        )
    if worse := on_close_rows(trials):
        st.warning(message(worse), icon=":material/warning:")
    if why := reasons([one for one in trials if one.judged or one.run.error]):
        with st.expander("Why each of these is not offered", expanded=not confirmed(trials)):
            st.markdown("\n".join(f"- **{plain(name)}.** {message(one)}" for name, one in why))
