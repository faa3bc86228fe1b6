"""The sums in the leaves of a decision tree, or of a forest, whose leaves average their labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from mia_engine.models.file.class_weights import weights_for
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
    ONLY_VALUES,
    leaves_reached,
    sums_by_leaf,
)
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, Sums, kinds_of

# A label may have been kept in 32 bits, on its way to the model or in the file.
_PRECISION = 2.0**-23
# So many members, none of whom a tree left out, show that there was no bootstrap.
_MANY = 30
# Each row's share of a leaf's impurity, from its label and the leaf's value.
IMPURITIES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "squared_error": lambda label, value: (label - value) ** 2,
    "friedman_mse": lambda label, value: (label - value) ** 2,
    "absolute_error": lambda label, value: np.abs(label - value),
    "poisson": lambda label, value: xlogy(label, np.abs(label / np.maximum(value, 1e-300))),
}


@dataclass(frozen=True)
class Draw:
    """How a tree drew its rows.

    A member adds `rate` to its leaf's count on average, and that may differ by class. The factor on
    it has this `variance`. Drawn rows differ in weight, as when a bootstrap draws one twice, and
    `unevenness` is the variance of a row's weight over its squared mean.
    """

    rate: float | np.ndarray = 1.0
    variance: float | np.ndarray = 0.0
    unevenness: float = 0.0


def count_batch(leaf: np.ndarray, rows: np.ndarray, draw: Draw) -> Batch:
    """Only how many `rows` each leaf has."""
    terms = np.full((len(leaf), 1), np.mean(draw.rate))
    return Batch(
        leaf, terms, rows[:, None], COUNT_ROUNDING, ("count",), float(np.mean(draw.variance))
    )


def class_batch(
    leaf: np.ndarray, labels: np.ndarray, rows: np.ndarray, shares: np.ndarray, draw: Draw
) -> Batch:
    """Each leaf has this many `rows`, of which each class has one of the `shares`, by weight.

    How often a row was drawn says no more of membership than that it was drawn. So the totals count
    distinct rows, which is exact for a leaf of one class, and right on average for the others.
    """
    own = (labels[:, None] == np.arange(shares.shape[1])).astype(float)
    totals = rows[:, None] * shares
    rounding = COUNT_ROUNDING + np.sqrt(draw.unevenness * totals * np.maximum(1 - shares, 0))
    kinds = kinds_of(weight=shares.shape[1])
    if np.ndim(draw.rate):
        return Batch(leaf, own * draw.rate, totals, rounding, kinds, np.diag(draw.variance))
    # The count takes the first class's place, since it holds even if the labels were others.
    own[:, 0], totals[:, 0], rounding[:, 0] = 1, rows, COUNT_ROUNDING
    return Batch(leaf, own * draw.rate, totals, rounding, ("count", *kinds[1:]), draw.variance)


def value_batch(
    leaf: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    impurity: np.ndarray,
    criterion: str,
    draw: Draw,
) -> Batch:
    """A regression tree's counts, and its sums of labels and impurities about each leaf's value.

    A leaf with no impurity says more than its sum: it has no row with another label.
    """
    summed = partial(np.bincount, leaf, minlength=len(rows))
    miss, error = labels - values[leaf], _PRECISION * (np.abs(labels) + np.abs(values[leaf]))
    scale = np.abs(values) ** (2 if criterion in ("squared_error", "friedman_mse") else 1)
    pure = (rows == 1) | (impurity <= 1e-14 * scale + 3e-16)
    first = np.where(pure[leaf], np.abs(miss) > error, miss)
    second = IMPURITIES[criterion](labels, values[leaf])
    terms = np.column_stack([np.ones(len(leaf)), first, second])
    # A median is no sum.
    median = ~pure & (criterion == "absolute_error")
    totals = np.column_stack(
        [rows, np.where(median, np.nan, 0), np.where(pure, np.nan, rows * impurity)]
    )
    reached = np.maximum(summed(), 1)
    spread = [summed(one**2) / reached - (summed(one) / reached) ** 2 for one in (first, second)]
    uneven = np.sqrt(draw.unevenness * rows * np.maximum(spread, 0))
    slope = 1 + np.abs(miss) if criterion != "poisson" else 1 + np.abs(np.log1p(np.abs(miss)))
    inexact = np.sqrt([summed(error**2), summed((2 * slope * error) ** 2)]) + 1e-12
    rounding = np.where(pure, COUNT_ROUNDING, uneven + inexact).T
    rounding = np.column_stack([np.full(len(rows), COUNT_ROUNDING), rounding])
    return Batch(
        leaf, terms * draw.rate, totals, rounding, ("count", "value", "value"), draw.variance
    )


def sums_of_values(
    leaves: Callable[[Any], np.ndarray], values: Sequence[np.ndarray], *, classifies: bool
) -> Sums:
    """The sums in a file that has lost its counts, as an export to ONNX has.

    `leaves` gives each row's place in each tree's `values`, with a column for each tree. Those have
    a row for each place: every class's share of the leaf, or its mean label. Other nodes hold NaN.
    """
    return partial(_replay_values, leaves, values, classifies)


def _replay_values(
    leaves: Callable[[Any], np.ndarray],
    values: Sequence[np.ndarray],
    classifies: bool,
    candidates: Candidates,
) -> Replay:
    labels = np.asarray(candidates.labels)
    reached = leaves_reached(leaves, candidates.rows, values)

    def batches(choice: Choice) -> Iterator[Batch]:
        weights = weights_for(labels, choice.get("class_weights"))
        # Balanced weights are only estimated, from the candidates.
        variance = float(choice["bootstrap"]) + np.mean(weights**2 - 1) / len(labels)
        for leaf, own in zip(reached, values, strict=True):
            own = np.reshape(own, (len(own), -1)).astype(float)
            yield _means_batch(leaf.astype(np.intp), labels, own, classifies, weights, variance)

    bootstrap: tuple[bool, ...] = (False, True)
    if len(values) > 1:
        bootstrap = _bootstraps(batches({"bootstrap": True}), values if classifies else None)
    omitted: dict[str, Sequence[Any]] = {"bootstrap": bootstrap}
    if classifies:
        omitted["class_weights"] = (None, "balanced")
    return Replay(batches, len(values), omitted, notes=(ONLY_VALUES,))


def _bootstraps(batches: Iterator[Batch], shares: Sequence[np.ndarray] | None) -> tuple[bool, ...]:
    """The values to try. A bootstrap leaves out of one tree some who filled a leaf of another."""
    filled: Any = False
    absent: Any = False
    for at, one in enumerate(batches):
        same, lone = one.terms[:, 0] > 0, one.totals[:, 0] == 1
        pure: Any = (
            lone if shares is None else (np.asarray(shares[at]) > 1 - _PRECISION).any(axis=1)
        )
        filled, absent = filled | (same & lone[one.leaf]), absent | (~same & pure[one.leaf])
    if np.sum(filled & absent) > np.sum(filled) / 10:
        return (True,)
    return (False,) if np.sum(filled) >= _MANY and not np.any(filled & absent) else (True, False)


def _means_batch(
    leaf: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray,
    classifies: bool,
    weights: np.ndarray,
    variance: float,
) -> Batch:
    """A leaf's labels average to its value. And no leaf is empty, so a lone candidate filled it."""
    summed = partial(np.bincount, leaf, minlength=len(values))
    aims = labels[:, None] == np.arange(values.shape[1]) if classifies else labels[:, None]
    misses = np.nan_to_num(aims - values[leaf])
    errors = _PRECISION * (1 if classifies else np.abs(aims)) * np.ones_like(misses)
    same = (np.abs(misses) <= 2 * errors).all(axis=1)
    if classifies:
        misses, errors = misses[:, 1:], errors[:, 1:]
    rounding = sums_by_leaf(leaf, weights[:, None] * errors, len(values)) + 1e-12
    totals = np.where(np.isnan(values[:, :1]), np.nan, np.zeros_like(rounding))
    # A mean of several labels may equal another label by chance, if labels recur.
    certain = classifies or len(np.unique(labels)) > len(labels) / 10
    lone = np.where((summed(same) == 1) & certain, 1, np.nan)
    sampling = np.zeros((1 + misses.shape[1],) * 2)
    sampling[1:, 1:] = variance
    return Batch(
        leaf,
        np.column_stack([same, weights[:, None] * misses]),
        np.column_stack([lone, totals]),
        np.column_stack([np.full(len(values), 0.2), rounding]),
        kinds_of(weight=1, value=misses.shape[1]),
        sampling,
    )
