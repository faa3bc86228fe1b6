"""Usefulness against leakage under each defence or repair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mia_engine.core.wording import percent
from mia_engine.metrics.intervals import share_interval
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.present.figures import style
from mia_engine.present.figures.style import Chart
from mia_engine.review.assessment import Assessment, assess
from mia_engine.runs.trials import Trial, are_repairs, best_trade_offs

# How many labels fit along an axis.
_SPOTS = 25
_ORIGINAL = "The original"


def defences_chart(trials: Sequence[Trial], original: Assessment | None = None) -> Chart:
    """Plot each judged trial's usefulness and leakage, numbered as the rows of `trial_rows` are.

    Repairs are set beside their `original`. Each is placed by its change from that on the same
    records, since trials and their confirmations are measured on different ones.
    """
    best, measure, repairs = best_trade_offs(trials), trials[0].measure, are_repairs(trials)
    tolerance = trials[0].assessment.review.tolerance
    rows: list[tuple[object, ...]] = []
    for number, one in enumerate(trials, 1):
        if one.run.confirms:
            kind = "Confirmation"
        elif one.run.note == UNDEFENDED:
            kind = UNDEFENDED
        else:
            kind = "Best trade-offs" if one.run.id in best else "Others"
        if one.leakage:
            rows.append((number, one.run.note, kind, *_usefulness(one), *one.leakage))
    if repairs and original and original.is_reliable:
        as_tried = assess(original.stored, trials[0].assessment.review).counted.largest()
        rows += [("", _ORIGINAL, _ORIGINAL, 0, 0, 0, *as_tried.estimate)] if as_tried else []
    scores, found = ["score", "score_low", "score_high"], ["found", "low", "high"]
    data = pd.DataFrame(rows, columns=["number", "defence", "kind", *scores, *found])
    # Defences often tie, and numbers drawn on one spot cannot be read, so they share a label.
    places = [
        (_SPOTS * data[axis] / (data[axis].max() - data[axis].min() or 1)).round()
        for axis in ("score", "found")
    ]
    spots = data["number"].astype(str).groupby(places)
    numbers = spots.transform(lambda each: ", ".join(filter(None, each))).where(
        spots.cumcount() == 0, ""
    )
    # The last is drawn on top.
    marks = {
        "Others": (style.GREY, "circle"),
        UNDEFENDED: ("#D55E00", "square"),
        _ORIGINAL: ("#D55E00", "square"),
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
    title = f"{'Change in test' if repairs else 'Test'} {measure.name}"
    is_share = measure.form.endswith("%") and not repairs
    leak = f"Members found at {percent(tolerance.fpr)} false alarms"
    # A model that gives away every member would press all its repairs flat against the line.
    by_log = repairs and data["high"].max() > 4 * tolerance.tpr
    lowest = max(data["low"].min(), tolerance.fpr / 2)
    figure = style.figure(
        traces,
        height=460,
        xaxis=style.share_axis(title, *ends) if is_share else style.axis(title),
        yaxis=style.rate_axis(leak, min(lowest, tolerance.tpr / 2))
        if by_log
        else style.share_axis(leak, 0, max(data["high"].max(), tolerance.tpr)),
    )
    how = (
        f"Low and to the {'right' if measure.more_is_better else 'left'} is best. Within tolerance "
        "means a whole bar below the line. Points are numbered as in the table."
    )
    return Chart("Usefulness against leakage", figure, how, data)


def _usefulness(trial: Trial) -> tuple[float, float, float]:
    """Its place along the axis, and the ends of its interval, if it has one."""
    score, measure, tested = trial.score, trial.measure, trial.result.facts.non_members
    if repair := trial.result.repair:
        low, high = repair.change[measure.key]
        return trial.change, min(low, trial.change), max(high, trial.change)
    if measure.name == "accuracy":
        return score, *share_interval(round(score * tested), tested)
    return score, score, score
