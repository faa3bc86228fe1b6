"""The share of members found, against non-members that are weighted to resemble them."""

from collections.abc import Sequence

import numpy as np

from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import Interval, curve_bounds
from mia_engine.metrics.people import design_effects
from mia_engine.metrics.summary import REPORTED_RATES
from mia_engine.review.drift.adjustment import Adjustment

_TAIL = 0.1

Rates = dict[str, tuple[float, Interval] | None]


def weighted_rates(
    adjustment: Adjustment,
    scores: np.ndarray,
    parts: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> tuple[Rates, int]:
    """TPR and its interval at each reported rate, and the effective number of non-members."""
    others = np.flatnonzero(~adjustment.member)
    others = others[np.argsort(-scores[others], kind="stable")]
    whole = _weighted_roc(adjustment, scores, np.flatnonzero(adjustment.member), others)
    rates = np.array([0, *REPORTED_RATES])

    def bounds_of(part: np.ndarray) -> np.ndarray:
        # The non-members are already counted as what they are worth.
        effect = design_effects(adjustment.member[part], scores[part], adjustment.units[part])[0]
        members, own = np.flatnonzero(part & adjustment.member), others[part[others]]
        roc = whole if part.all() else _weighted_roc(adjustment, scores, members, own)
        return curve_bounds(roc, rates, 0.05 / len(parts), rng, (effect, 1.0))[0]

    bounds = np.mean([bounds_of(part) for part in parts], axis=0)
    found: Rates = {}
    for rate, (low, high) in zip(REPORTED_RATES, bounds.T[1:].tolist(), strict=True):
        tpr = whole.tpr_at(rate)
        found[str(rate)] = None if tpr is None else (tpr, (min(low, tpr), max(high, tpr)))
    return found, whole.non_members


def _weighted_roc(
    adjustment: Adjustment, scores: np.ndarray, members: np.ndarray, others: np.ndarray
) -> Roc:
    """The `members` against as many weighted quantiles of the non-members as those are worth.

    `others` are the non-members' rows, the highest score first.
    """
    odds = adjustment.chance[others] / (1 - adjustment.chance[others])
    weights = odds / odds.sum()
    reached = np.cumsum(weights)
    # Kish's number is an average. The threshold lies among the highest scores, which may be fewer.
    errors = np.bincount(adjustment.units[others], weights * ((reached <= _TAIL) - _TAIL))
    worth = min(
        1 / float(weights @ weights), _TAIL * (1 - _TAIL) / max(float(errors @ errors), 1e-12)
    )
    count = max(1, round(worth))
    quantiles = others[np.searchsorted(reached, (np.arange(count) + 0.5) / count)]
    rows = np.append(members, quantiles)
    return Roc.of(adjustment.member[rows], scores[rows])
