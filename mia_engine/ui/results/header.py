"""The top of the Results page: the state, the verdict and the warnings."""

from typing import Any

import streamlit as st

from mia_engine.figures.training import loss_curve
from mia_engine.review.tables import score_text, target_facts
from mia_engine.review.verdict import HEADLINES
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import go_to, link
from mia_engine.ui.launch import with_setting
from mia_engine.ui.run_list import progress_bar, stamp, stop_or_resume
from mia_engine.ui.text import plain

Json = dict[str, Any]

_STOPPED = {
    State.CANCELLED: "This run was cancelled. Resume it to do only what is missing.",
    State.INTERRUPTED: "The worker stopped during this run. Resume it to do only what is missing.",
}


def header(runs: Runs, run: Run, result: Json) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None, key="heading"):
            st.title(plain(run.title), anchor=False)
            st.caption(f"**{plain(run.note)}** · {stamp(run)}" if run.note else stamp(run))
        stop_or_resume(runs, run)
        link("audit", "Run again with changes", ":material/edit:", like=run.id)
    # One place for whatever the state has to say, so that nothing below it is redrawn.
    with st.container():
        if run.state.active:
            _follow(runs, run.id, _milestone(run, result))
        elif run.state == State.FAILED:
            advice = "Resume it to try again, or run it again with changes."
            st.error(
                f"**This run failed.** {plain(run.error)}\n\n{advice}", icon=":material/error:"
            )
        elif run.state in _STOPPED:
            st.info(_STOPPED[run.state], icon=":material/pause_circle:")
    with st.container():
        _verdict(runs, run, result)


def _milestone(run: Run, result: Json) -> tuple[Any, ...]:
    return run.state, result["target"] is None, len(result["attacks"]), len(result)


@st.fragment(run_every=0.7)
def _follow(runs: Runs, run_id: str, drawn: tuple[Any, ...]) -> None:
    run, result = runs.get(run_id), runs.folder(run_id).result()
    if _milestone(run, result) != drawn:
        st.rerun()
    progress_bar(run)
    training = result["target"] is None and runs.folder(run_id).details("target")
    if training and training["loss_curve"]:
        widgets.chart(loss_curve(training["loss_curve"]), "training")
    if run.state == State.QUEUED:
        for ahead in (one for one in runs.latest() if one.state == State.RUNNING):
            link(
                "results",
                f"Now running: {plain(ahead.title)}",
                ":material/hourglass_top:",
                run=ahead.id,
            )


def _offer_matching(runs: Runs, run: Run) -> None:
    spec = runs.folder(run.id).spec()
    if not spec.data.match and st.button("Audit matched groups", icon=":material/join_inner:"):
        go_to("results", run=runs.launch(with_setting(spec, "data.match", True)))


def _verdict(runs: Runs, run: Run, result: Json) -> None:
    verdict = result["verdict"]
    level = verdict["level"].replace("-", " ")
    if run.state.active and verdict["level"] != "leak":
        widgets.card(
            "", "Working", "No verdict yet", "Each attack appears below as soon as it ends."
        )
    elif result["attacks"]:
        so_far = "" if run.state == State.FINISHED else " so far"
        widgets.card(
            verdict["level"],
            f"Verdict{so_far}: {level}",
            HEADLINES[verdict["level"]],
            verdict["summary"],
        )
    for warning in result["warnings"]:
        st.warning(plain(warning["message"]), icon=":material/warning:")
        if warning["code"] == "distribution-shift" and not run.state.active:
            _offer_matching(runs, run)
    if target := result["target"]:
        facts = target_facts(result)
        if count := sum(result["shadows"].values()):
            facts["Shadow models"] = f"{count:,}"
        widgets.metrics(facts)
        notes = [target.get("epsilon_note")]
        if prompt := target.get("prompt"):
            notes.append(f"The prompt: “{prompt}”")
        if reused := result["shadows"]["reused"]:
            notes.append(f"{reused:,} of the shadow models came from the cache.")
        if repeats := target["repeats_removed"]:
            notes.append(f"Repeated rows removed before the split: {repeats:,}.")
        if "shadow_test_score" in target and not result["spec"]["data"].get("dataset"):
            train, test = (
                score_text(result, target[f"shadow_{side}_score"]) for side in ("train", "test")
            )
            notes.append(
                f"The shadows score {train} on their training records, and {test} on others."
            )
        if any(notes):
            st.caption(plain(" ".join(filter(None, notes))))
