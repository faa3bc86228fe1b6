"""Two-sided confidence intervals for one sample of scores. `alpha` is 1 − coverage.

Where rows share people, `effects` are the design effects of the members and of the non-members.
"""

import json
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri

from mia_engine.metrics.curve import Roc
from mia_engine.metrics.people import design_effect

Interval = tuple[float, float]
Effects = tuple[float, float]

INDEPENDENT = (1.0, 1.0)
_DRAWS = 4000
# So many curves stay in the processor's cache.
_AT_ONCE = 200


def share_interval(hits: float, total: float, alpha: float = 0.05) -> Interval:
    """Clopper and Pearson's exact interval for a proportion."""
    low = betaincinv(hits, total - hits + 1, alpha / 2) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 1 - alpha / 2) if hits < total else 1.0
    return float(low), float(high)


def interval_of_marks(marked: np.ndarray, person: np.ndarray | None) -> Interval:
    """The interval for the share of rows that are marked, where rows may share people."""
    effect = design_effect(marked, person)
    return share_interval(marked.sum() / effect, len(marked) / effect)


def difference_interval(
    hits: float, members: float, alarms: float, non_members: float, alpha: float = 0.05
) -> Interval:
    """TPR − FPR at a fixed threshold, by Newcombe's square-and-add of the two rates' intervals."""
    tpr, fpr = hits / members, alarms / non_members
    tpr_low, tpr_high = share_interval(hits, members, alpha)
    fpr_low, fpr_high = share_interval(alarms, non_members, alpha)
    return (
        float(tpr - fpr - np.hypot(tpr - tpr_low, fpr_high - fpr)),
        float(tpr - fpr + np.hypot(tpr_high - tpr, fpr - fpr_low)),
    )


def auc_interval(roc: Roc, alpha: float = 0.05, effects: Effects = INDEPENDENT) -> Interval:
    """DeLong's interval, on the logit scale."""
    auc, smaller = roc.auc, min(roc.members / effects[0], roc.non_members / effects[1])
    if smaller < 2:
        return 0.0, 1.0
    variance = 0.0
    for own, other, mean, effect in (
        (roc.true_positives, roc.false_positives, 1 - auc, effects[0]),
        (roc.false_positives, roc.true_positives, auc, effects[1]),
    ):
        placement = (other[1:] + other[:-1]) / 2 / other[-1]
        variance += np.diff(own) @ (placement - mean) ** 2 / (own[-1] / effect - 1) / own[-1]
    if variance < 1e-18:
        # Perfect separation, or one big tie. This share of the records could differ unseen.
        unseen = 1 - (alpha / 2) ** (1 / smaller)
        return auc * (1 - unseen), auc + (1 - auc) * unseen
    margin = ndtri(1 - alpha / 2) * np.sqrt(variance) / (auc * (1 - auc))
    return float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin))


def curve_bounds(
    roc: Roc,
    rates: np.ndarray,
    alpha: float,
    rng: np.random.Generator,
    effects: Effects = INDEPENDENT,
) -> tuple[np.ndarray, np.ndarray]:
    """Pointwise bounds on TPR and on RTA at rising false-positive `rates`, the first of them 0.

    Each comes as two rows, low and high. They include the uncertainty of the threshold: the true
    threshold for a rate lies between the J-th and the (J+1)-th highest non-member, where J is
    binomial. Given the members above each of the two, the true TPR lies between uniform order
    statistics, as in Clopper and Pearson's interval. Whole curves are drawn, so that each can be
    averaged into an RTA.

    The upper bound allows for splitting a tie by lot. If every member ties with 2% of the
    non-members, no threshold finds anyone at 1% false alarms, but a coin finds half.
    """
    independent = max(1, round(roc.non_members / effects[1]))
    state = json.dumps(rng.bit_generator.state)
    above, rng.bit_generator.state = _drawn_above(independent, tuple(rates), state)
    rank = np.arange(independent + 2) * roc.non_members // independent
    fewest = np.append(0, roc.caught)[rank[:-1]] / effects[0]
    most = roc.caught_with_a_coin[np.minimum(rank[1:] - 1, roc.non_members)] / effects[0] + 1
    everyone = roc.members / effects[0] + 1
    bounds, drawn, totals = [], np.empty((2, len(rates), _DRAWS)), np.empty(_DRAWS)
    edges = np.zeros((min(_AT_ONCE, _DRAWS), len(rates) + 2))
    edges[:, -1] = everyone
    for caught, quantile in ((fewest, alpha / 2), (most, 1 - alpha / 2)):
        for start in range(0, _DRAWS, _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            edges[:, 1:-1] = caught.take(above[some])
            gaps = rng.standard_gamma(np.diff(edges))
            drawn[0, :, some], totals[some] = gaps[:, :-1].T, gaps.sum(axis=1)
        _add_up(drawn[0], totals, rates, means=drawn[1])
        bounds.append(_quantile(drawn, quantile))
    tpr, rta = np.clip(np.stack(bounds, axis=1), 0, 1)
    return tpr, rta


def _add_up(gaps: np.ndarray, totals: np.ndarray, rates: np.ndarray, means: np.ndarray) -> None:
    """Turn each column of `gaps` into its curve, and write its `running_mean` into `means`.

    A rate at a time, for all of the draws at once, is several times as quick as NumPy's `cumsum`.
    """
    alarms = rates / rates[1]
    reached = gaps[0].copy()
    means[0] = gaps[0] = area = reached / totals
    for at, skipped in enumerate(np.diff(alarms), 1):
        reached += gaps[at]
        np.divide(reached, totals, out=gaps[at])
        area += gaps[at] * ((skipped + 1) / 2) + gaps[at - 1] * ((skipped - 1) / 2)
        np.divide(area, alarms[at] + 1, out=means[at])


@lru_cache(maxsize=32)
def _drawn_above(count: int, rates: tuple[float, ...], state: str) -> tuple[np.ndarray, Any]:
    """How many of `count` non-members lie above each rate's threshold, in each draw.

    Every attack of an audit draws the same. So this takes a generator's state, and gives the next.
    """
    rng = np.random.default_rng()
    rng.bit_generator.state = json.loads(state)
    between = rng.multinomial(count, np.diff([*rates, 1.0]), size=_DRAWS)
    above = np.cumsum(between, axis=1) - between
    return above.astype(np.min_scalar_type(count)), rng.bit_generator.state


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """NumPy's, along the last axis, but three times as quick. It reorders the values."""
    below, fraction = divmod((values.shape[-1] - 1) * share, 1)
    values.partition(at := int(below) + 1)
    return np.quantile([values[..., :at].max(axis=-1), values[..., at]], fraction, axis=0)


def running_mean(curves: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """RTA of TPR curves known at `rates` only, the first two of which are 0 and 1/n.

    The false-alarm counts that `rates` skips are filled in along straight lines.
    """
    alarms = rates / rates[1]
    skipped = np.diff(alarms)
    sums = curves[..., 1:] * (skipped + 1) / 2 + curves[..., :-1] * (skipped - 1) / 2
    return np.cumsum(np.concatenate([curves[..., :1], sums], axis=-1), axis=-1) / (alarms + 1)
