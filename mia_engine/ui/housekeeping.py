"""Importing a run, and looking after the cache."""

import streamlit as st

from mia_engine.runs.manager import Runs
from mia_engine.ui.frame import go_to, problems_shown


def housekeeping(runs: Runs) -> None:
    with st.container(horizontal=True):
        with st.popover("Import a run", icon=":material/upload:"), problems_shown():
            if archive := st.file_uploader("An exported run", ["mia"]):
                from mia_engine.runs.archive import import_run

                go_to("results", run=import_run(archive))
        cache = st.popover("Cache", icon=":material/database:", key="cache", on_change="rerun")
    if cache.open:
        with cache, problems_shown():
            size = st.empty()
            if st.button(
                "Clear it", help="Results are kept. Models are trained again when needed."
            ):
                runs.clear_cache()
            size.markdown(f"Trained models take **{runs.cache_size() / 1e6:,.0f} MB**.")
