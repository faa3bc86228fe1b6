"""New audit: what to audit, its data, attacks, Launch. The user's changes are kept in the URL."""

from dataclasses import replace

import streamlit as st

from mia_engine.attacks.stacked import STACKED
from mia_engine.data.settings import DataSettings
from mia_engine.spec.drafts import Draft, merged
from mia_engine.spec.presets import PRESETS, build_spec, model_defaults, with_the_file_read
from mia_engine.spec.spec import is_of_a_table
from mia_engine.ui.controls import PICKED
from mia_engine.ui.frame import problems_shown
from mia_engine.ui.launch import launch_bar
from mia_engine.ui.setup import source as sources
from mia_engine.ui.setup import synthetic, tuning
from mia_engine.ui.setup.asking import pick_asking
from mia_engine.ui.setup.kinds import SPOKEN_OF, pick_kind, pick_subject
from mia_engine.ui.setup.uploads import tables_kept
from mia_engine.ui.state import Form
from mia_engine.ui.text import note_screen
from mia_engine.ui.visitor import my_runs

AS_BEFORE = "as-before"
# What an earlier run hands on even to another preset.
KEPT = ("model", "data", "seed", "groups", "canaries", "defence", "tolerance", "target")
runs = my_runs()
runs.warm_up()
form = Form.in_url("audit")
like = form.value("like", "")
earlier = runs.folder(like).draft() if like else {}
if like:
    review, found = runs.review(like).read(), runs.folder(like).result()
    # A run of Quick or Thorough from an earlier release gains what those presets have now.
    if found.target and found.file is None and STACKED.name in found.spec.optional_attacks:
        earlier = with_the_file_read(earlier)
    earlier |= review.model_dump(mode="json", include={"tolerance", "groups"})

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.title("New audit", anchor=False, width="content")
    source = sources.Source(pick_subject(form, earlier))
note_screen("New audit", SPOKEN_OF.get(source.kind, "model"))
if source.of_a_table != is_of_a_table(earlier):
    like, earlier = "", {}
first_box, second_box, attack_box = st.columns(3, border=True)
recipe, asking = None, {}
if source.of_a_table:
    guide, bar = st.container(), st.container()
    with first_box, problems_shown():
        st.subheader("1. Synthetic table", anchor=False)
        source = synthetic.pick_table(form, pick_kind(form, source.kind), earlier, like)
    with second_box, problems_shown():
        st.subheader("2. Real rows", anchor=False)
        source = replace(source, data=synthetic.pick_real_rows(form, source, earlier, like, guide))
else:
    bar, guide = st.container(), st.container()
    with first_box, problems_shown():
        st.subheader("1. Data", anchor=False)
        source = sources.Source(pick_kind(form, source.kind))
        source = sources.pick_source(form, source.kind, earlier, like, guide)
    with second_box, problems_shown():
        st.subheader("2. Model", anchor=False)
        if source.kind == "model":
            source = sources.pick_own_model(source, earlier, like)
        if source.kind == "texts":
            source = sources.pick_language_model(source, earlier, like)
        if source.kind == "predictions":
            st.caption("None is needed: the file already holds your model's answers.")
        else:
            recipe = tuning.pick_recipe(form, source, earlier)
        asking = pick_asking(form, source, earlier)
generates = bool(recipe and recipe.generates) or source.data.get("task") == "generation"
task = "synthesis" if source.of_a_table else "generation" if generates else "auto"
drafts = {
    name: one.draft_for(DataSettings.model_construct(task=task)) for name, one in PRESETS.items()
}
with attack_box:
    titles = {AS_BEFORE: "As in the earlier run"} if like else {}
    titles |= {name: PRESETS[name].title for name in drafts if drafts[name]}
    st.subheader("3. Attacks", anchor=False)
    preset = form.choice("Preset", "preset", list(titles), "", PICKED, format_func=titles.get)
    st.caption(tuning.preset_summary(preset, source))

if not source.ready:
    files = "the model and its data" if source.finished else "your file"
    files = "the tables" if source.of_a_table else files
    bar.caption(f"Launch appears here once you have added {files} and checked the columns.")
    st.stop()

start = earlier
if preset in PRESETS:
    kept: Draft = {name: earlier[name] for name in KEPT if name in earlier}
    start = merged(drafts[preset] or {}, model_defaults(preset, recipe) if recipe else {}, kept)
    start["optional_attacks"] = start["attacks"]

with st.expander(
    "Tune the model and the data" if recipe else "Tune the data", icon=":material/tune:"
):
    draft = tuning.model_and_data(form, source, recipe, start)
draft["target"] |= asking
choices = st.expander("Choose and tune the attacks", icon=":material/target:")
policy = st.expander(
    "Your tolerance" if source.of_a_table else "Defences, studies and your tolerance",
    icon=":material/balance:",
)
with bar, problems_shown():
    with choices:
        draft |= tuning.attacks(form, draft, start)
    with policy:
        draft |= tuning.policy(form, draft, start)
    with tables_kept():
        spec = build_spec(draft)
    launch_bar(spec, like)
