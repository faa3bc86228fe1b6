"""A Plotly figure on the page, which is redrawn in place when it changes.

`st.plotly_chart` takes its identity from the figure's contents. So each new figure would replace
the element, which blinks, and costs the browser a whole new plot.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import streamlit as st

from mia_engine.ui.frame import asset
from mia_engine.ui.preload import LIBRARY

if TYPE_CHECKING:
    from mia_engine.present.figures.style import Chart

# It is given the custom data of the point that was clicked.
OnClick = Callable[[list[Any]], None]
SMALL_HEIGHT = 280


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
        "library": LIBRARY,
    }
    _component()(key=key, data=data, height=height, on_point_change=clicked)


@cache
def _component() -> Callable[..., Any]:
    return st.components.v2.component("plot", js=asset("plot.js"), isolate_styles=False)
