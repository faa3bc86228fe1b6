"""A Plotly figure on the page, which is redrawn in place when it changes.

`st.plotly_chart` takes its identity from the figure's contents. So each new figure would replace
the element, which blinks, and costs the browser a whole new plot.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

from mia_engine.ui.frame import asset

if TYPE_CHECKING:
    from mia_engine.present.figures.style import Chart

# It is given the custom data of the point that was clicked.
OnClick = Callable[[list[Any]], None]
SMALL_HEIGHT = 280
# The version in its name lets a browser keep it for good.
_LIBRARY = f"plotly-{version('plotly')}.js"


def plot(chart: Chart, key: str, *, small: bool, on_click: OnClick | None) -> None:
    """Draw a chart's figure. A `small` one has smaller letters, and no legend of its own."""

    def clicked() -> None:
        if on_click and (point := st.session_state[key].get("point")):
            on_click(point)

    height = SMALL_HEIGHT if small else chart.figure.layout.height
    data = {
        "figure": chart.as_json,
        "title": chart.title,
        "height": height,
        "small": small,
        "clickable": bool(on_click),
        "library": _LIBRARY,
    }
    _component()(key=key, data=data, height=height, on_point_change=clicked)


def preload_plots(after_seconds: float) -> None:
    """Have the browser load Plotly now, so that the first plot need not wait for it."""
    script = asset("preload.js").replace("LIBRARY", _LIBRARY)
    script = script.replace("DELAY", str(round(1000 * after_seconds)))
    with st.container(key="unseen-preload"):
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def library_route() -> Route:
    """Where the browser gets the script that comes with the Plotly package, under any base path."""

    def library(_: Request) -> FileResponse:
        # Like Streamlit's own scripts it is not compressed, which would hold up every other page.
        headers = {"Cache-Control": "max-age=31536000, immutable", "Content-Encoding": "identity"}
        path = files("plotly") / "package_data" / "plotly.min.js"
        return FileResponse(str(path), headers=headers, media_type="text/javascript")

    return Route(f"/{{base:path}}{_LIBRARY}", library)


@cache
def _component() -> Callable[..., Any]:
    return st.components.v2.component("plot", js=asset("plot.js"), isolate_styles=False)
