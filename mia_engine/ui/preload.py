"""Getting ready to draw a result, while a visitor reads a page that has no chart."""

from functools import cache
from pathlib import Path

import streamlit as st

from mia_engine.ui.frame import asset


def preload_charts() -> None:
    if name := plotly_file():
        with st.container(key="unseen-preload"):
            script = asset("preload.js").replace("FILE", name)
            st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


@cache
def plotly_file() -> str:
    """The name of Streamlit's script for Plotly's charts; or nothing, if it has moved."""
    found = Path(st.__file__).parent.glob("static/static/js/PlotlyChart.*.js")
    return next((path.name for path in found), "")
