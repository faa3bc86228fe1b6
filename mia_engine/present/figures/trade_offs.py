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
_SPOTS = 20
_ORIGINAL, _CONFIRMATION = "The original", "Confirmation"
# Each kind of point's colour, symbol and size. The last is drawn on top.
_MARKS = {
    _ORIGINAL: ("#CC79A7", "square", 17),
    "Others": (style.GREY, "circle", 12),
    "Not offered": (style.GREY, "circle", 12),
    "Beyond": ("#D55E00", "x", 11),
    "Undecided": ("#E69F00", "circle", 12),
    "Within": ("#009E73", "diamond", 12),
    UNDEFENDED: ("#D55E00", "square", 12),
    "Best trade-offs": ("#009E73", "diamond", 12),
    _CONFIRMATION: (style.ACCENT, "star", 16),
}


def defences_chart(trials: Sequence[Trial], original: Assessment | None = None) -> Chart:
    """Plot each judged trial's usefulness and leakage, numbered as the rows of `trial_rows` are.

    Repairs are set beside their `original`. Each is placed by its change from that on the same
    records, since trials and their confirmations are measured on different ones.
    """
    measure, repairs, data = trials[0].measure, are_repairs(trials), _points(trials, original)
    tolerance = trials[0].assessment.review.tolerance
    # A model that gives away every member would press all its repairs flat against the line.
    by_log = repairs and data["high"].max() > 4 * tolerance.tpr
    lowest = min(max(data["low"].min(), tolerance.fpr / 2), tolerance.tpr / 2)
    # Such an axis has no 0, so what is below it is drawn on its floor.
    drawn = data[["found", "low", "high"]].clip(lower=lowest if by_log else 0)
    numbers = _labels(data, np.log(drawn["found"]) if by_log else drawn["found"])
    traces = [
        {
            "mode": "markers+text",
            "x": own["score"],
            "y": (heights := drawn.loc[own.index])["found"],
            "name": kind,
            "text": numbers[own.index],
            "cliponaxis": False,
            "textposition": "top right",
            "textfont": {"size": 14},
            "hovertext": [
                f"{style.text(note)}<br>{percent(found)} found"
                for note, found in zip(own["defence"], own["found"], strict=True)
            ],
            "hovertemplate": "%{hovertext}<extra></extra>",
            "marker": {"color": colour, "symbol": symbol, "size": size},
            "error_x": style.error_bars(
                own["score"], own[["score_low", "score_high"]], colour, 0.25
            ),
            "error_y": style.error_bars(heights["found"], heights[["low", "high"]], colour, 0.7),
        }
        for kind, (colour, symbol, size) in _MARKS.items()
        if len(own := data[data["kind"] == kind])
    ]
    ends = np.array([data["score_low"].min(), data["score_high"].max()])
    across = ends + np.array([-1, 1]) * (0.06 * np.ptp(ends) or 0.004)
    line = f"The tolerance, {percent(tolerance.tpr)}"
    traces.append(
        style.curve(across, [tolerance.tpr] * 2, line, style.GREY, "dash", hoverinfo="skip")
    )
    title = f"Change in {measure.title}" if repairs else f"Test {measure.name}"
    leak = f"Members found at {percent(tolerance.fpr)} false alarms"
    is_share = measure.form.endswith("%")
    xaxis = style.axis(title, range=across, tickformat="+.1%" if is_share else None)
    figure = style.figure(
        traces,
        height=460,
        xaxis=style.share_axis(title, *ends) if is_share and not repairs else xaxis,
        yaxis=_log_axis(leak, lowest)
        if by_log
        else style.share_axis(leak, 0, max(data["high"].max(), tolerance.tpr)),
    )
    how = (
        f"Low and to the {'right' if measure.more_is_better else 'left'} is best. Within tolerance "
        "means a whole bar below the line. Points are numbered as in the table."
    )
    return Chart("Usefulness against leakage", figure, how, data)


def _points(trials: Sequence[Trial], original: Assessment | None) -> pd.DataFrame:
    best = best_trade_offs(trials)
    rows: list[tuple[object, ...]] = [
        (number, one.run.note, _kind(one, best), *_usefulness(one), *one.leakage)
        for number, one in enumerate(trials, 1)
        if one.leakage
    ]
    if are_repairs(trials) and original and original.is_reliable:
        as_tried = assess(original.stored, trials[0].assessment.review).counted.largest()
        rows += [("", _ORIGINAL, _ORIGINAL, 0, 0, 0, *as_tried.estimate)] if as_tried else []
    scores, found = ["score", "score_low", "score_high"], ["found", "low", "high"]
    return pd.DataFrame(rows, columns=["number", "defence", "kind", *scores, *found])


def _kind(trial: Trial, best: set[str]) -> str:
    """A repair is marked by its standing, since only one that is within can be handed over."""
    if trial.run.confirms:
        return _CONFIRMATION
    if trial.is_a_repair:
        return "Not offered" if trial.is_useless else (trial.standing or "undecided").capitalize()
    if trial.run.note == UNDEFENDED:
        return UNDEFENDED
    return "Best trade-offs" if trial.run.id in best else "Others"


def _labels(data: pd.DataFrame, heights: pd.Series) -> pd.Series:
    """Trials often tie, and numbers drawn on one spot cannot be read, so they share a label."""
    places = [(_SPOTS * one / (np.ptp(one) or 1)).round() for one in (data["score"], heights)]
    spots = data["number"].astype(str).groupby(places)
    shared = spots.transform(lambda each: ", ".join(filter(None, each)))
    return shared.where(spots.cumcount() == 0, "")


def _log_axis(title: str, lowest: float) -> dict[str, object]:
    ticks = [
        tick
        for power in range(-4, 1)
        for step in (1, 2, 5)
        if lowest <= (tick := step * 10**power) <= 1
    ]
    return style.rate_axis(title, lowest) | {
        "range": [np.log10(lowest) - 0.05, 0.15],
        "tickvals": ticks,
        "ticktext": [percent(tick) for tick in ticks],
    }


def _usefulness(trial: Trial) -> tuple[float, float, float]:
    """Its place along the axis, and the ends of its interval, if it has one."""
    score, measure, tested = trial.score, trial.measure, trial.result.facts.non_members
    if repair := trial.result.repair:
        low, high = repair.change.get(measure.key, (trial.change, trial.change))
        return trial.change, min(low, trial.change), max(high, trial.change)
    if measure.name == "accuracy":
        return score, *share_interval(round(score * tested), tested)
    return score, score, score
