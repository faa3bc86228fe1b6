"""Home: what this is, examples that start with one click, and recent runs."""

import streamlit as st

from mia_engine.presets import build_spec
from mia_engine.review.wording import duration
from mia_engine.runs.manager import Runs
from mia_engine.ui.frame import asset, go_to, link
from mia_engine.ui.launch import seconds_for
from mia_engine.ui.run_list import run_row

RECENT = 5

runs = Runs()
st.title("Does your model give away who it learned from?", anchor=False)
st.html(
    '<p class="lead">A model often answers differently on the records that it was trained on, '
    "which can reveal that a person was in its data. This dashboard attacks a model as an "
    "adversary would, and tells you in plain words how many people could be picked out. "
    "Everything runs on this machine.</p>"
)
if st.button("Start a new audit", type="primary", icon=":material/add_circle:"):
    go_to("audit")

st.header("Or try an example", anchor=False)
examples = asset("examples.toml")["example"]
for at, example in enumerate(examples):
    if at % 4 == 0:
        places = st.columns(4)
    spec = build_spec(example["spec"])
    with places[at % 4].container(border=True, height="stretch", vertical_alignment="distribute"):
        st.markdown(f"**{example['title']}**\n\n{example['text']}")
        label = f"Run · about {duration(seconds_for(spec))}"
        if st.button(label, f"example-{at}", icon=":material/play_arrow:", width="stretch"):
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
