"""Accuracy against leakage under each defence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mia_engine.figures import style
from mia_engine.figures.style import Chart
from mia_engine.metrics.intervals import share_interval
from mia_engine.review.defences import UNDEFENDED, Trial, best_trade_offs
from mia_engine.review.tables import score_name
from mia_engine.review.wording import percent

# How many labels fit along an axis.
_SPOTS = 25


def defences_chart(trials: Sequence[Trial]) -> Chart:
    """Points are numbered as the rows of `trial_rows` are."""
    best, result = best_trade_offs(trials), trials[0].result
    tolerance, accuracy = result["spec"]["tolerance"], result["target"]["task"] == "classification"
    rows = []
    for number, one in enumerate((one for one in trials if one.judged), 1):
        tested = one.result["target"]["non_members"]
        spread = (
            share_interval(round(one.score * tested), tested)
            if accuracy
            else (one.score, one.score)
        )
        kind = "Best trade-offs" if one.run.id in best else "Others"
        kind = (
            "Fresh split"
            if one.run.confirms
            else UNDEFENDED
            if one.run.note == UNDEFENDED
            else kind
        )
        if one.leakage:
            rows.append((number, one.run.note, kind, one.score, *spread, *one.leakage))
    data = pd.DataFrame(
        rows,
        columns=[
            "number",
            "defence",
            "kind",
            "score",
            "score_low",
            "score_high",
            "found",
            "low",
            "high",
        ],
    )
    # Defences often tie, and numbers drawn on one spot cannot be read, so they share a label.
    places = [
        (_SPOTS * data[axis] / (data[axis].max() - data[axis].min() or 1)).round()
        for axis in ("score", "found")
    ]
    spots = data["number"].astype(str).groupby(places)
    numbers = spots.transform(", ".join).where(spots.cumcount() == 0, "")
    # The last is drawn on top.
    marks = {
        "Others": (style.GREY, "circle"),
        UNDEFENDED: ("#D55E00", "square"),
        "Best trade-offs": ("#009E73", "diamond"),
        "Fresh split": (style.ACCENT, "star"),
    }
    traces = [
        {
            "type": "scatter",
            "mode": "markers+text",
            "x": own["score"],
            "y": own["found"],
            "name": kind,
            "text": numbers[own.index],
            "cliponaxis": False,
            "textposition": "top right",
            "hovertext": [style.text(note) for note in own["defence"]],
            "hovertemplate": "%{hovertext}<br>%{y:.1%} found<extra></extra>",
            "marker": {"color": colour, "symbol": symbol, "size": 12},
            "error_x": style.error_bars(
                own["score"], own[["score_low", "score_high"]], colour, 0.3
            ),
            "error_y": style.error_bars(own["found"], own[["low", "high"]], colour, 0.45),
        }
        for kind, (colour, symbol) in marks.items()
        if len(own := data[data["kind"] == kind])
    ]
    ends = np.array([data["score_low"].min(), data["score_high"].max()])
    traces.append(style.guide(ends, [tolerance["tpr"]] * 2, "Your tolerance"))
    figure = style.figure(
        traces,
        height=460,
        xaxis=style.axis(f"Test {score_name(result)}", tickformat=".1%" if accuracy else ".2f"),
        yaxis=style.axis(
            f"Members found at {percent(tolerance['fpr'])} false alarms",
            tickformat=".0%",
            rangemode="tozero",
        ),
    )
    how = (
        "Low and to the right is best. Within tolerance means a whole bar below the line. "
        "Points are numbered as in the table."
    )
    return Chart("Accuracy against leakage", figure, how, data)
