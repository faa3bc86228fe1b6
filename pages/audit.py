"""New audit: data, model, attacks, Launch."""

import streamlit as st

from mia_engine.drafts import Draft, merged
from mia_engine.presets import PRESETS, build_spec, model_defaults
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.launch import launch_bar
from mia_engine.ui.setup import source as sources
from mia_engine.ui.setup import tuning
from mia_engine.ui.visitor import my_runs

AS_BEFORE = "as before"

runs = my_runs()
runs.warm_up()
like = st.query_params.get("like", "")
earlier = runs.folder(like).draft() if like else {}

st.title("New audit", anchor=False)
data_box, model_box, attack_box = st.columns(3, border=True)
bar, guide = st.container(), st.container()

with data_box:
    st.subheader("1. Data", anchor=False)
    source = sources.Source(sources.pick_kind(earlier, like))
    with problems_shown():
        source = sources.pick_source(source.kind, earlier, like, guide)

recipe = None
with model_box, problems_shown():
    st.subheader("2. Model", anchor=False)
    if source.kind == "model":
        source = sources.pick_own_model(source, earlier, like)
    if source.kind == "predictions":
        st.caption("None is needed: the file already holds your model's answers.")
    else:
        recipe = tuning.pick_recipe(source, earlier, like)

with attack_box:
    st.subheader("3. Attacks", anchor=False)
    preset = st.selectbox(
        "Preset",
        [AS_BEFORE] * bool(like) + list(PRESETS),
        format_func=lambda name: (
            PRESETS[name].title if name in PRESETS else "As in the earlier run"
        ),
        key=f"{like}.preset",
    )
    st.caption(PRESETS[preset].summary if preset in PRESETS else "Its attacks and their settings.")

if not source.ready:
    files = "the model and its data" if source.kind == "model" else "your file"
    bar.caption(f"The button to launch appears here once you have added {files}.")
    st.stop()

start, key = earlier, f"{like}.{preset}"
if preset in PRESETS:
    kept: Draft = {name: earlier[name] for name in ("model", "data", "seed") if name in earlier}
    start = merged(PRESETS[preset].draft, model_defaults(preset, recipe) if recipe else {}, kept)

with st.expander(
    "Tune the model and the data" if recipe else "Tune the data", icon=":material/tune:"
):
    draft = {name: start.get(name, {}) for name in ("study", "defence", "tolerance")}
    draft |= tuning.model_and_data(source, recipe, start, key)
choices = st.expander("Choose and tune the attacks", icon=":material/target:")
with bar, problems_shown():
    with choices:
        draft |= tuning.attacks(draft, start, key)
    launch_bar(build_spec(draft))
