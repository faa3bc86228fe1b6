"""Several runs in one figure."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.style import Chart
from mia_engine.review.tables import score_text, working
from mia_engine.review.wording import number_with, percent_with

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


def strongest(data: pd.DataFrame) -> pd.DataFrame:
    """Of the rows that `measured` gives, each run's highest."""
    return data.loc[data.groupby("run", sort=False)["value"].idxmax()]


def summary_rows(
    results: Sequence[Json], labels: Sequence[str], measure: str
) -> list[dict[str, str]]:
    """A row for each run, under the name that the charts give it."""
    worded = percent_with if MEASURES[measure][1] else number_with
    found = {
        row["run"]: (
            style.attack_title(row["attack"]),
            worded(row["value"], (row["low"], row["high"])),
        )
        for row in strongest(measured(results, labels, measure)).to_dict("records")
    }
    rows = []
    for result, label in zip(results, labels, strict=True):
        attack, value = found.get(result["run"], ("", "too few records"))
        score = result["target"]["test_score"]
        rows.append(
            {
                "Run": label,
                "Verdict": result["verdict"]["level"].replace("-", " ").capitalize(),
                measure: value,
                "Strongest attack": attack,
                "Test score": "" if score is None else score_text(result, score),
            }
        )
    return rows


def _measure_axis(measure: str) -> Json:
    return style.axis(measure, tickformat=".1%" if MEASURES[measure][1] else ".2f")


def sweep(data: pd.DataFrame, key: str | None, measure: str) -> Chart:
    """`key` is the one setting in which the runs differ, if there is only one."""
    # A line claims that there is something between its ends, which is true only of numbers.
    if ordered := pd.api.types.is_numeric_dtype(data["setting"]):
        data = data.sort_values("setting", kind="stable")
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers" if ordered else "markers",
            "marker": {"color": style.colour(name), "size": 8},
            "offsetgroup": name,
            "x": [style.text(value) for value in rows["setting"]],
            "y": rows["value"],
            "name": style.attack_title(name),
            "line": style.line(name),
            "error_y": style.error_bars(rows["value"], rows[["low", "high"]], style.colour(name)),
        }
        for name, rows in data.groupby("attack", sort=False)
    ]
    # Plotly starts grouped points at zero, as it does bars, which would squeeze an AUC.
    low, high = data["low"].min(), data["high"].max()
    room = 0.06 * (high - low) or 0.01
    figure = style.figure(
        traces,
        xaxis=style.axis(style.text(key or "Run"), type="category"),
        scattermode="overlay" if ordered else "group",
        scattergap=0.3,
        yaxis=_measure_axis(measure) | {"range": [low - room, high + room]},
        showlegend=True,
    )
    how = "Bars are 95% intervals. Where they overlap widely, there may be no real difference."
    return Chart(
        "Leakage as the setting changes" if key else "Leakage of each run", figure, how, data
    )


def trade_off(data: pd.DataFrame, measure: str) -> Chart:
    """Each run's accuracy against its strongest attack."""
    data = strongest(data)
    # Names point inward, or those at the edge would be cut off.
    scores = data["test_score"].astype(float)
    on_right = scores > (scores.min() + scores.max()) / 2
    trace = {
        "type": "scatter",
        "mode": "markers+text",
        "x": data["test_score"],
        "y": data["value"],
        "text": [style.text(label) for label in data["setting"]],
        "textposition": ["middle left" if right else "middle right" for right in on_right],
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
