"""How a model was trained, and what overfitting does to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.style import Chart
from mia_engine.theory import advantage

Json = dict[str, Any]

_MEMBERSHIP = {
    "known": "Both errors known",
    "unknown": "Training error only",
    "zero-one": "Zero-one",
    "colluding": "Key holder",
}
_ATTRIBUTE = {f"attribute-{number}": f"Adversary {number}" for number in "467"}
_CURVES = {"known": advantage.gaussian_known, "unknown": advantage.gaussian_unknown}


def loss_curve(losses: Sequence[float]) -> Chart:
    data = pd.DataFrame({"step": np.arange(1, len(losses) + 1), "loss": losses})
    trace = {
        "type": "scatter",
        "mode": "lines",
        "x": data["step"],
        "y": data["loss"],
        "line": {"color": style.ACCENT},
    }
    figure = style.figure(
        [trace],
        height=240,
        xaxis=style.axis("As training goes on", showticklabels=False),
        yaxis=style.axis("Loss", rangemode="tozero"),
    )
    return Chart(
        "Training loss",
        figure,
        "A loss near 0 means the training records are learned by heart.",
        data,
    )


def advantage_chart(study: Json, *, attribute: bool, by_setting: bool) -> Chart:
    """Yeom et al.'s Figures 2 to 4: measured advantage over the predicted curve."""
    points, regression = study["points"], "ratio" in study["points"][0]
    gaps = [
        one["ratio"] if regression else one["train_score"] - one["test_score"] for one in points
    ]
    values = [f"{one['value']:g}" for one in points]
    x = np.array(values if by_setting else gaps)
    order = np.arange(len(x)) if by_setting else np.argsort(x)
    traces: list[Json] = []
    rows = []
    named = {
        key: name
        for key, name in (_ATTRIBUTE if attribute else _MEMBERSHIP).items()
        if key in points[0]["advantage"]
    }
    for colour, (key, name) in zip(style.SERIES, named.items(), strict=False):
        each = [one["advantage"][key] for one in points]
        means, predicted = (
            [one["mean"] for one in each],
            np.array([one["predicted"] for one in each]),
        )
        rows += [
            (name, value, gap, one["mean"], *one["interval"], one["predicted"])
            for value, gap, one in zip(values, gaps, each, strict=True)
        ]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": x,
                "y": means,
                "name": name,
                "text": [f"{study['setting']} {value}" for value in values],
                "marker": {"color": colour, "size": 9},
                "error_y": style.error_bars(means, [one["interval"] for one in each], colour),
            }
        )
        if predicted[0] is not None:
            line_x, line_y = x[order], predicted[order]
            if key in _CURVES and not by_setting:
                line_x = np.geomspace(min(1, *gaps), max(gaps), 100)
                line_y = _CURVES[key](line_x)
            theory = {"line": {"color": colour, "dash": "dash", "width": 1.5}, "showlegend": False}
            traces.append(style.guide(line_x, line_y) | theory)
    if by_setting:
        x_axis = style.axis(study["setting"], type="category")
    elif regression:
        x_axis = style.axis("Overfitting: fresh error ÷ training error", type="log")
    else:
        x_axis = style.axis("Overfitting: train − test accuracy", tickformat=".0%")
    return Chart(
        f"{'Attribute' if attribute else 'Membership'} advantage",
        style.figure(traces, xaxis=x_axis, yaxis=style.axis("Advantage"), showlegend=True),
        f"Points are means over {study['splits']} splits. Dashed lines are what theory predicts.",
        pd.DataFrame(
            rows,
            columns=["adversary", "value", "overfitting", "measured", "low", "high", "predicted"],
        ),
    )


def error_histogram(study: Json, point: Json) -> Chart:
    """Yeom et al.'s Figures 5 and 6."""
    edges = np.array(study["bins"])
    x, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    smooth, traces = np.linspace(edges[0], edges[-1], 400), []
    sides = (
        ("Training errors", style.MEMBER, 1 / point["ratio"]),
        ("Fresh errors", style.NON_MEMBER, 1.0),
    )
    for (name, colour, sigma), shares in zip(sides, point["errors"], strict=True):
        gaussian = width * np.exp(-((smooth / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))
        traces += [
            {
                "type": "bar",
                "x": x,
                "y": shares,
                "name": name,
                "marker": {"color": style.faded(colour, 0.55)},
            },
            style.guide(smooth, np.minimum(gaussian, 1))
            | {"line": {"color": colour}, "showlegend": False},
        ]
    figure = style.figure(
        traces,
        barmode="overlay",
        bargap=0.04,
        xaxis=style.axis("Error, in fresh standard errors"),
        yaxis=style.axis("Share of records", tickformat=".0%"),
    )
    data = pd.DataFrame({"error": x, "training": point["errors"][0], "fresh": point["errors"][1]})
    how = "The theory assumes the Gaussian curves. A taller spike at 0 leaks more than it predicts."
    return Chart("Errors against a Gaussian", figure, how, data)
