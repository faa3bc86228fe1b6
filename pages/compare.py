"""Compare: a sweep of one setting, accuracy against leakage, and runs overlaid."""

import streamlit as st

from mia_engine.figures import comparison, curves, style
from mia_engine.figures.trade_offs import defences_chart
from mia_engine.review.comparing import comparison_rows, differences, run_labels
from mia_engine.review.defences import recommendation, trial_rows
from mia_engine.review.tables import working
from mia_engine.runs.manager import DEFENCES
from mia_engine.runs.store import Run, State
from mia_engine.ui import widgets
from mia_engine.ui.frame import link
from mia_engine.ui.run_list import started
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import my_runs

runs = my_runs()
st.title("Compare", anchor=False)
every, name = runs.latest(), st.query_params.get("batch", "")
batch = [run for run in reversed(every) if name and run.batch == name]
finished = {run.id: run for run in every if run.state == State.FINISHED}


def described(run: Run) -> str:
    return " · ".join(filter(None, (run.title, run.note, run.id[-8:])))


@st.fragment(run_every=1)
def follow(waiting: int) -> None:
    now = [run for run in reversed(runs.latest()) if run.batch == name]
    if (len(now), sum(run.state.active for run in now)) != (len(batch), waiting):
        st.rerun()
    st.progress(sum(run.progress for run in now) / len(now), f"{waiting} of {len(now)} runs to go")
    if st.button("Cancel them", icon=":material/stop:"):
        for run in reversed(now):
            runs.cancel(run.id)
        st.rerun()


with st.container():
    if waiting := sum(run.state.active for run in batch):
        follow(waiting)
    for run in batch:
        if run.state.resumable:
            link(
                "results",
                f"{run.id}: {run.state}. {plain(run.error or '')}",
                ":material/error:",
                run=run.id,
            )

if batch and name.startswith(DEFENCES):
    trials = runs.trials(name)
    widgets.card("", batch[0].title, *recommendation(trials))
    if rows := trial_rows(trials):
        judged = [one for one in trials if one.judged]
        if any(one.leakage for one in judged):
            widgets.chart(defences_chart(judged), "defences")
        widgets.figure_table([{"": str(number)} | row for number, row in enumerate(rows, 1)])
    origin = "-".join(name.split("-")[1:3])
    link(
        "results",
        "Back to the audit, and its report",
        ":material/description:",
        run=origin,
        view="Report",
    )
    st.stop()

if batch:
    st.caption(f"A sweep: {plain(batch[0].title)} · {started(batch[0])}")
    chosen = [run.id for run in batch if run.id in finished]
else:
    chosen = st.multiselect(
        "Runs",
        list(finished),
        [run for run in st.query_params.get("runs", "").split(",") if run in finished],
        lambda run: described(finished[run]),
        placeholder="Choose two or more finished runs",
        key="compared",
    )
    st.query_params["runs"] = ",".join(chosen)

results = [result for run in chosen if working(result := runs.folder(run).result())]
if len(results) < 2:
    if not batch:
        st.caption("Or open a result, and sweep one of its settings under Studies.")
        for run in list({run.batch: run for run in finished.values() if run.batch}.values())[:10]:
            defences = str(run.batch).startswith(DEFENCES)
            link(
                "compare",
                f"{'Defences' if defences else 'Sweep'}: {plain(run.title)} · {started(run)}",
                ":material/shield:" if defences else ":material/stacked_line_chart:",
                batch=str(run.batch),
            )
    st.stop()

measure = st.segmented_control(
    "Measure",
    list(comparison.MEASURES),
    default="AUC",
    required=True,
    key="measure",
    bind="query-params",
)
changed, labels = differences(results), run_labels(results)
data = comparison.measured(results, labels, measure)
if data.empty:
    st.info("These runs have too few non-members for that measure.")
    st.stop()

widgets.figure_table(comparison.summary_rows(results, labels, measure))
if len({frozenset(working(result)) for result in results}) > 1:
    st.caption("These runs faced different attacks. Compare them on an attack that they share.")
with st.expander("The settings that differ, and every attack's AUC", icon=":material/table:"):
    widgets.figure_table(comparison_rows(results))

left, right = st.columns(2, gap="large")
with left:
    if len(changed) == 1:
        [(key, values)] = changed.items()
        widgets.chart(
            comparison.sweep(comparison.measured(results, values, measure), key, measure), "sweep"
        )
    else:
        widgets.chart(comparison.sweep(data, None, measure), "sweep")
with right:
    widgets.chart(comparison.trade_off(data, measure), "trade-off")

# The attack that most runs share comes first, since one curve alone compares nothing.
shared = data.groupby("attack")["value"].agg(["count", "mean"])
names = list(shared.sort_values(["count", "mean"], ascending=False).index)
attack = st.selectbox("Overlay the ROC curves of", names, format_func=style.attack_title, width=260)
series = [
    curves.Series(
        result["run"],
        label,
        {"color": style.SERIES[at % len(style.SERIES)]},
        runs.folder(result["run"]).curves(attack),
    )
    for at, (result, label) in enumerate(zip(results, labels, strict=True))
    if attack in working(result)
]
widgets.chart(
    curves.rate_chart("tpr", series, log=True, banded=chosen if len(series) < 4 else ()), "overlay"
)
