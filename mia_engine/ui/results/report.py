"""The review, and the report to file."""

import json
from functools import partial
from typing import get_args

import streamlit as st

from mia_engine.present.answer import to_json
from mia_engine.present.history import history_of
from mia_engine.present.naming import file_stem
from mia_engine.present.reviewed import limit_method, limit_of, limit_sentence, log_rows
from mia_engine.runs.store import State
from mia_engine.spec.review import DATES
from mia_engine.ui import widgets
from mia_engine.ui.comparison import history_view
from mia_engine.ui.results import review
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.run_list import export_button
from mia_engine.ui.visitor import in_demo


def report_view(opened: OpenRun) -> None:
    # The buttons come first, so that nothing which is typed can move them from under the pointer.
    _downloads(opened)
    left, right = st.columns([3, 2], gap="large")
    with left:
        thing = opened.spec.subject.words.thing
        st.subheader(f"The {thing}", anchor=False)
        usual = opened.review.model_title or opened.spec.title
        review.field(opened, "title", placeholder=usual)
        review.fields(opened, ["model_name", "model_version"])
        review.field(opened, "owner")
        review.field(opened, "dpia")
        review.field(opened, "data_kinds", placeholder="Such as age, diagnoses and visits")
        review.field(opened, "purpose", height=68)
        review.field(opened, "recipients", height=68)
        st.subheader("The decision", anchor=False)
        review.field(opened, "measures", height=68)
        review.field(opened, "remaining_risk", height=68)
        review.field(opened, "decision")
        review.field(opened, "decided_by")
        review.field(opened, "conditions", height=68)
        review.fields(opened, DATES, placeholder="Such as 2030-01-31")
        review.field(opened, "notes")
    with right:
        st.subheader("What you tolerate", anchor=False)
        review.tolerance_fields(opened, "report")
        review.field(opened, "prior")
        review.protected_field(opened)
        review.field(opened, "min_cell")
        with st.spinner("Measuring the detection limit…"):
            limit = limit_of(opened.folder, opened.result)
        if limit:
            st.subheader("The detection limit", anchor=False)
            st.markdown(limit_sentence(limit, opened.result))
            st.caption(limit_method(limit, opened.result))
    if len(versions := history_of(opened.runs, opened.review.model_name)) > 1:
        st.subheader(f"The {thing}’s history", anchor=False)
        history_view(versions)
    if rows := log_rows(opened.runs.review(opened.run.id).log(), opened.spec.subject.words):
        with st.expander("Changes to this review", icon=":material/history:"):
            widgets.figure_table(rows[::-1])


def _downloads(opened: OpenRun) -> None:
    from mia_engine.present.report import Kind, render

    run, folder, stem = opened.run.id, opened.folder, file_stem(opened.runs, opened.run)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("A report to file", anchor=False, width="content")
        buttons = st.container(horizontal=True, width="content")
        holder = st.popover("The holder’s copy", icon=":material/lock:", type="tertiary")
        data = st.popover("The data behind it", icon=":material/dataset:", type="tertiary")
    with buttons:
        for kind in get_args(Kind):
            widgets.download_after_saving(
                f"{kind.upper()} report",
                partial(render, run, kind, runs=opened.runs),
                f"{stem}.{kind}",
                "primary" if kind == "pdf" else "secondary",
            )
    with holder:
        st.caption(
            "It adds the most exposed records with their contents, rare values and every count. "
            "Each page is marked. Do not pass it on."
        )
        for kind in get_args(Kind):
            widgets.download_after_saving(
                f"Holder’s copy ({kind.upper()})",
                partial(render, run, kind, show_records=True, runs=opened.runs),
                f"{stem}-holder.{kind}",
            )
    with data:
        if opened.run.state == State.FINISHED and not in_demo():
            export_button(
                opened.runs, opened.run, "The whole run and its review, without raw data (.mia)"
            )
        printed = partial(to_json, opened.assessment)
        widgets.download("Result (JSON)", lambda: json.dumps(printed(), indent=2), f"{stem}.json")
        widgets.csv_button(folder.score_table, f"{stem}-scores", "Every record's scores (CSV)")
        widgets.download("Spec (TOML)", lambda: folder.spec().to_toml(), f"{stem}.toml")
        st.caption(
            "In a terminal, `mia audit SPEC.toml` repeats this audit. These files are for "
            "the data’s holder: they give small counts, or say which rows were members."
        )
    least = opened.review.min_cell
    counts = f", and no group of fewer than {least} people" if least > 1 else ""
    st.caption(
        f"The report is made to be passed on: it names no record{counts}. Each field below is "
        "saved when you leave it, and the report prints them all."
    )
