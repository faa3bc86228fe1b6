"""Home: what this is, examples that start with one click, and recent runs."""

import streamlit as st

from mia_engine.core.wording import duration
from mia_engine.ui.examples import Example, examples, working_demo_examples
from mia_engine.ui.frame import fragment, go_to, link
from mia_engine.ui.launch import once, open_new_run, seconds_for
from mia_engine.ui.plot import preload_plots
from mia_engine.ui.run_list import run_row
from mia_engine.ui.visitor import in_demo, my_runs

RECENT, ACROSS = 5, 3
runs = my_runs()

st.title("Does your model give away who it learned from?", anchor=False)
where = (
    "This public demo runs on its own server, with public data only."
    if in_demo()
    else "Your data stays on the machine that runs this dashboard."
)
st.html(
    '<p class="lead">A model often answers differently on the records that it was trained on, '
    "which can reveal that a person was in its data. This dashboard attacks a model as an "
    f"adversary would, and tells you in plain words how many people could be picked out. It "
    "does the same for a synthetic table. "
    f"{where}</p>"
)
with st.container(horizontal=True):
    if st.button("Start a new audit", type="primary", icon=":material/add_circle:"):
        go_to("audit")
    if not in_demo() and st.button("Audit my model's predictions", icon=":material/upload:"):
        go_to("audit", source="predictions")
    if st.button("Audit a synthetic table", icon=":material/table:"):
        go_to("audit", source="generated" if in_demo() else "synthetic")
    if st.button("Learn why models leak", icon=":material/school:"):
        go_to("learn")


def card(example: Example) -> None:
    st.html(
        f'<div class="example"><img src="{example.picture}" alt="">'
        f"<div><h3>{example.title}</h3><p>{example.text}</p></div></div>"
    )
    seconds = sum(map(seconds_for, example.specs))
    label = "Open" if in_demo() else f"Run · about {duration(seconds)}"
    if st.button(label, f"example-{example.number}", icon=":material/play_arrow:", width="stretch"):
        if sweep := example.sweep:
            go_to("compare", batch=once(example.title, lambda: runs.sweep(example.spec, **sweep)))
        open_new_run(example.spec, view=example.view)


st.header("Or try an example", anchor=False)
for at, example in enumerate(working_demo_examples(runs) if in_demo() else examples()):
    if at % ACROSS == 0:
        places = st.columns(ACROSS)
    with places[at % ACROSS].container(
        border=True, height="stretch", vertical_alignment="distribute"
    ):
        card(example)

st.header("Recent runs", anchor=False)
recent = runs.listed()[:RECENT]


def recent_runs() -> None:
    for run in runs.listed()[:RECENT]:
        run_row(runs, run, manage=False)


if recent:
    fragment(recent_runs, run_every=2 if any(run.state.active for run in recent) else None)()
    link("runs", "All runs", ":material/list:")
else:
    by_command = "" if in_demo() else " here or in a terminal"
    st.caption(f"Nothing yet. Runs that you start{by_command} appear in this list.")
preload_plots(after_seconds=3)
runs.warm_up()
