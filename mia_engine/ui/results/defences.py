"""What would fix a leak: a repaired model, or advice from an audit under each defence."""

from collections.abc import Sequence

import streamlit as st

from mia_engine.pipeline.defences import defended_specs
from mia_engine.present.follow_up import of_trials, short_of_records
from mia_engine.present.synthetic.mend import on_close_rows
from mia_engine.present.trials import on_left_out, trial_rows
from mia_engine.review.tolerance import rule_of
from mia_engine.runs.trials import Trial, are_repairs
from mia_engine.ui import widgets
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.launch import launch_button, once
from mia_engine.ui.repair.starting import offer_repair
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain


def defences_view(opened: OpenRun) -> None:
    with st.container(border=True):
        repairs(opened)
    with st.container(border=True):
        _defences(opened)


def repairs(opened: OpenRun) -> None:
    """The way to a repaired model or a mended table, and what the search for one has found."""
    words, how = opened.spec.subject.words, "Train the model again in several ways"
    if opened.spec.data.synthesises:
        how = "Round, pool or drop columns, from mildly to strongly"
    st.subheader(f"A {words.fixed} {words.thing}", anchor=False)
    st.markdown(
        f"{how}, audit each result, and download the most useful one with "
        f"**{rule_of(opened.review.policy(), words)}**."
    )
    if trials := opened.runs.repairs_of(opened.run.id):
        _tried(opened, trials)
    offer_repair(opened, "tab")


def _defences(opened: OpenRun) -> None:
    runs, run, tolerance = opened.runs, opened.run, opened.review.policy()
    st.subheader("Advice on defences", anchor=False)
    st.markdown(
        "Audit the model again under each defence, against an attacker who knows of it. This "
        "names the most useful setting within the tolerance, and gives you no model."
    )
    if (trials := runs.defences_of(run.id)) and not are_repairs(trials):
        _tried(opened, trials)
    if not opened.can_run_again:
        st.info("This run does not hold its model and records, so no defence can be tried on it.")
        return
    with problems_shown(st.info):
        specs = defended_specs(opened.spec, opened.stored, tolerance, opened.review)
        with st.expander("What is tried", type="compact"):
            st.caption("\n".join(f"- {note}" for note in specs))
        what = f"{len(specs)} audits, then a confirmation."
        if launch_button("Try defences", specs.values(), what, icon=":material/shield:"):
            asked = ("defences", run.id, tolerance)
            go_to("compare", batch=once(asked, lambda: runs.try_defences(run.id, tolerance)))


def _tried(opened: OpenRun, trials: Sequence[Trial]) -> None:
    tried = short_of_records(opened.assessment, trials) or of_trials(trials, opened.review)
    st.markdown(f"**{plain(tried.card.headline)}.**")
    if rows := trial_rows(trials):
        with st.container(key=f"trials-{tried.batch}"):
            widgets.figure_table(rows)
        st.caption(f"{on_left_out(opened.result, trials)} {on_close_rows(trials)}".strip())
    link("compare", "Usefulness against leakage", ":material/compare_arrows:", batch=tried.batch)
