"""A repaired model or a mended table: its files, what was done to it, and what that cost."""

from functools import partial

import streamlit as st

from mia_engine.present import repair
from mia_engine.present.delivery import PRIVATE, RELEASE, as_zip
from mia_engine.present.follow_up import holds_its_file
from mia_engine.present.naming import file_stem
from mia_engine.present.synthetic import mend
from mia_engine.review.assessment import Assessment
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.repairs import original_of
from mia_engine.runs.trials import Trial, confirmed
from mia_engine.ui import widgets
from mia_engine.ui.frame import link
from mia_engine.ui.repair.starting import offer_repair
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.text import plain

_GROUPS_SHOWN = 8


def links(opened: OpenRun) -> None:
    """The ways back from a repaired model's audit: to its search, and to the original's audit."""
    runs, run = opened.runs, opened.run
    if runs.is_a_repair(run):
        link("compare", "The search", ":material/build:", batch=str(run.batch))
        if runs.store.has(origin := defended_run(str(run.batch))):
            link("results", "The original’s audit", ":material/undo:", run=origin)


def repair_view(opened: OpenRun) -> None:
    runs, run = opened.runs, opened.run
    chosen = confirmed(runs.trials(str(run.batch))) if runs.is_a_repair(run) else None
    if chosen and chosen.run.id == run.id and opened.assessment.standing == "within":
        downloads(runs, chosen)
    else:
        thing = opened.spec.subject.words.thing
        st.info(
            f"Only the {thing} that a search has confirmed within the tolerance is handed over."
        )
        if opened.spec.mend.is_set and not runs.is_a_repair(run):
            offer_repair(opened, "own")
    details(original_of(runs, run, opened.review), opened.assessment)


def downloads(runs: Runs, chosen: Trial) -> None:
    """Two files, so that what must stay private is never passed on with the model."""
    stem, result = file_stem(runs, chosen.run), chosen.result
    words, is_table = result.spec.subject.words, result.spec.data.synthesises
    if not holds_its_file(runs, chosen):
        st.info(
            f"The {words.fixed} {words.thing}’s file is not here: its run was imported, or its raw "
            f"data was removed. Audit the original again, and {words.fix} it."
        )
        return

    def packed(part: str) -> bytes:
        with st.spinner("Writing the report…" if part == RELEASE else "Packing the audit…"):
            return as_zip(runs, chosen, part)

    released, private = st.columns(2, border=True)
    kept = " It was judged as kept with you, so do not hand the file to others."
    with released:
        is_kept = chosen.assessment.review.keeps_the_file and not is_table
        st.markdown(
            "**:material/dns: For you to serve**"
            if is_kept
            else "**:material/public: May be released**"
        )
        st.caption(
            "The very file that was audited, its hash, and a report that names no record."
            + (kept if is_kept else "")
        )
        name = f"{stem}-release.zip"
        widgets.download_after_saving(
            f"The {words.thing} and its report", partial(packed, RELEASE), name, "primary"
        )
    script = "its secret seed" if result.spec.repair.is_repeatable else "no seed, so that ε holds"
    with private:
        st.markdown("**:material/lock: Must stay private**")
        more = "" if is_table else f", and the training script with {script}"
        st.caption(f"The audit, which names the members{more}.")
        label, name = "The audit" if is_table else "The audit and the script", f"{stem}-private.zip"
        widgets.download_after_saving(label, partial(packed, PRIVATE), name, "secondary")


def details(original: Assessment | None, found: Assessment) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left, st.container(key="before-and-after"):
        st.subheader("Before and after", anchor=False)
        widgets.figure_table(repair.before_and_after(original, found))
        st.caption(repair.on_confirming(found))
        if found.result.spec.data.synthesises:
            st.caption(plain(mend.on_usefulness(found.result)))
    with right:
        st.subheader("What was done", anchor=False)
        if changes := mend.change_rows(found.result):
            widgets.figure_table(changes)
        st.markdown(plain(repair.what_was_done(found.result)))
        st.markdown(plain(repair.on_its_test(found)))
    if rows := repair.group_rows(found):
        st.subheader("Usefulness by group", anchor=False)
        widgets.figure_table(rows[:_GROUPS_SHOWN])
        st.caption(repair.on_groups(found))
        if rest := rows[_GROUPS_SHOWN:]:
            with st.expander(f"The other groups: {len(rest):,}"):
                widgets.figure_table(rest)
