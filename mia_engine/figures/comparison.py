"""Several runs in one figure."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.style import Chart
from mia_engine.review.tables import working

Json = dict[str, Any]

# Each measure's name, its key in the result, and the rate at which it is read.
MEASURES = {
    "AUC": ("auc", None),
    "TPR at 1% FPR": ("tpr_at_fpr", "0.01"),
    "RTA to 1%": ("rta", "0.01"),
    "Advantage": ("advantage", None),
}


def measured(results: Sequence[Json], labels: Sequence[Any], measure: str) -> pd.DataFrame:
    """A row for each run and attack that has this measure."""
    key, rate = MEASURES[measure]
    rows = []
    for result, label in zip(results, labels, strict=True):
        for name, attack in working(result).items():
            value, interval = attack[key], attack[f"{key}_interval"]
            value, interval = (value[rate], interval[rate]) if rate else (value, interval)
            if value is not None:
                rows.append(
                    (result["run"], label, name, value, *interval, result["target"]["test_score"])
                )
    return pd.DataFrame(
        rows, columns=["run", "setting", "attack", "value", "low", "high", "test_score"]
    )


def _measure_axis(measure: str) -> Json:
    return style.axis(measure, tickformat=".1%" if MEASURES[measure][1] else ".2f")


def sweep(data: pd.DataFrame, key: str, measure: str) -> Chart:
    if pd.api.types.is_numeric_dtype(data["setting"]):
        data = data.sort_values("setting", kind="stable")
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": [style.text(value) for value in rows["setting"]],
            "y": rows["value"],
            "name": style.attack_title(name),
            "line": style.line(name),
            "error_y": style.error_bars(rows["value"], rows[["low", "high"]], style.colour(name)),
        }
        for name, rows in data.groupby("attack", sort=False)
    ]
    figure = style.figure(
        traces,
        xaxis=style.axis(style.text(key), type="category"),
        yaxis=_measure_axis(measure),
        showlegend=True,
    )
    how = "Bars are 95% intervals. Where they overlap widely, the setting may make no difference."
    return Chart("Leakage as the setting changes", figure, how, data)


def trade_off(data: pd.DataFrame, measure: str) -> Chart:
    """Each run's accuracy against its strongest attack."""
    data = data.loc[data.groupby("run", sort=False)["value"].idxmax()]
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "x": data["test_score"],
        "y": data["value"],
        "text": [style.text(label) for label in data["setting"]],
        "textposition": "middle right",
        "cliponaxis": False,
        "marker": {"color": style.ACCENT, "size": 11},
        "error_y": style.error_bars(data["value"], data[["low", "high"]], style.ACCENT),
        "hovertemplate": "%{text}<br>%{y} at %{x}<extra></extra>",
    }
    figure = style.figure(
        [trace],
        xaxis=style.axis("Test accuracy, or R²", tickformat=".3f"),
        yaxis=_measure_axis(measure),
    )
    how = "Each run's strongest attack. Low and to the right is best: accurate, and leaking little."
    return Chart("Accuracy against leakage", figure, how, data)
