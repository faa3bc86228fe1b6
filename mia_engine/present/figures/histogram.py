"""Members' and non-members' scores, and where a threshold cuts them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mia_engine.core.wording import two_digits
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart

_BINS = 50

Scale = Callable[[np.ndarray], np.ndarray]


def _scales(scores: np.ndarray) -> tuple[Scale, Scale]:
    """The axis's scale and its inverse. Heavy tails are drawn in, or one bar would hold all."""
    low, lower, upper, high = np.quantile(scores, [0.005, 0.25, 0.75, 0.995])
    if upper - lower >= 0.12 * (high - low):
        return np.asarray, np.asarray
    unit = max(np.quantile(np.abs(scores[scores != 0]), 0.1), 1e-12)
    return (lambda x: np.arcsinh(x / unit)), (lambda x: np.sinh(x) * unit)


def score_histogram(member: np.ndarray, scores: np.ndarray, threshold: float) -> Chart:
    there, back = _scales(scores)
    placed = there(scores)
    low, high = np.quantile(placed, [0.002, 0.998])
    edges = np.histogram_bin_edges([low, high], _BINS)
    middles = (edges[:-1] + edges[1:]) / 2
    inside = np.clip(placed, edges[0], edges[-1])
    sides = (("Non-members", ~member, style.NON_MEMBER), ("Members", member, style.MEMBER))
    counts = {name: np.histogram(inside[side], edges)[0] for name, side, _ in sides}
    hover = {"hovertemplate": "%{y} records"}
    traces = [
        style.bars(middles, counts[name], name, style.faded(colour, 0.68), **hover)
        for name, _, colour in sides
    ]
    cut = float(np.clip(there(np.array(threshold)), edges[0], edges[-1]))
    label = {"text": "accused", "textposition": "top right"}
    accused = style.shade(cut, edges[-1], style.faded(style.ACCENT, 0.1), label=label)
    ticks = np.linspace(edges[0], edges[-1], 6)
    figure = style.figure(
        traces,
        height=320,
        barmode="overlay",
        bargap=0.04,
        xaxis=style.axis(
            "Score (higher means member)",
            tickvals=ticks,
            ticktext=[two_digits(tick) for tick in back(ticks)],
        ),
        yaxis=style.axis("Records"),
        shapes=[accused, style.upright(cut)],
    )
    return Chart(
        "Scores of members and non-members",
        figure,
        "Everyone right of the line is accused. The less the colours overlap, the worse the leak.",
        pd.DataFrame({"from": back(edges[:-1]), "to": back(edges[1:]), **counts}),
    )
