"""What every figure shares. The colours, Okabe and Ito's and Tol's, suit colour-blind readers."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mia_engine.attacks.catalogue import ATTACKS

GREY = "#8a8fa3"
MEMBER, NON_MEMBER = "#E69F00", "#3b8fd1"
ACCENT = "#6d6af0"
SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#999933", "#AA4499")

# Attacks that are near in colour differ in their dashes.
_LINES = {
    "loss": ("#E69F00", "solid"),
    "zero-one": ("#c9a227", "dot"),
    "gaussian-error": ("#CC6677", "dash"),
    "attribute": ("#2e9e4f", "dash"),
    "colluding": ("#c2456f", "longdash"),
    "learned": ("#56B4E9", "solid"),
    "lira-offline": ("#009E73", "dot"),
    "lira-online": ("#0072B2", "solid"),
    "rmia": ("#999933", "dash"),
    "stacked": ("#D55E00", "solid"),
    "shokri": ("#a9856b", "dot"),
    "ensemble": ("#CC79A7", "solid"),
    "emia": ("#44AA99", "dashdot"),
    "amia": ("#AA4499", "dash"),
    "e-amia": ("#7f6fd6", "dashdot"),
}


@dataclass(frozen=True)
class Chart:
    """A figure, one line on how to read it, and its data."""

    title: str
    figure: go.Figure
    how_to_read: str
    data: pd.DataFrame


def colour(attack: str) -> str:
    return _LINES.get(attack, (GREY,))[0]


def line(attack: str) -> dict[str, Any]:
    return {"color": colour(attack), "dash": _LINES.get(attack, (GREY, "solid"))[1], "width": 2.4}


def attack_title(attack: str) -> str:
    return ATTACKS[attack].title if attack in ATTACKS else attack


def faded(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def text(users: object) -> str:
    """Plotly reads its text as HTML, so all users' text passes through here."""
    return html.escape(str(users), quote=False).replace("%{", "%&#123;")


def figure(traces: list[dict[str, Any]], *, height: int = 400, **layout: Any) -> go.Figure:
    base = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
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


def band(x: Any, low: Any, high: Any, hex_colour: str, **more: Any) -> dict[str, Any]:
    return {
        "type": "scatter",
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([high, low[::-1]]),
        "fill": "toself",
        "fillcolor": faded(hex_colour, 0.17),
        "mode": "none",
        "hoverinfo": "skip",
        "showlegend": False,
        **more,
    }


def guide(x: Any, y: Any, name: str = "Guessing") -> dict[str, Any]:
    style = {"color": GREY, "dash": "dash", "width": 1.3}
    return {
        "type": "scatter",
        "x": x,
        "y": y,
        "mode": "lines",
        "name": name,
        "line": style,
        "hoverinfo": "skip",
    }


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
