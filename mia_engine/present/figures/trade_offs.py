"""Accuracy against leakage under each defence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mia_engine.core.wording import percent
from mia_engine.metrics.intervals import share_interval
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.present.tables import score_name
from mia_engine.runs.trials import Trial, best_trade_offs

# How many labels fit along an axis.
_SPOTS = 25


def defences_chart(trials: Sequence[Trial]) -> Chart:
    """Plot each judged trial's accuracy and leakage, numbered as the rows of `trial_rows` are."""
    best, result = best_trade_offs(trials), trials[0].result
    tolerance = trials[0].assessment.review.tolerance
    accuracy = result.facts.task == "classification"
    rows = []
    for number, one in enumerate(trials, 1):
        tested = one.result.facts.non_members
        spread = (one.score, one.score)
        if accuracy:
            spread = share_interval(round(one.score * tested), tested)
        if one.run.confirms:
            kind = "Confirmation"
        elif one.run.note == UNDEFENDED:
            kind = UNDEFENDED
        else:
            kind = "Best trade-offs" if one.run.id in best else "Others"
        if one.leakage:
            rows.append((number, one.run.note, kind, one.score, *spread, *one.leakage))
    scores, found = ["score", "score_low", "score_high"], ["found", "low", "high"]
    data = pd.DataFrame(rows, columns=["number", "defence", "kind", *scores, *found])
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
        "Confirmation": (style.ACCENT, "star"),
    }
    traces = [
        {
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
    traces.append(style.guide(ends, [tolerance.tpr] * 2, "The tolerance"))
    title = f"Test {score_name(result)}"
    figure = style.figure(
        traces,
        height=460,
        xaxis=style.share_axis(title, *ends) if accuracy else style.axis(title),
        yaxis=style.share_axis(
            f"Members found at {percent(tolerance.fpr)} false alarms",
            0,
            max(data["high"].max(), tolerance.tpr),
        ),
    )
    side, worth = ("left", "Perplexity") if result.facts.generates else ("right", "Accuracy")
    how = (
        f"Low and to the {side} is best. Within tolerance means a whole bar below the line. "
        "Points are numbered as in the table."
    )
    return Chart(f"{worth} against leakage", figure, how, data)
