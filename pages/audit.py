"""New audit: what to audit, its data, attacks, Launch. The user's changes are kept in the URL."""

from dataclasses import replace

import streamlit as st

from mia_engine.attacks.stacked import STACKED
from mia_engine.spec.presets import build_spec, with_the_file_read
from mia_engine.spec.spec import is_of_a_table
from mia_engine.ui.controls import PICKED
from mia_engine.ui.frame import asset
from mia_engine.ui.setup import attacking, own_model, synthetic, tuning
from mia_engine.ui.setup.asking import pick_asking
from mia_engine.ui.setup.changes import note_model
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.kinds import SPOKEN_OF, pick_kind, pick_subject
from mia_engine.ui.setup.launch_bar import launch_bar
from mia_engine.ui.setup.preset import pick_preset
from mia_engine.ui.setup.problems import ControlError, explained, unfolding
from mia_engine.ui.setup.source import Source, pick_source
from mia_engine.ui.setup.tables import tables_kept
from mia_engine.ui.text import note_screen
from mia_engine.ui.visitor import my_runs

runs = my_runs()
runs.warm_up()
form = AuditForm.in_url("audit")
release = "unstated"
if like := form.value("like", ""):
    form.earlier.update(runs.folder(like).draft())
    review, found = runs.review(like).read(), runs.folder(like).result()
    # A run of Quick or Thorough from an earlier release gains what those presets have now.
    if found.target and found.file is None and STACKED.name in found.spec.optional_attacks:
        form.earlier.update(with_the_file_read(form.earlier))
    form.earlier.update(review.model_dump(mode="json", include={"tolerance", "groups"}))
    release = review.release

st.html(f"<style>{asset('new-audit.css')}</style>")
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.title("New audit", anchor=False, width="content")
    source = Source(pick_subject(form, form.earlier))
note_screen("New audit", SPOKEN_OF.get(source.kind, "model"))
if source.of_a_table != is_of_a_table(form.earlier):
    like, release = "", "unstated"
    form.earlier.clear()
first_box, second_box, attack_box = st.container(key="setup").columns(3, border=True)
recipe, asking = None, {}
if source.of_a_table:
    guide, bar = st.container(), st.container(key="bar")
    with first_box, explained(form):
        st.subheader("1. Synthetic table", anchor=False)
        source = synthetic.pick_table(form, pick_kind(form, source.kind))
    with second_box, explained(form):
        st.subheader("2. Real rows", anchor=False)
        source = replace(source, data=synthetic.pick_real_rows(form, source, guide))
else:
    bar, guide = st.container(key="bar"), st.container()
    with first_box, explained(form):
        st.subheader("1. Data", anchor=False)
        source = Source(pick_kind(form, source.kind))
        source = pick_source(form, source.kind, guide)
    with second_box, explained(form):
        st.subheader("2. Model", anchor=False)
        if source.kind == "model":
            source = own_model.pick_own_model(form, source)
        elif source.kind == "texts" and own_model.ask_if_tuned(form):
            source = replace(source, own_language_model=True)
            source = own_model.pick_language_model(form, source)
        else:
            note_model(form, "")
        recipe = tuning.pick_recipe(form, source)
        asking = pick_asking(form, source)
with attack_box:
    st.subheader("3. Attacks", anchor=False)
    start = pick_preset(form, source, recipe)

if form.lost or not source.ready:
    files = "the model and its data" if source.finished else "your file"
    files = "the tables" if source.of_a_table else files
    bar.caption(f"Launch appears here once you have added {files} and checked the columns.")
    st.stop()

title = "Tune the model and the data" if recipe else "Tune the data"
with unfolding(form, title, ":material/tune:"):
    draft = tuning.model_and_data(form, source, recipe, start)
draft["target"] |= asking
with unfolding(form, "Choose and tune the attacks", ":material/target:"):
    draft |= attacking.attacks(form, source, draft, start)
title = "Your tolerance" if source.of_a_table else "Defences, studies and your tolerance"
with unfolding(form, title, ":material/balance:"):
    if not source.of_a_table:
        release = attacking.pick_release(form, release)
    draft |= attacking.policy(form, source, draft, start, release)
with bar, explained(form, stops_launch=True):
    if not draft["attacks"]:
        raise ControlError(PICKED, "Tick at least one attack.")
    with tables_kept():
        spec = build_spec(draft)
    launch_bar(form, spec, like, release)
