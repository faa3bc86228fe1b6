"""New audit: data, model, attacks, Launch."""

import streamlit as st

from mia_engine.attacks.attack import Need
from mia_engine.data.settings import DataSettings
from mia_engine.models.catalogue import MODELS
from mia_engine.presets import PRESETS, build_spec
from mia_engine.review.settings import DecisionSettings
from mia_engine.runs.manager import Runs
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.spec import obstacle
from mia_engine.ui import controls
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.launch import launch_bar
from mia_engine.ui.source import Source, columns_of, pick_source

AS_BEFORE = "as before"

runs = Runs()
runs.warm_up()
like = st.query_params.get("like", "")
earlier = runs.folder(like).draft() if like else {}

st.title("New audit", anchor=False)
data_box, model_box, attack_box = st.columns(3, border=True)

source, recipe = Source(), None
with data_box, problems_shown():
    st.subheader("1. Data", anchor=False)
    source = pick_source(earlier.get("data", {}), like)

with model_box:
    st.subheader("2. Model", anchor=False)
    if source.trains:
        first = earlier.get("model", {}).get("name", "random-forest")
        name = st.selectbox("Model", list(MODELS), list(MODELS).index(first), key=f"{like}.model")
        recipe = MODELS[name]
        st.caption(recipe.summary)
    else:
        st.caption("None is needed: the file already holds your model's answers.")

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

if not source.data:
    st.stop()

bar = st.container()
start, key = (PRESETS[preset].draft if preset in PRESETS else earlier), f"{like}.{preset}"
draft = {"data": dict(source.data), "study": start.get("study", {})}

with st.expander("Tune the model and the data" if recipe else "Seed", icon=":material/tune:"):
    if recipe:
        before = earlier["model"] if name == first and "model" in earlier else {}
        chosen = controls.section(recipe.settings, before, f"{like}.{name}", columns=3)
        draft["model"] = {"name": name, **chosen}
        sizes = ["subjects"] if "train" in source.data else ["records", "subjects"]
        before = earlier.get("data", {}) | start.get("data", {})
        draft["data"] |= controls.section(DataSettings, before, key, only=sizes, columns=3)
    seed = st.number_input(
        "Seed",
        0,
        2**32 - 1,
        earlier.get("seed", 0),
        width=200,
        help="The same seed gives the same scores.",
    )

with st.expander("Choose and tune the attacks", icon=":material/target:"):
    data = DataSettings.model_construct(**draft["data"])
    names = controls.attack_picker(start["attacks"], data, recipe, key)
    if not obstacle({Need.SHADOWS}, data, recipe):
        draft["shadows"] = controls.section(
            ShadowSettings, start.get("shadows", {}), f"{key}.shadows", columns=3
        )
    draft |= controls.attack_sections(names, start, key, columns_of(source.data))
    draft["decision"] = controls.section(
        DecisionSettings, start.get("decision", {}), f"{key}.decision", columns=3
    )

with bar, problems_shown():
    launch_bar(build_spec(draft | {"attacks": names, "seed": seed}))
