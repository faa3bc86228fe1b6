"""The reviewer's own part: the tolerance, the defences, and the report to file."""

import io
import json
from functools import partial
from typing import Any

import streamlit as st

from mia_engine.review.settings import ToleranceSettings
from mia_engine.review.tolerance import STANDINGS, standing
from mia_engine.review.wording import duration
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.settings import knobs
from mia_engine.ui import controls, widgets
from mia_engine.ui.frame import go_to, link, problems_shown
from mia_engine.ui.visitor import in_demo

Json = dict[str, Any]

_USUAL_TOLERANCE = 0.05


def tolerance_bar(result: Json) -> ToleranceSettings:
    """Policy, kept apart from the evidence above it. The choice is kept in the URL."""
    chosen = {}
    with st.expander("Is that acceptable? Set your tolerance", icon=":material/balance:"):
        st.caption("There is no legal pass mark. This is your own policy, and is printed as such.")
        for place, knob in zip(st.columns(2, gap="large"), knobs(ToleranceSettings), strict=True):
            saved = result["spec"]["tolerance"][knob.name]
            chosen[knob.name] = place.select_slider(
                knob.label,
                sorted({*map(float, knob.stops), saved}),
                saved,
                partial(controls.shown_value, knob),
                key=f"tolerance_{knob.name}",
                bind="query-params",
            )
    tolerance = ToleranceSettings.model_validate(chosen)
    with st.container():
        if tolerance.tpr:
            judged = standing(result, tolerance.tpr, tolerance.fpr)
            summary = f"You tolerate {judged['rule']}. {judged['summary']}"
            widgets.card(f"{judged['standing']} minor", "", STANDINGS[judged["standing"]], summary)
    return tolerance


def defences_view(runs: Runs, run: Run, tolerance: ToleranceSettings) -> None:
    from mia_engine.review.defences import defended_specs, recommendation, trial_rows
    from mia_engine.ui.launch import agreed_to, seconds_for

    if trials := runs.defences_of(run.id):
        widgets.card("minor", "Defences tried", *recommendation(trials))
        if rows := trial_rows(trials):
            widgets.figure_table(rows)
        link(
            "compare",
            "Accuracy against leakage",
            ":material/compare_arrows:",
            batch=str(trials[0].run.batch),
        )
    folder = runs.folder(run.id)
    tolerance = tolerance.model_copy(update={"tpr": tolerance.tpr or _USUAL_TOLERANCE})
    with problems_shown():
        specs = defended_specs(folder.spec(), folder.result(), tolerance)
        rule = standing(folder.result(), tolerance.tpr, tolerance.fpr)["rule"]
        st.markdown(
            "Audit the model again under each defence, against an attacker who knows of it, and "
            f"find the most accurate one with **{rule}**."
        )
        st.caption("\n".join(f"- {note}" for note in specs))
        seconds = sum(map(seconds_for, specs.values()))
        agreed = agreed_to(seconds, "defences")
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            pressed = st.button(
                "Try defences", type="primary", icon=":material/shield:", disabled=not agreed
            )
            st.caption(f"{len(specs)} audits · estimated {duration(seconds)}, then a confirmation")
        if pressed:
            go_to("compare", batch=runs.try_defences(run.id, tolerance))


@st.fragment
def report_view(folder: RunFolder, run: Run, result: Json, tolerance: ToleranceSettings) -> None:
    from mia_engine.report import Review, render

    left, right = st.columns([3, 2], gap="large")
    with left:
        st.subheader("A report to file", anchor=False)
        review = Review(
            title=st.text_input("Title", placeholder=run.title, max_chars=200),
            purpose=st.text_input("Purpose of the review", max_chars=1000),
            notes=st.text_area("Notes", max_chars=10_000),
            tolerance=(tolerance.tpr, tolerance.fpr) if tolerance.tpr else None,
            show_records=st.toggle("Include the contents of the most exposed records"),
        )
        with st.container(horizontal=True):
            widgets.download(
                "PDF report", lambda: render(run.id, "pdf", review), f"{run.id}.pdf", "primary"
            )
            widgets.download(
                "HTML report", lambda: render(run.id, "html", review), f"{run.id}.html", "secondary"
            )
    with right:
        st.subheader("The data behind it", anchor=False)
        with st.container(gap="xsmall"):
            if run.state == State.FINISHED and not in_demo():
                widgets.download(
                    "The whole run, without raw data (.mia)",
                    lambda: _archive(run.id),
                    f"{run.id}.mia",
                )
            widgets.download(
                "Result (JSON)", lambda: json.dumps(result, indent=2), f"{run.id}.json"
            )
            widgets.csv_button(
                folder.score_table, f"{run.id}-scores", "Every record's scores (CSV)"
            )
            widgets.download("Spec (TOML)", lambda: folder.spec().to_toml(), f"{run.id}.toml")
        st.caption("`mia audit SPEC.toml` repeats this audit with the same scores.")
        st.caption(
            "The whole run and the scores say which rows were members. Share them with care."
        )


def _archive(run: str) -> bytes:
    from mia_engine.runs.archive import export_run

    export_run(run, out := io.BytesIO())
    return out.getvalue()
