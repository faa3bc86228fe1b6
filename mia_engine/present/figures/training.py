"""How a model was trained, and what overfitting does to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.side_tables import ADVERSARIES, swept_points
from mia_engine.review.result import Result
from mia_engine.review.result.studies import Overfitting, OverfittingPoint
from mia_engine.theory import advantage

_TITLES = {"known": "Both errors known", "unknown": "Training error only"}
_CURVES = {"known": advantage.gaussian_known, "unknown": advantage.gaussian_unknown}
# So that the curves fit on the first screen, under the answer.
_STUDY_HEIGHT = 310


def loss_curve(losses: Sequence[float]) -> Chart:
    data = pd.DataFrame({"step": np.arange(1, len(losses) + 1), "loss": losses})
    trace = {"mode": "lines", "x": data["step"], "y": data["loss"], "line": {"color": style.ACCENT}}
    figure = style.figure(
        [trace],
        height=240,
        xaxis=style.axis("As training goes on", showticklabels=False),
        yaxis=style.axis("Loss", rangemode="tozero"),
    )
    how = "A loss near 0 means the training records are learned by heart."
    return Chart("Training loss", figure, how, data)


def adversaries(study: Overfitting, *, attribute: bool) -> dict[str, str]:
    """The titles of those who guess membership, or of the numbered ones who guess a column."""
    keys = study.points[0].advantage
    numbered = {key: f"Adversary {key[-1]}" for key in keys if key[-1] in ADVERSARIES}
    if attribute:
        return numbered
    return {key: _TITLES.get(key, style.attack_title(key)) for key in keys if key not in numbered}


def advantage_chart(result: Result, *, attribute: bool, by_setting: bool) -> Chart:
    """Plot the measured advantage over the predicted curve (Yeom et al., Figures 2 to 4)."""
    study, worded = result.overfitting, swept_points(result)
    assert study is not None
    values, points = list(worded), list(worded.values())
    gaps = [one.train_score - one.test_score if one.ratio is None else one.ratio for one in points]
    x = np.array(values if by_setting else gaps)
    order = np.arange(len(x)) if by_setting else np.argsort(x)
    traces: list[dict[str, Any]] = []
    rows = []
    named = adversaries(study, attribute=attribute)
    for colour, (key, name) in zip(style.SERIES, named.items(), strict=False):
        each = [one.advantage[key] for one in points]
        means = [one.mean for one in each]
        predicted = np.array([one.predicted for one in each])
        rows += [
            (name, value, gap, one.mean, *one.interval, one.predicted)
            for value, gap, one in zip(values, gaps, each, strict=True)
        ]
        bars = style.error_bars(means, [one.interval for one in each], colour)
        text = [f"{study.setting} {value}" for value in values]
        traces.append(style.dots(x, means, name, colour, 9, text=text, error_y=bars))
        if predicted[0] is not None:
            line_x, line_y = x[order], predicted[order]
            if key in _CURVES and not by_setting:
                line_x = np.geomspace(min(1, *gaps), max(gaps), 100)
                line_y = _CURVES[key](line_x)
            theory = {"line": {"color": colour, "dash": "dash", "width": 1.5}, "showlegend": False}
            traces.append(style.guide(line_x, line_y) | theory)
    if by_setting:
        x_axis = style.axis(study.setting, type="category")
    elif study.points[0].ratio is not None:
        x_axis = style.axis("Overfitting: fresh error ÷ training error", type="log")
    else:
        x_axis = style.axis("Overfitting: train − test accuracy", tickformat=".3~%")
    return Chart(
        f"{'Attribute' if attribute else 'Membership'} advantage",
        style.figure(
            traces,
            xaxis=x_axis,
            yaxis=style.axis("Advantage"),
            showlegend=True,
            height=_STUDY_HEIGHT,
        ),
        f"Points are means over {study.splits} splits. Dashed lines are what theory predicts.",
        pd.DataFrame(
            rows,
            columns=["adversary", "value", "overfitting", "measured", "low", "high", "predicted"],
        ),
    )


def error_histogram(study: Overfitting, point: OverfittingPoint) -> Chart:
    """Plot a regressor's errors against a Gaussian (Yeom et al., Figures 5 and 6)."""
    assert point.ratio and point.errors
    edges = np.array(study.bins)
    x, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    smooth, traces = np.linspace(edges[0], edges[-1], 400), []
    sides = (
        ("Training errors", style.MEMBER, 1 / point.ratio),
        ("Fresh errors", style.NON_MEMBER, 1.0),
    )
    for (name, colour, sigma), shares in zip(sides, point.errors, strict=True):
        gaussian = width * np.exp(-((smooth / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))
        traces += [
            style.bars(x, shares, name, style.faded(colour, 0.55)),
            style.guide(smooth, np.minimum(gaussian, 1))
            | {"line": {"color": colour}, "showlegend": False},
        ]
    figure = style.figure(
        traces,
        height=_STUDY_HEIGHT,
        barmode="overlay",
        bargap=0.04,
        xaxis=style.axis("Error, in fresh standard errors"),
        yaxis=style.axis("Share of records", tickformat=".0%"),
    )
    data = pd.DataFrame({"error": x, "training": point.errors[0], "fresh": point.errors[1]})
    how = "The theory assumes the Gaussian curves. A taller spike at 0 leaks more than it predicts."
    return Chart("Errors against a Gaussian", figure, how, data)
