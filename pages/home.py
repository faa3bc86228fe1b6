"""Home: what this is, examples that start with one click, and recent runs."""

import streamlit as st

from mia_engine.presets import build_spec
from mia_engine.review.wording import duration
from mia_engine.ui.frame import asset, go_to, link
from mia_engine.ui.launch import seconds_for, with_setting
from mia_engine.ui.run_list import run_row
from mia_engine.ui.visitor import in_demo, my_runs

RECENT = 5

runs = my_runs()
st.title("Does your model give away who it learned from?", anchor=False)
st.html(
    '<p class="lead">A model often answers differently on the records that it was trained on, '
    "which can reveal that a person was in its data. This dashboard attacks a model as an "
    "adversary would, and tells you in plain words how many people could be picked out. "
    "Everything runs on this machine.</p>"
)
with st.container(horizontal=True):
    if st.button("Start a new audit", type="primary", icon=":material/add_circle:"):
        go_to("audit")
    if not in_demo() and st.button("Audit my model's predictions", icon=":material/upload:"):
        go_to("audit", source="predictions")
    if st.button("Learn why models leak", icon=":material/school:"):
        go_to("learn")

st.header("Or try an example", anchor=False)
examples = [one for one in asset("examples.toml")["example"] if not (in_demo() and "sweep" in one)]
for at, example in enumerate(examples):
    if at % 4 == 0:
        places = st.columns(4)
    spec = build_spec(example["spec"])
    with places[at % 4].container(border=True, height="stretch", vertical_alignment="distribute"):
        st.markdown(f"**{example['title']}**\n\n{example['text']}")
        sweep = example.get("sweep")
        each = (
            [with_setting(spec, sweep["key"], value) for value in sweep["values"]]
            if sweep
            else [spec]
        )
        label = f"Run · about {duration(sum(map(seconds_for, each)))}"
        if st.button(label, f"example-{at}", icon=":material/play_arrow:", width="stretch"):
            if sweep:
                go_to("compare", batch=runs.sweep(spec, **sweep))
            go_to("results", run=runs.launch(spec))

st.header("Recent runs", anchor=False)
recent = runs.latest(RECENT)


@st.fragment(run_every=2 if any(run.state.active for run in recent) else None)
def recent_runs() -> None:
    for run in runs.latest(RECENT):
        run_row(runs, run, manage=False)


if recent:
    recent_runs()
    link("runs", "All runs", ":material/list:")
else:
    st.caption("Nothing yet. Runs that you start here or with `mia audit` appear in this list.")
runs.warm_up()
