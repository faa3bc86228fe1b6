"""What a lesson shows at one position of its sliders, and the marks that lessons draw with.

A measured curve is drawn only as far as its slider has gone, or it would answer the prediction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import plotly.graph_objects as go

from mia_engine.present.figures import style
from mia_engine.present.figures.style import Trace

GREEN, RED = "#009E73", "#D55E00"


@dataclass(frozen=True)
class View:
    """What a lesson shows at one position of its sliders.

    `facts` fill in the blanks of its text. `findings` name those of its sentences that these
    figures bear out. `pictures` are 8 × 8 digits, by caption.
    """

    figure: go.Figure
    data: dict[str, Any]
    facts: dict[str, str]
    findings: Sequence[str] = ()
    pictures: dict[str, np.ndarray] = field(default_factory=dict)


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> go.Figure:
    # Fixed axes let a finger scroll the page, where it would otherwise zoom the chart.
    fixed = {"fixedrange": True}
    return style.figure(traces, height=380, xaxis=x | fixed, yaxis=y | fixed, **layout)


def log_axis(title: str, ticks: tuple[float, ...]) -> dict[str, Any]:
    labels = [f"{tick:g}" for tick in ticks]
    ends = np.log10([ticks[0], ticks[-1]]) + np.array([-0.05, 0.05])
    return style.axis(title, type="log", tickvals=ticks, ticktext=labels, range=ends)
