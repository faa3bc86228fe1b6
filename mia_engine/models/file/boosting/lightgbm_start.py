"""LightGBM's start score, which its file adds to the first tree's values and states nowhere.

It is the labels' mean, at which the gradients sum to 0, or to what the weights of two classes give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from mia_engine.models.file.boosting.boosted import Tree
from mia_engine.models.file.boosting.newton import Rule, Splits

# With weighted classes, the start is looked for among log-odds up to this size.
_REACH = 12


@dataclass(frozen=True)
class Start:
    """The raw `score`, and the `weights` of the negative and the positive rows."""

    score: float
    weights: tuple[float, float]


def start_of(
    trees: Sequence[Tree],
    splits: Sequence[Splits],
    rule: Rule,
    *,
    root: float | None,
    max_step: float,
    slope: float,
    positive: float | None,
) -> Start:
    """Work the start score out from the `trees` that hold it.

    Where their leaves were moved, the value of their `root` is used.
    `positive` is the weight of the positive rows, or None where it balances the classes.
    """
    values = np.concatenate([tree.values for tree in trees])
    weights = np.concatenate([np.asarray(tree.weights) for tree in trees])
    count = sum(np.sum(np.asarray(tree.counts)) for tree in trees)
    damped = weights + rule.l2 + np.concatenate([one.more_l2 for one in splits])
    known = np.isfinite(weights)
    if root is not None or not known.any():
        values = np.array([values.mean() if root is None else root])
        weights = np.array([np.nansum(weights) or 1.0])
        damped = weights + rule.l2
    else:
        values, weights, damped = values[known], weights[known], damped[known]

    def sides(score: float) -> tuple[float, float]:
        odds = float(np.exp(slope * score)) if positive is None else 1.0
        return max(1.0, odds), max(1.0, 1 / odds) * (positive or 1.0)

    def mean_weight(score: float) -> float:
        return float(np.dot(sides(score), expit(slope * score * np.array([-1, 1]))))

    def excess(score: float) -> float:
        """The leaves' gradients if they started here, less what the classes' weights give."""
        shown = (score - values) @ damped / rule.rate + rule.l1 * np.sign(score - values).sum()
        negative, other = sides(score)
        return float(shown - weights.sum() * (negative - other) / (slope * mean_weight(score)))

    def misfit(score: float) -> float:
        curvature = slope**2 * expit(slope * score) * expit(-slope * score) * mean_weight(score)
        return float(np.abs(np.log(curvature * count / weights.sum())))

    tried = np.array([values.min() - 1, values.max() + 1])
    if positive != 1:
        tried = np.linspace(-_REACH, _REACH, 500) / slope
    signs = np.sign([excess(one) for one in tried])
    found = [
        brentq(excess, tried[at], tried[at + 1], xtol=1e-14)
        for at in np.flatnonzero(np.diff(signs))
    ]
    score = min(found, key=misfit) if len(found) > 1 else [*found, float(values.mean())][0]
    if max_step and root is None:
        # A leaf at the limit hides part of its gradient, but lies a known way from the start.
        reach = max_step * rule.rate
        score = float(np.clip(score, values.max() - reach, values.min() + reach))
    return Start(score, sides(score))
