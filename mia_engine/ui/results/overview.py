"""The evidence at a glance: the sliders and their plots, the attacks, and what was audited."""

from functools import partial

import streamlit as st

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.present import ladder, people, remarks, side_tables
from mia_engine.present.figures import training
from mia_engine.present.tables import attack_rows, target_facts
from mia_engine.review.ladder import level_of
from mia_engine.review.result import Result
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, redraw_page
from mia_engine.ui.results import secret, sliders, synthetic, trail
from mia_engine.ui.results.crowd import crowd
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.plots import plots
from mia_engine.ui.results.remedies import offer_every_rung
from mia_engine.ui.results.studies import overfitting_charts
from mia_engine.ui.results.subsets import subsets_summary
from mia_engine.ui.state import is_new_page
from mia_engine.ui.text import message, plain

_REST_AFTER_SECONDS, _REST_HEIGHT = 0.6, 600


def overview(opened: OpenRun) -> None:
    result, steps = opened.result, opened.runs.trail(opened.run)
    before = trail.step_before(opened, steps)
    with st.container(key="explore"):
        if opened.can_run_again and (settings := sliders.main_settings(opened)):
            left, right = st.columns([3, 14], gap="medium")
            with left.container(key="sliders", gap="xsmall"):
                sliders.sliders(opened, settings)
            with right.container(key="plots", gap="xsmall"):
                trail.change_line(opened, before)
                plots(opened, before, steps, lambda: trail.trail(opened, steps))
        else:
            plots(opened, before, steps)
    if result.working and is_new_page():
        # The rest is out of sight, and the browser would draw all of it before the first plot.
        with st.container(key="rest-to-come", height=_REST_HEIGHT, border=False):
            fragment(redraw_page, run_every=_REST_AFTER_SECONDS)()
    elif result.working:
        _below_the_plots(opened)


def _below_the_plots(opened: OpenRun) -> None:
    result = opened.result
    if opened.is_of_a_table:
        with st.container():
            synthetic.at_a_glance(result)
            synthetic.carriers_in_brief(result)
    with st.container():
        crowd(opened)
    with st.container():
        facts(result)
        attack_table(result)
        special_findings(result)
        if result.overfitting:
            overfitting_charts(result)
        subsets_summary(opened)
        if not (opened.run.state.active or opened.is_of_a_table):
            access(opened)


def access(opened: OpenRun) -> None:
    """What if the model is only served, and what if it is published?"""
    widgets.chart(ladder.ladder_chart(opened.stored), "ladder")
    offer_every_rung(opened)


def set_up_view(opened: OpenRun) -> None:
    facts(opened.result)
    synthetic.how_made(opened.result)
    if opened.result.guess:
        st.caption(message(remarks.on_guess_in_full(opened.result)))
    if curve := opened.result.facts.loss_curve:
        widgets.chart(training.loss_curve(curve), "loss-curve")
    st.subheader("The attacks", anchor=False)
    attacks = [ATTACKS[name] for name in opened.result.attacks]
    said = {one.title: one.summary_for(of_a_table=opened.is_of_a_table) for one in attacks}
    st.markdown("\n".join(f"- **{title}.** {plain(one)}" for title, one in said.items()))
    with st.expander("Every setting", icon=":material/tune:"):
        st.code(opened.spec.to_toml(), "toml")
    st.caption(f"On the command line, this run is `{opened.run.id}`.")


def facts(result: Result) -> None:
    spec, total = result.spec, result.shadows.total
    shadows = {spec.subject.words.shadows.capitalize(): f"{total:,}"} if total else {}
    widgets.readout(target_facts(result) | shadows)
    if notes := remarks.on_target(result):
        st.caption(message(notes))


def attack_table(result: Result) -> None:
    """List the attacks, grouped by what the attacker must know."""
    order = list(Knowledge)
    level = {name: level_of(result, name) for name in result.working}
    rows = sorted(attack_rows(result), key=lambda row: order.index(level[row["Attack"]]))
    has = partial(ladder.attacker_has, of_a_table=result.spec.data.synthesises)
    widgets.attack_rows(rows, [has(level[row["Attack"]]) for row in rows])


def special_findings(result: Result) -> None:
    """Show what some attacks find besides their scores."""
    if result.people and (rows := people.people_rows(result)):
        st.subheader(people.TITLE, anchor=False)
        widgets.attack_rows(rows)
        counted = people.people_count(result.people, result.spec.subject.words)
        st.caption(f"People: {plain(counted)}. {people.HOW_TO_READ}")
    secret.guesses(result)
    if rows := side_tables.colluding_rows(result):
        st.subheader("Honest and colluding training", anchor=False)
        widgets.figure_table(rows)
        st.caption(
            "The model under audit is the colluding one. Only the key holder sees its marks."
        )
    if rows := side_tables.rule_rows(result):
        with st.expander("Precision and recall of the attacks with a fixed rule"):
            widgets.attack_rows(rows)
            st.caption("As in Yeom et al.'s Table 1, with equally many members and non-members.")
