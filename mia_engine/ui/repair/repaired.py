"""A repaired model: its files, what was done to it, and what that cost."""

from functools import partial

import streamlit as st

from mia_engine.present import repair
from mia_engine.present.delivery import as_zips
from mia_engine.present.follow_up import holds_its_file
from mia_engine.review.assessment import Assessment
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.repairs import original_of
from mia_engine.runs.trials import Trial, confirmed
from mia_engine.ui import widgets
from mia_engine.ui.frame import link
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain

_GROUPS_SHOWN = 8


def banner(opened: OpenRun) -> None:
    """Say, above its cards, that this audit is not of the user's own model."""
    runs, run = opened.runs, opened.run
    is_trial = opened.spec.repair.records == "choosing"
    what = "a trial repair, on a third of the records" if is_trial else "a repaired model"
    with st.container(horizontal=True, vertical_alignment="center", key="repaired"):
        st.markdown(f"**This is {what}.** {plain(opened.spec.repair.words)}.", width="content")
        if runs.is_a_repair(run):
            label = "The search" if is_trial else "The search, and its downloads"
            link("compare", label, ":material/build:", batch=str(run.batch))
            if runs.store.has(origin := defended_run(str(run.batch))):
                link("results", "The original’s audit", ":material/undo:", run=origin)


def repair_view(opened: OpenRun) -> None:
    runs, run = opened.runs, opened.run
    chosen = confirmed(runs.trials(str(run.batch))) if runs.is_a_repair(run) else None
    if chosen and chosen.run.id == run.id and opened.assessment.standing == "within":
        downloads(runs, chosen)
    else:
        st.info("Only the model that a search has confirmed within the tolerance is handed over.")
    details(original_of(runs, run, opened.review), opened.assessment)


def downloads(runs: Runs, chosen: Trial) -> None:
    """Two files, so that what must stay private is never passed on with the model."""
    run, result = chosen.run.id, chosen.result
    if not holds_its_file(runs, chosen):
        st.info(
            "The repaired model’s file is not here: its run was imported, or its raw data was "
            "removed. Audit the original again, and repair it."
        )
        return

    def packed(part: int) -> bytes:
        with st.spinner("Writing the report…"):
            return as_zips(runs, chosen)[part]

    released, private = st.columns(2, border=True)
    kept = " It was judged as kept with you, so do not hand the file to others."
    with released:
        is_kept = chosen.assessment.review.keeps_the_file
        st.markdown(
            "**:material/dns: For you to serve**"
            if is_kept
            else "**:material/public: May be released**"
        )
        st.caption(
            "The very file that was audited, its hash, and a report that names no record."
            + (kept if is_kept else "")
        )
        name = f"{run}-release.zip"
        widgets.download_after_saving(
            "The model and its report", partial(packed, 0), name, "primary"
        )
    script = "its secret seed" if result.spec.repair.is_repeatable else "no seed, so that ε holds"
    with private:
        st.markdown("**:material/lock: Must stay private**")
        st.caption(f"The audit, which names the members, and the training script with {script}.")
        name = f"{run}-private.zip"
        widgets.download_after_saving(
            "The audit and the script", partial(packed, 1), name, "secondary"
        )


def details(original: Assessment | None, found: Assessment) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left, st.container(key="before-and-after"):
        st.subheader("Before and after", anchor=False)
        widgets.figure_table(repair.before_and_after(original, found))
        st.caption(repair.on_confirming(found))
    with right:
        st.subheader("What was done", anchor=False)
        st.markdown(plain(repair.what_was_done(found.result)))
        st.markdown(plain(repair.on_canaries(found)))
    if rows := repair.group_rows(found):
        st.subheader("Usefulness by group", anchor=False)
        widgets.figure_table(rows[:_GROUPS_SHOWN])
        st.caption(repair.on_groups(found))
        if rest := rows[_GROUPS_SHOWN:]:
            with st.expander(f"The other groups: {len(rest):,}"):
                widgets.figure_table(rest)
