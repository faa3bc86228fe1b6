"""Does a score still tell membership, once all that the records show is allowed for?

This is Shah and Peters' generalised covariance measure: take what the records explain out of both
membership and the score, and test the mean product of what is left. Its bias is the product of the
two fits' errors, and more records do not shrink it. So each test also says how much a hidden
difference might give.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from mia_engine.metrics.curve import unit_ranks
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.review.drift.adjustment import Adjustment, explained, orthonormal, without
from mia_engine.review.result.drift import Remainder

_TAIL_KNOTS = (0.8, 0.9, 0.95, 0.98)
_LEAST_HIDDEN = 0.02
# The most by which the difference seen in ease is scaled up for the unexplained part of a score.
_MOST_SCALED = 2.0


def remainders(
    adjustment: Adjustment, scores: np.ndarray, parts: Sequence[np.ndarray], unlisted: float
) -> dict[str, Remainder]:
    """The adjusted tests of the rank, and of being in each top share.

    `parts` are masks of the records that must be tested apart. `unlisted` is from
    `hidden_by_unlisted`.
    """
    weight, basis = adjustment.weight, adjustment.basis
    rank = np.empty(len(scores), dtype=np.float32)
    for part in parts:
        rank[part] = unit_ranks(scores[part])
    # The tails bend where no one column does, so each attack adds a spline of its own fit.
    expected = unit_ranks(explained(weight * rank, basis) / weight).astype(np.float32)
    bends = np.array([weight * (expected - knot).clip(0) for knot in _TAIL_KNOTS]).T
    bends = orthonormal(without(bends, basis))
    tops = {name: _in_top(scores, parts, share) for name, share in TOP_SHARES.items()}
    statistics = {"auc": rank} | tops
    weighted = np.array([weight * one for one in statistics.values()]).T
    ease = basis[:, adjustment.first_of_ease :]
    by_ease, left = explained(weighted, ease), without(without(weighted, basis), bends)
    surprise = without(adjustment.surprise, bends).astype(float)
    found = {}
    for place, name in enumerate(statistics):
        own = left[:, place].astype(float)
        hidden = _LEAST_HIDDEN + unlisted + _hidden_by_ease(adjustment, by_ease[:, place], own)
        found[name] = _tested(adjustment, surprise, own, parts, hidden)
    return found


def hidden_by_unlisted(adjustment: Adjustment, loss: np.ndarray, overlap: float) -> float:
    """The correlation that may come from what the model sees and the records do not list.

    Where the records explain none of the target's loss, it is the whole visible difference over
    again. It falls with the square of the share that they leave unexplained.
    """
    weight, surprise, rank = adjustment.weight, adjustment.surprise, unit_ranks(loss)
    weighted = (weight * (rank - np.average(rank, weights=weight**2))).astype(np.float32)
    left = without(weighted, adjustment.basis)
    by_membership = float(left @ surprise) ** 2 / max(float(surprise @ surprise), 1e-9)
    whole = float(weighted @ weighted) - by_membership
    unexplained = (float(left @ left) - by_membership) / whole if whole > 1e-9 else 1.0
    return float(np.sqrt(1 - overlap) * unexplained**2)


def _hidden_by_ease(adjustment: Adjustment, by_ease: np.ndarray, left: np.ndarray) -> float:
    """The correlation if the groups differ in unseen difficulty as they do in the seen kind.

    This is Altonji, Elder and Taber's equal selection: the same slope for both parts of the score.
    """
    size = float(np.linalg.norm(by_ease))
    if size < 1e-6:
        return 0.0
    slope = max(0.0, float((adjustment.weight * adjustment.ease_logit) @ by_ease)) / size
    return float(slope / np.sqrt(len(left)) * min(_MOST_SCALED, np.linalg.norm(left) / size))


def _tested(
    adjustment: Adjustment,
    surprise: np.ndarray,
    left: np.ndarray,
    parts: Sequence[np.ndarray],
    hidden: float,
) -> Remainder:
    """Cross-fitted halves depend on each other: Bonferroni for the test, averages for the rest."""
    excess, error, correlation, spread = np.transpose(
        [_measured(adjustment, surprise, left, part) for part in parts]
    )
    margin = -ndtri(0.025 / len(parts)) * error.mean()
    surest = np.argmax((correlation - hidden) / spread)

    def p_value(beyond: float) -> float:
        return float(min(1, len(parts) * ndtr((beyond - correlation) / spread).min()))

    return Remainder(
        excess=float(excess.mean().clip(-1, 1)),
        interval=tuple((excess.mean() + np.array([-margin, margin])).clip(-1, 1)),
        p_value=p_value(0),
        p_value_hidden=p_value(hidden),
        correlation=float(correlation[surest]),
        correlation_error=float(spread[surest]),
        hidden=hidden,
        parts=1 if len(parts) == 1 else 2,
    )


def _measured(
    adjustment: Adjustment, surprise: np.ndarray, left: np.ndarray, part: np.ndarray
) -> tuple[float, float, float, float]:
    """The members' lead and its standard error; then both as a correlation.

    The variance is the larger of the model's and the one seen between independent units.
    """
    surprise, left = surprise[part], left[part]
    squares, lead = float(left @ left), float(((adjustment.weight[part] * surprise) ** 2).sum())
    if min(squares, lead) < 1e-9:
        return 0.0, 1.0, 0.0, 1.0
    products = surprise * left
    seen = (np.bincount(adjustment.units[part], products - products.mean()) ** 2).sum()
    total, error = float(products.sum()), float(np.sqrt(max(squares, seen / adjustment.freedom)))
    scale = float(np.sqrt(squares * len(left)))
    return total / lead, error / lead, total / scale, error / scale


def _in_top(scores: np.ndarray, parts: Sequence[np.ndarray], share: float) -> np.ndarray:
    """1 for the top records of each part. Those tied at the edge share what places remain."""
    inside = np.empty(len(scores), dtype=np.float32)
    for part in parts:
        own = scores[part]
        top = max(1, round(share * len(own)))
        edge = np.partition(own, -top)[-top]
        above, tied = own > edge, own == edge
        inside[part] = above + tied * (top - above.sum()) / tied.sum()
    return inside
