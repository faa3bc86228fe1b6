"""Home: what this is, examples that start with one click, and recent runs."""

from typing import Literal

import streamlit as st

from mia_engine.core.wording import duration
from mia_engine.runs.store import State
from mia_engine.ui.examples import Example, examples, working_demo_examples
from mia_engine.ui.frame import fragment, go_to, link, redraw_page
from mia_engine.ui.launch import once, open_new_run, seconds_for
from mia_engine.ui.preload import preload_charts
from mia_engine.ui.run_list import run_rows
from mia_engine.ui.visitor import in_demo, my_runs

RECENT, ACROSS = 5, 3
# An example's button, for as long as the demo is still computing some of them.
WHILE_COLD: dict[State | None, tuple[str, str]] = {
    State.FINISHED: ("Ready · open it", ":material/check_circle:"),
    State.RUNNING: ("Being computed · watch it", ":material/autorenew:"),
    State.QUEUED: ("Coming · compute it next", ":material/schedule:"),
}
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


def card(example: Example, state: State | None) -> None:
    st.html(
        f'<div class="example"><img src="{example.picture}" alt="">'
        f"<div><h3>{example.title}</h3><p>{example.text}</p></div></div>"
    )
    seconds = sum(map(seconds_for, example.specs))
    label = "Open" if in_demo() else f"Run · about {duration(seconds)}"
    label, icon = WHILE_COLD.get(state, (label, ":material/play_arrow:"))
    kind: Literal["primary", "secondary"] = "primary" if state == State.FINISHED else "secondary"
    if st.button(label, f"example-{example.number}", icon=icon, width="stretch", type=kind):
        if sweep := example.sweep:
            go_to("compare", batch=once(example.title, lambda: runs.sweep(example.spec, **sweep)))
        open_new_run(example.spec, **example.query)


def follow_examples(drawn: list[State | None]) -> None:
    if [state for _, state in working_demo_examples(runs)] != drawn:
        redraw_page()
    st.caption(
        f"The demo has just started, and has {drawn.count(State.FINISHED)} of its {len(drawn)} "
        "examples ready. The others are marked as they finish."
    )


st.header("Or try an example", anchor=False)
offered = working_demo_examples(runs) if in_demo() else [(one, None) for one in examples()]
states = [state for _, state in offered]
is_cold = any(state and state.active for state in states)
# The place stays when the line goes, so that the cards below are not drawn afresh.
with st.container():
    if is_cold:
        fragment(follow_examples, run_every=1)(states)
for at, (example, state) in enumerate(offered):
    if at % ACROSS == 0:
        places = st.columns(ACROSS)
    with places[at % ACROSS].container(
        border=True, height="stretch", vertical_alignment="distribute"
    ):
        card(example, state if is_cold else None)

st.header("Recent runs", anchor=False)
recent = runs.listed()[:RECENT]


def recent_runs() -> None:
    run_rows(runs, runs.listed()[:RECENT], manage=False)


if recent:
    fragment(recent_runs, run_every=2 if any(run.state.active for run in recent) else None)()
    link("runs", "All runs", ":material/list:")
else:
    by_command = "" if in_demo() else " here or in a terminal"
    st.caption(f"Nothing yet. Runs that you start{by_command} appear in this list.")
preload_charts()
runs.warm_up()
