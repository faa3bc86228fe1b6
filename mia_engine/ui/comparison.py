"""The views of several runs together: a batch, defences, a model's versions, or any few."""

from collections.abc import Sequence
from contextlib import suppress

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.core.wording import percent
from mia_engine.present import comparing
from mia_engine.present.answer import TONES
from mia_engine.present.changes import HOW_COMPARED
from mia_engine.present.figures import comparison, curves, style
from mia_engine.present.figures.ties import drawn_curve
from mia_engine.present.figures.trade_offs import defences_chart
from mia_engine.present.history import Version, history_charts, history_rate, history_rows
from mia_engine.present.naming import name_of, short_names
from mia_engine.present.on_screen.controls import kind_of
from mia_engine.present.trials import numbered_rows, on_left_out, recommendation
from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.runs.family import defended_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.runs.trials import Trial, are_repairs, outcome_of
from mia_engine.spec.keys import knob_for
from mia_engine.ui import widgets
from mia_engine.ui.frame import fragment, link, problems_shown, redraw_page
from mia_engine.ui.run_list import cancel_batch, progress_words
from mia_engine.ui.text import message, note_screen, plain

_MOST_BANDS = 3


def compare_others_button() -> None:
    """The menu's link to the page that is open keeps its URL, and so does not lead to the start."""
    clear = st.query_params.clear
    st.button("Compare others", icon=":material/compare_arrows:", type="tertiary", on_click=clear)


def follow_batch(runs: Runs, batch: list[Run]) -> None:
    """A batch's progress, and one button that carries on with all of its runs that stopped."""
    batch_progress(runs, batch)
    if not (stopped := [one for one in batch if one.state.resumable]):
        return
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.button("Carry on", type="primary", icon=":material/play_arrow:")
            st.markdown(f"**{len(stopped)} of {len(batch)} runs did not finish.**")
        with problems_shown():
            if pressed:
                for run in stopped:
                    runs.resume(run.id)
                st.rerun()
        for run in (one for one in stopped if one.error):
            label = f"{plain(name_of(runs, run))}: {message(run.error)}"
            link("results", label, ":material/error:", run=run.id)


def batch_progress(runs: Runs, batch: Sequence[Run], *, can_cancel: bool = True) -> None:
    """A bar for a batch that is going, which draws the page again whenever one of them ends."""
    if any(run.state.active for run in batch):
        fragment(_progress, run_every=1)(runs, batch, can_cancel=can_cancel)


def _progress(runs: Runs, drawn: Sequence[Run], *, can_cancel: bool) -> None:
    name = str(drawn[0].batch)
    now = [run for run in reversed(runs.latest()) if run.batch == name]
    waiting = [run for run in now if run.state.active]
    said = f"{len(waiting)} of {len(now)} runs to go"
    if waiting and (first := waiting[0]).note:
        what = f"Confirming: {first.note}" if first.confirms else first.note
        step = progress_words(runs, first) if first.state == State.QUEUED else first.step
        said += f" · {what} · {step}"
    st.progress(sum(run.progress for run in now) / max(1, len(now)), plain(said))
    if can_cancel and st.button("Cancel them", icon=":material/stop:"):
        cancel_batch(runs, name)
        st.rerun()
    if {run.id for run in waiting} != {run.id for run in drawn if run.state.active}:
        redraw_page()


def defences_tried(runs: Runs, batch: str) -> None:
    trials, origin = runs.trials(batch), defended_run(batch)
    tone = "" if any(one.run.state.active for one in trials) else TONES[outcome_of(trials)]
    widgets.cards((tone, trials[0].run.title if trials else "", *recommendation(trials)))
    trade_offs(trials)
    # The audit itself may have been deleted.
    with suppress(InputError):
        st.caption(on_left_out(runs.folder(origin).result(), trials))
        back = "Back to the audit, and its report"
        link("results", back, ":material/description:", run=origin, view="Report")


def trade_offs(trials: Sequence[Trial], original: Assessment | None = None) -> None:
    """The plot of usefulness against leakage, and its table."""
    if judged := [one for one in trials if one.judged]:
        if any(one.leakage for one in judged):
            widgets.chart(defences_chart(judged, original), "defences")
        with st.container(key="trials-of-repairs" if are_repairs(judged) else "trials"):
            widgets.figure_table(numbered_rows(judged))


def history_view(versions: list[Version]) -> None:
    rate = history_rate(versions)
    widgets.chart_pair(("leak-by-version", "score-by-version"), history_charts(versions, rate))
    widgets.figure_table(history_rows(versions, rate))
    st.caption(f"Members are found at {percent(rate)} false alarms.", help=HOW_COMPARED)


def side_by_side(runs: Runs, compared: list[Assessment], names: list[str] | None = None) -> None:
    """Several runs in a table and in plots, under these `names` or else by what differs."""
    note_screen("Compare", kind_of(compared[0].result.spec.data))
    options = list(comparison.MEASURES)
    measure = st.segmented_control(
        "Measure", options, default="AUC", required=True, **widgets.in_url("measure")
    )
    by_run = {one.result.run: one for one in compared}
    results = [one.result for one in compared]
    results = results if names else comparing.in_order(results)
    changed, labels = comparing.differences(results), comparing.run_labels(results)
    labels = names or short_names(runs, [runs.get(one.run) for one in results], labels)
    data = comparison.measured(results, labels, measure)
    if data.empty:
        st.info("These runs have too few non-members for that measure.")
        return
    assessed = [by_run[one.run] for one in results]
    widgets.figure_table(comparison.summary_rows(assessed, labels, data, measure))
    if len({frozenset(result.working) for result in results}) > 1:
        st.caption("These runs faced different attacks. Compare them on an attack that they share.")
    with st.expander("The settings that differ, and every attack's AUC", icon=":material/table:"):
        widgets.figure_table(comparing.setting_rows(results, labels))
    chart = comparison.sweep(data, None, measure)
    if len(changed) == 1 and len(set(values := next(iter(changed.values())))) == len(values):
        [key] = changed
        knob = knob_for(results[0].draft, key)
        ordered, label = bool(knob and knob.low is not None), comparing.key_label(results, key)
        by_value = comparison.measured(results, values, measure)
        chart = comparison.sweep(by_value, label, measure, ordered=ordered)
    trade_off = comparison.trade_off(data, measure, results)
    widgets.chart_pair(("sweep", "trade-off"), [chart, trade_off])
    # The attack that most runs share comes first, since one curve alone compares nothing.
    shared = data.groupby("attack")["value"].agg(["count", "mean"])
    attacks = list(shared.sort_values(["count", "mean"], ascending=False).index)
    _overlay(runs, results, labels, attacks)


def _overlay(runs: Runs, results: list[Result], labels: list[str], attacks: list[str]) -> None:
    attack = st.selectbox(
        "Overlay the ROC curves of",
        attacks,
        format_func=style.attack_title,
        width=260,
        **widgets.in_url("attack"),
    )
    series = [
        curves.Series(
            result.run,
            label,
            {"color": style.SERIES[at % len(style.SERIES)]},
            drawn_curve(runs.folder(result.run), attack),
        )
        for at, (result, label) in enumerate(zip(results, labels, strict=True))
        if attack in result.working
    ]
    banded = [one.key for one in series] if len(series) <= _MOST_BANDS else []
    widgets.chart(curves.rate_chart("tpr", series, log=True, banded=banded), "overlay")
