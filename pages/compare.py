"""Compare: two versions, any few runs, a sweep, defences, repairs, or a model's history."""

import streamlit as st

from mia_engine.present.history import history_of
from mia_engine.present.naming import started
from mia_engine.runs.family import DEFENCES
from mia_engine.runs.store import State
from mia_engine.ui.compare.picking import other_comparisons, pick_runs
from mia_engine.ui.compare.worse import is_it_worse
from mia_engine.ui.comparison import (
    compare_others_button,
    defences_tried,
    follow_batch,
    history_view,
    side_by_side,
)
from mia_engine.ui.frame import link
from mia_engine.ui.repair.search import search_page
from mia_engine.ui.text import plain
from mia_engine.ui.visitor import my_runs


def heading(title: str, *, has_a_way_back: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        if has_a_way_back:
            compare_others_button()


runs = my_runs()
every, name = runs.latest(), st.query_params.get("batch", "")
batch = [run for run in reversed(every) if name and run.batch == name]

if batch and runs.is_a_repair(batch[0]):
    search_page(runs, name)
    st.stop()

if versions := history_of(runs, st.query_params.get("model", "")):
    heading(f"Versions of {plain(versions[-1].review.model_name)}", has_a_way_back=True)
    if len(versions) > 1:
        old, new = versions[-2:]
        question = f"Is {new.phrase} worse than {old.phrase}?"
        is_it_worse(runs, old.result.run, new.result.run, question)
    history_view(versions)
    st.stop()

heading("Compare", has_a_way_back=bool(batch or st.query_params.get("runs")))
with st.container():
    follow_batch(runs, batch)
if batch and name.startswith(DEFENCES):
    defences_tried(runs, name)
    st.stop()

if batch:
    st.caption(f"A sweep: {plain(batch[0].title)} · {started(batch[0])}")
    chosen = [run.id for run in batch if run.state == State.FINISHED]
else:
    with st.container():
        chosen = pick_runs(runs, every)
is_a_pair = len(chosen) == 2 and not batch
if is_a_pair:
    is_it_worse(runs, chosen[0], chosen[1])

assessed = [found for run in chosen if (found := runs.review(run).assess()).result.working]
if len(assessed) > 1:
    side_by_side(runs, assessed, ["Old version", "New version"] if is_a_pair else None)
elif not (batch or is_a_pair):
    st.markdown("**Is the new version worse?** Audit both in the same way, then choose them above.")
    if sum(run.state == State.FINISHED for run in every) < 2:
        link("audit", "New audit", ":material/add_circle:")
    other_comparisons(runs, every)
