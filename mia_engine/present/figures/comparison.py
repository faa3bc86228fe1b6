"""Several runs in one figure."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mia_engine.core.wording import number_with, percent_with
from mia_engine.present.answer import answer_cells
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.tables import Rows, score_name, score_text
from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.review.shortage import FEW_NON_MEMBERS

# Each measure's name, its key in the result, and the rate at which it is read.
MEASURES = {
    "AUC": ("auc", None),
    "TPR at 1% FPR": ("tpr_at_fpr", "0.01"),
    "RTA to 1%": ("rta", "0.01"),
    "Advantage": ("advantage", None),
}


def measured(results: Sequence[Result], labels: Sequence[Any], measure: str) -> pd.DataFrame:
    """A row for each run and attack that has this measure."""
    key, rate = MEASURES[measure]
    rows = []
    for result, label in zip(results, labels, strict=True):
        for name, attack in result.working.items():
            value, interval = getattr(attack, key), getattr(attack, f"{key}_interval")
            value, interval = (value[rate], interval[rate]) if rate else (value, interval)
            if value is not None:
                rows.append((result.run, label, name, value, *interval, result.facts.test_score))
    return pd.DataFrame(
        rows, columns=["run", "setting", "attack", "value", "low", "high", "test_score"]
    )


def score_title(*results: Result) -> str:
    """What these runs' usefulness is called. A table's likeness is not from any test."""
    names = " or ".join(dict.fromkeys(map(score_name, results)))
    return names.capitalize() if all(one.synthetic for one in results) else f"Test {names}"


def strongest(data: pd.DataFrame) -> pd.DataFrame:
    """Of the rows that `measured` gives, each run's highest."""
    return data.loc[data.groupby("run", sort=False)["value"].idxmax()]


def summary_rows(
    each: Sequence[Assessment], labels: Sequence[str], data: pd.DataFrame, measure: str
) -> Rows:
    """A row for each run, under the name that the charts give it. `data` is from `measured`."""
    worded = percent_with if MEASURES[measure][1] else number_with
    found = {
        row.run: (style.attack_title(row.attack), worded(row.value, (row.low, row.high)))
        for row in strongest(data).itertuples()
    }
    rows, tables = [], [one.result.synthetic for one in each]
    heading = (
        "Likeness" if all(tables) else "Test score or likeness" if any(tables) else "Test score"
    )
    for one, label in zip(each, labels, strict=True):
        attack, value = found.get(one.result.run, ("", FEW_NON_MEMBERS))
        score = one.result.facts.test_score
        rows.append(
            {
                "Run": label,
                **answer_cells(one, each),
                measure: value,
                "Strongest attack": attack,
                heading: "" if score is None else score_text(one.result, score),
            }
        )
    return rows


def _measure_axis(measure: str, data: pd.DataFrame) -> dict[str, Any]:
    low, high = data["low"].min(), data["high"].max()
    if MEASURES[measure][1]:
        return style.share_axis(measure, low, high)
    # Plotly starts grouped points at zero, as it does bars, which would squeeze an AUC.
    room = 0.06 * (high - low) or 0.01
    return style.axis(measure, range=[low - room, high + room], hoverformat=".3f")


def sweep(data: pd.DataFrame, key: str | None, measure: str, *, ordered: bool = False) -> Chart:
    """Plot each attack's leakage by run, or by `key` if the runs differ in that one setting.

    A line claims that there is something between its ends, so only `ordered` values are joined.
    """
    traces = [
        {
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
    figure = style.figure(
        traces,
        xaxis=style.axis(style.text(key or "Run"), type="category"),
        scattermode="overlay" if ordered else "group",
        scattergap=0.3,
        yaxis=_measure_axis(measure, data),
        showlegend=True,
    )
    how = "Bars are 95% intervals. Where they overlap widely, there may be no real difference."
    return Chart(
        "Leakage as the setting changes" if key else "Leakage of each run", figure, how, data
    )


def trade_off(data: pd.DataFrame, measure: str, results: Sequence[Result]) -> Chart:
    """Each run's accuracy against its strongest attack. They may crowd, so a legend names them."""
    data, tasks = strongest(data), {one.facts.task for one in results}
    colours = {one.run: style.SERIES[at % len(style.SERIES)] for at, one in enumerate(results)}
    traces = [
        style.dots([row.test_score], [row.value], style.text(row.setting), colours[row.run], 12)
        | {"error_y": style.error_bars([row.value], [row.low, row.high], colours[row.run])}
        for row in data.itertuples()
    ]
    name = " or ".join(dict.fromkeys(map(score_name, results)))
    scores = data["test_score"].astype(float)
    across = style.axis(score_title(*results))
    if tasks <= {"classification", "synthesis"}:
        across = style.share_axis(score_title(*results), scores.min(), scores.max())
    figure = style.figure(traces, xaxis=across, yaxis=_measure_axis(measure, data), showlegend=True)
    side = "left" if tasks == {"generation"} else "right"
    how = f"Each run's strongest attack. Low and to the {side} is best: good, and leaking little."
    return Chart(f"{name[0].upper()}{name[1:]} against leakage", figure, how, data)
