"""Results: the verdict first, then the evidence."""

from functools import partial

import streamlit as st

from mia_engine.present.on_screen.controls import kind_of
from mia_engine.present.protected import own_names
from mia_engine.runs.family import is_step
from mia_engine.ui.frame import link
from mia_engine.ui.results import overview
from mia_engine.ui.results.header import header
from mia_engine.ui.results.open_run import OpenRun
from mia_engine.ui.results.sliders import successor
from mia_engine.ui.results.tabs import tabs
from mia_engine.ui.text import note_screen
from mia_engine.ui.visitor import my_runs

runs = my_runs()
if "run" not in st.query_params:
    if not (latest := runs.listed()):
        st.title("Results", anchor=False)
        st.info("There are no runs yet.")
        link("home", "Try an example", ":material/play_arrow:")
        st.stop()
    st.query_params["run"] = latest[0].id

opened = OpenRun.of(runs, successor(runs, st.query_params["run"]))
note_screen("Results", kind_of(opened.spec.data), partial(own_names, opened.folder, opened.stored))
header(opened)
if opened.stored.working or is_step(opened.run):
    tabs(opened)
elif opened.result.target:
    overview.facts(opened.result)
runs.warm_up()
