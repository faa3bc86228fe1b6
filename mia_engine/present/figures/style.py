"""What every figure shares. The colours, Okabe and Ito's and Tol's, suit colour-blind readers."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

from mia_engine.attacks.catalogue import ATTACKS

GREY = "#8a8fa3"
MEMBER, NON_MEMBER = "#E69F00", "#3b8fd1"
ACCENT = "#6d6af0"
SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#999933", "#AA4499")
_STEPS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)

Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    """A figure, one line on how to read it, and its data."""

    title: str
    figure: go.Figure
    how_to_read: str
    data: pd.DataFrame

    @cached_property
    def as_json(self) -> str:
        """The figure for a page, less its template, since the page gives it its own colours."""
        drawn = self.figure.to_dict()
        drawn["layout"].pop("template", None)
        return str(to_json_plotly(drawn))


def colour(attack: str) -> str:
    return ATTACKS[attack].colour if attack in ATTACKS else GREY


def line(attack: str) -> dict[str, Any]:
    dash = ATTACKS[attack].dash if attack in ATTACKS else "solid"
    return {"color": colour(attack), "dash": dash, "width": 2.4}


def attack_title(attack: str) -> str:
    return ATTACKS[attack].title if attack in ATTACKS else attack


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def text(users: object) -> str:
    """Escape users' text for Plotly, which reads it as HTML."""
    return html.escape(str(users), quote=False).replace("%{", "%&#123;")


def figure(traces: list[Trace], *, height: int = 400, **layout: Any) -> go.Figure:
    base = {
        "height": height,
        "margin": {"l": 8, "r": 30, "t": 8, "b": 8},
        # Plotly's toolbar stands in the right margin, where it covers nothing.
        "modebar": {"orientation": "v", "bgcolor": "rgba(0,0,0,0)"},
        "legend": {
            "orientation": "h",
            "yanchor": "bottom",
            "y": 1.02,
            "x": 0,
            "font": {"size": 13},
        },
        "hoverlabel": {"namelength": -1},
    }
    return go.Figure(traces, base | layout)


def axis(title: str, **more: Any) -> dict[str, Any]:
    return {"title": {"text": title}, "automargin": True, "zeroline": False, **more}


def share_axis(title: str, low: float, high: float) -> dict[str, Any]:
    """An axis of percentages around these ends. No tick repeats another, or passes 100%."""
    low, high = (0.0, 1.0) if np.isnan([low, high]).any() else (low, high)
    room = max(0.06 * (high - low), 0.004)
    step = next(one for one in _STEPS if (high - low + 2 * room) / one <= 6)
    ticks = [
        at * step for at in range(round(1 / step) + 1) if low - room <= at * step <= high + room
    ]
    labels = [f"{100 * tick:.6g}%" for tick in ticks]
    ends = [low - room, high + room]
    return axis(title, range=ends, tickvals=ticks, ticktext=labels, hoverformat=".1%")


def rate_axis(title: str, lowest: float | None) -> dict[str, Any]:
    """An axis of percentages: logarithmic from `lowest`, or else linear."""
    if lowest is None:
        return axis(title, range=[0, 1.01], tickformat=".0%", showgrid=True)
    ticks = 10.0 ** np.arange(np.ceil(np.log10(lowest)), 1)
    return axis(
        title,
        type="log",
        range=[np.log10(lowest), 0.03],
        tickvals=ticks,
        ticktext=[f"{100 * tick:.6f}".rstrip("0").rstrip(".") + "%" for tick in ticks],
        showgrid=True,
    )


def band(x: Any, low: Any, high: Any, hex_colour: str, **more: Any) -> Trace:
    return {
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([high, low[::-1]]),
        "fill": "toself",
        "fillcolor": faded(hex_colour, 0.17),
        "mode": "none",
        "hoverinfo": "skip",
        "showlegend": False,
        **more,
    }


def guide(x: Any, y: Any, name: str = "Guessing") -> Trace:
    look = {"color": GREY, "dash": "dash", "width": 1.3}
    return {"x": x, "y": y, "mode": "lines", "name": name, "line": look, "hoverinfo": "skip"}


def dots(x: Any, y: Any, name: str, colour: Any, size: int = 8, **more: Any) -> Trace:
    look = {"color": colour, "size": size} | more.pop("marker", {})
    return {"x": x, "y": y, "name": name, "mode": "markers", "marker": look, **more}


def curve(x: Any, y: Any, name: str, colour: str, dash: str = "solid", **more: Any) -> Trace:
    look = {"color": colour, "width": 2.6, "dash": dash}
    return {"x": x, "y": y, "name": name, "mode": "lines", "line": look, **more}


def bars(x: Any, y: Any, name: str, colour: str, **more: Any) -> Trace:
    return {"type": "bar", "x": x, "y": y, "name": name, "marker": {"color": colour}, **more}


def upright(x: float, colour: str = ACCENT, **look: Any) -> dict[str, Any]:
    """A vertical line across a figure."""
    ends = {"yref": "paper", "x0": x, "x1": x, "y0": 0, "y1": 1}
    return {"type": "line", "line": {"color": colour, "width": 2, **look}, **ends}


def shade(left: float, right: float, fill: str, **more: Any) -> dict[str, Any]:
    """A shaded stretch of the x axis, behind the traces."""
    look = {"type": "rect", "fillcolor": fill, "line": {"width": 0}, "layer": "below"}
    return upright(left) | {"x1": right, **look, **more}


def notice(words: str) -> dict[str, Any]:
    """A label in a figure's lower right corner, which says that it is not yet complete."""
    place = {"xref": "paper", "yref": "paper", "x": 1, "y": 0.16, "xanchor": "right"}
    look = {"font": {"color": "white"}, "bgcolor": "#5b57e0", "borderpad": 4}
    return {"text": words, "showarrow": False, **place, **look}


def error_bars(
    values: Any, intervals: Any, hex_colour: str, opacity: float = 0.55
) -> dict[str, Any]:
    low, high = np.reshape(np.asarray(intervals, dtype=float), (-1, 2)).T
    values = np.asarray(values, dtype=float)
    return {
        "type": "data",
        "array": high - values,
        "arrayminus": values - low,
        "color": faded(hex_colour, opacity),
        "thickness": 1.4,
        "width": 0,
    }
