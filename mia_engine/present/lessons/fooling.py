"""Ways to fool yourself: keeping the best try, unlike groups, and many records of few people."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number
from mia_engine.present.figures import style
from mia_engine.present.lessons.view import GREEN, RED, View, figure, log_axis

MOST_TRIES, GROUP, STUDIES = 150, 25, 80
_OUTPUTS = 8
# The share of the outputs' variance that is the person's, where people have several records.
_PERSONAL = 0.9
# Mean AUCs that are closer than this, as the screen rounds them, may differ by chance.
_CLEAR = 0.03


@dataclass(frozen=True)
class Search:
    """Mean AUCs over the studies. The arrays run from 1 try to `MOST_TRIES`."""

    reported: np.ndarray
    held_out: np.ndarray
    adjusted: np.ndarray
    blind: float


def _auc(scores: np.ndarray) -> np.ndarray:
    """The AUC of untied scores along the last axis, whose first `GROUP` are the members'."""
    ranks = (scores.argsort(axis=-1) < GROUP) @ np.arange(2 * GROUP)
    return (ranks - GROUP * (GROUP - 1) / 2) / GROUP**2


@cache
def measure(shift: float, leak: float = 0, visits: int = 1) -> Search:
    """Attack a model whose outputs tell how hard a record is, less `leak` for a member.

    With several `visits` a person, the new records are more visits of the same people.
    """
    rng = np.random.default_rng(0)
    shape = (2, STUDIES, 1, 2 * GROUP)
    hardness = rng.normal(size=shape) + shift * (np.arange(2 * GROUP) >= GROUP)
    noise = rng.normal(size=(2, STUDIES, _OUTPUTS, 2 * GROUP))
    if visits > 1:
        first = np.arange(GROUP) // visits
        person = np.append(first, GROUP + first)
        own = rng.normal(size=(STUDIES, _OUTPUTS, 2 * GROUP))[..., person]
        noise = _PERSONAL**0.5 * own + (1 - _PERSONAL) ** 0.5 * noise
    outputs = hardness + noise
    outputs -= leak * (np.arange(2 * GROUP) < GROUP)
    rules = rng.normal(size=(STUDIES, MOST_TRIES, _OUTPUTS))
    chosen_on, fresh = _auc(rules @ outputs)
    best = np.maximum.accumulate(chosen_on, axis=1)
    is_new_best = np.diff(best, axis=1, prepend=-1) > 0
    winner = np.maximum.accumulate(is_new_best * np.arange(MOST_TRIES), axis=1)
    held_out, adjusted = (
        np.take_along_axis(one, winner, axis=1).mean(axis=0)
        for one in (fresh, _auc(rules @ (outputs - hardness)[1]))
    )
    return Search(best.mean(axis=0), held_out, adjusted, float(_auc(-hardness).mean()))


def _is_above(auc: float, other: float) -> bool:
    return round(round(auc, 2) - round(other, 2), 2) >= _CLEAR


def _findings(search: Search, tries: int, leak: float, visits: int) -> list[str]:
    """Name the traps that show in these figures, and what is left once they are allowed for."""
    findings = ["one_try" if tries == 1 else "best_try"]
    if tries > 1 and _is_above(search.reported[tries - 1], search.held_out[tries - 1]):
        findings.append("luck")
    if _is_above(search.blind, 0.5):
        findings.append("drift")
    if not _is_above(search.adjusted[tries - 1], 0.5):
        return [*findings, "missed" if leak else "nothing"]
    if visits > 1:
        return [*findings, "mixed" if leak else "same_people"]
    return [*findings, "real"]


def view(tries: int, shift: float, leak: float, visits: int) -> View:
    search = measure(shift, leak, visits)
    x = np.arange(1, tries + 1)
    reported, held_out = search.reported[:tries], search.held_out[:tries]
    adjusted = search.adjusted[:tries]
    ends = [1, MOST_TRIES]
    traces = [
        style.curve(x, reported, "Best try, as reported", RED),
        style.dots([tries], reported[-1:], "", RED, 11, showlegend=False),
        style.curve(x, held_out, "Same try, new records", GREEN),
        style.dots([tries], held_out[-1:], "", GREEN, 11, showlegend=False),
        style.curve(x, adjusted, "New records, difficulty taken out", style.SERIES[0]),
        style.dots([tries], adjusted[-1:], "", style.SERIES[0], 11, showlegend=False),
        style.curve(ends, [search.blind] * 2, "Blind baseline", style.SERIES[3], "dot"),
        style.guide(ends, [0.5, 0.5], "Guessing"),
    ]
    return View(
        figure(
            traces,
            log_axis("Attacks tried", (1, 3, 10, 30, MOST_TRIES)),
            style.axis("AUC", range=[0.44, 1], hoverformat=".2f"),
        ),
        {"tries": x, "reported": reported, "held_out": held_out, "adjusted": adjusted},
        {
            "tries": str(tries),
            "group": str(GROUP),
            "people": str(-(-GROUP // visits)),
            "studies": str(STUDIES),
            "reported": number(reported[-1]),
            "held_out": number(held_out[-1]),
            "adjusted": number(adjusted[-1]),
            "blind": number(search.blind),
        },
        _findings(search, tries, leak, visits),
    )
