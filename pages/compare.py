"""Compare: runs side by side, a sweep of one setting, defences, repairs, or a model's versions."""

import streamlit as st

from mia_engine.present.history import history_of, model_names
from mia_engine.present.naming import name_of, started
from mia_engine.runs.family import DEFENCES, MORE_SHADOWS, is_step
from mia_engine.runs.store import State
from mia_engine.ui.comparison import defences_tried, follow_batch, history_view, side_by_side
from mia_engine.ui.frame import link
from mia_engine.ui.repair.search import search_page
from mia_engine.ui.state import shows
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import in_demo, my_runs

RECENT = 10
runs = my_runs()
every, name = runs.latest(), st.query_params.get("batch", "")
batch = [run for run in reversed(every) if name and run.batch == name]
finished = {run.id: run for run in every if run.state == State.FINISHED}

if batch and runs.is_a_repair(batch[0]):
    search_page(runs, name)
    st.stop()

st.title("Compare", anchor=False)
if versions := history_of(runs, st.query_params.get("model", "")):
    st.caption(f"The versions of {plain(versions[-1].review.model_name)}")
    history_view(versions)
    st.stop()

with st.container():
    follow_batch(runs, batch)
if batch and name.startswith(DEFENCES):
    defences_tried(runs, name)
    st.stop()

if batch:
    st.caption(f"A sweep: {plain(batch[0].title)} · {started(batch[0])}")
    chosen = [run.id for run in batch if run.id in finished]
else:
    chosen = [*dict.fromkeys(st.query_params.get("runs", "").split(","))]
    chosen = [run for run in chosen if run in finished]
    listed = {run.id for run in runs.listed()}
    st.multiselect(
        "Runs",
        [run for run in finished if run in listed or run in chosen],
        chosen,
        lambda run: f"{name_of(runs, finished[run])} · {started(finished[run])} · {run[-4:]}",
        placeholder="Choose two or more finished runs",
        **shows("compared", chosen, lambda now: st.query_params.update(runs=",".join(now))),
    )

assessed = [found for run in chosen if (found := runs.review(run).assess()).result.working]
if len(assessed) > 1:
    side_by_side(runs, assessed)
elif not batch:
    sweep = "" if in_demo() else ", or sweep one under “What would fix it?”"
    st.caption(f"Or open a result and move its sliders{sweep}.")
    for model in model_names(runs):
        link("compare", f"Versions: {plain(model)}", ":material/timeline:", model=model)
    grouped = (run for run in finished.values() if run.batch and not is_step(run))
    batches = {run.batch: run for run in grouped if not str(run.batch).startswith(MORE_SHADOWS)}
    for run in list(batches.values())[:RECENT]:
        kind, icon = "Sweep", "stacked_line_chart"
        if str(run.batch).startswith(DEFENCES):
            kind, icon = ("Repairs", "build") if runs.is_a_repair(run) else ("Defences", "shield")
        label = f"{kind}: {plain(run.title)} · {started(run)}"
        link("compare", label, f":material/{icon}:", batch=str(run.batch))
