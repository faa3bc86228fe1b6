"""Auditing the model again under each defence."""

import streamlit as st

from mia_engine.pipeline.defences import defended_specs
from mia_engine.present.trials import on_left_out, recommendation, trial_rows
from mia_engine.review.tolerance import rule_of
from mia_engine.ui import widgets
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.launch import launch_button, once
from mia_engine.ui.results.open_run import OpenRun


def defences_view(opened: OpenRun) -> None:
    runs, run, tolerance = opened.runs, opened.run, opened.review.policy()
    if trials := runs.defences_of(run.id):
        widgets.cards(("", "Defences tried", *recommendation(trials)))
        if rows := trial_rows(trials):
            widgets.figure_table(rows)
            st.caption(on_left_out(opened.result, trials))
        batch = str(trials[0].run.batch)
        link("compare", "Accuracy against leakage", ":material/compare_arrows:", batch=batch)
    if not opened.can_run_again:
        st.info("This run does not hold its model and records, so no defence can be tried on it.")
        return
    with problems_shown(st.info):
        specs = defended_specs(opened.spec, opened.stored, tolerance, opened.review)
        st.markdown(
            "Audit the model again under each defence, against an attacker who knows of it, and "
            f"find the most accurate one with **{rule_of(tolerance)}**."
        )
        st.caption("\n".join(f"- {note}" for note in specs))
        what = f"{len(specs)} audits, then a confirmation."
        if launch_button(
            "Try defences", specs.values(), what, type="primary", icon=":material/shield:"
        ):
            asked = ("defences", run.id, tolerance)
            go_to("compare", batch=once(asked, lambda: runs.try_defences(run.id, tolerance)))
