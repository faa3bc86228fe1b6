"""Two ways to find a leak that is not there: keeping the best try, and unlike groups."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.figures import style
from mia_engine.lessons.view import GREEN, RED, View, decimal, dots, figure, line, log_axis

MOST_TRIES, GROUP, STUDIES = 150, 25, 80
_OUTPUTS = 8


@dataclass(frozen=True)
class Search:
    """Mean AUCs over the studies. The two arrays run from 1 try to `MOST_TRIES`."""

    reported: np.ndarray
    held_out: np.ndarray
    blind: float


def _auc(scores: np.ndarray) -> np.ndarray:
    """Along the last axis, whose first `GROUP` scores are the members'. None are tied."""
    ranks = (scores.argsort(axis=-1) < GROUP) @ np.arange(2 * GROUP)
    return (ranks - GROUP * (GROUP - 1) / 2) / GROUP**2


@cache
def measure(shift: float) -> Search:
    """The model saw neither group. Its outputs tell only how hard a record is, through noise."""
    rng = np.random.default_rng(0)
    shape = (2, STUDIES, 1, 2 * GROUP)
    hardness = rng.normal(size=shape) + shift * (np.arange(2 * GROUP) >= GROUP)
    outputs = hardness + rng.normal(size=(2, STUDIES, _OUTPUTS, 2 * GROUP))
    rules = rng.normal(size=(STUDIES, MOST_TRIES, _OUTPUTS))
    chosen_on, fresh = _auc(rules @ outputs)
    best = np.maximum.accumulate(chosen_on, axis=1)
    is_new_best = np.diff(best, axis=1, prepend=-1) > 0
    winner = np.maximum.accumulate(is_new_best * np.arange(MOST_TRIES), axis=1)
    held_out = np.take_along_axis(fresh, winner, axis=1)
    return Search(best.mean(axis=0), held_out.mean(axis=0), float(_auc(-hardness).mean()))


def view(tries: int, shift: float) -> View:
    search = measure(shift)
    x = np.arange(1, tries + 1)
    reported, held_out = search.reported[:tries], search.held_out[:tries]
    ends = [1, MOST_TRIES]
    traces = [
        line(x, reported, "Best try, as reported", RED),
        dots([tries], reported[-1:], "", RED, 11, showlegend=False),
        line(x, held_out, "Same try, new records", GREEN),
        dots([tries], held_out[-1:], "", GREEN, 11, showlegend=False),
        line(ends, [search.blind] * 2, "Blind baseline", style.SERIES[3], "dot"),
        style.guide(ends, [0.5, 0.5], "The truth: no leak"),
    ]
    return View(
        figure(
            traces,
            log_axis("Attacks tried", (1, 3, 10, 30, MOST_TRIES)),
            style.axis("AUC", range=[0.45, 0.95], hoverformat=".2f"),
        ),
        {"tries": x, "reported": reported, "held_out": held_out},
        {
            "tries": str(tries),
            "group": str(GROUP),
            "studies": str(STUDIES),
            "reported": decimal(reported[-1]),
            "held_out": decimal(held_out[-1]),
            "blind": decimal(search.blind),
        },
    )
