"""A linear model's sums: where training ended, the gradient of its penalised loss is zero."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.class_weights import ClassWeights, weights_for
from mia_engine.models.file.columns.column_sums import Layout
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError

HOLDS = "Its coefficients, at which the training rows' gradients add up to the penalty's."


@dataclass(frozen=True)
class Objective:
    """Training minimised the rows' summed `loss`, plus `l2` / 2 × |w|² and `l1` × |w|₁.

    A penalty `per_row` is beside the mean loss instead. Intercepts have `intercept_share` of it, or
    were not fitted if that is None. A coefficient at 0 may be there because they must be
    `positive`. With `own_class_only`, a class's weight counts only in its own problem against
    the others.

    The optimiser stopped short of zero, by this `error` as a share of what one member more or less
    in every place would change. Where the loss has a corner, as a hinge does, a raw score within
    `corner` of it may have the gradient of either side.
    """

    loss: Loss
    l2: float | tuple[float, ...] = 0.0
    l1: float | tuple[float, ...] = 0.0
    per_row: bool = False
    intercept_share: float | None = 0.0
    positive: bool = False
    class_weights: ClassWeights = None
    own_class_only: bool = False
    error: float = 1e-2
    corner: float = 0.0


@dataclass(frozen=True)
class Linear:
    """A linear model, as its file describes it.

    `coefficients` have a row for each raw score, and `numbers` makes a matrix of the rows.
    `omitted` lists values to try for any field of the `objective`, the likeliest first.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    objective: Objective
    numbers: Callable[[Any], Any] = np.asarray
    omitted: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inexact: str = ""

    def sums(self, candidates: Candidates) -> Replay:
        rows = sparse.csc_array(self.numbers(candidates.rows), dtype=float)
        weights = np.column_stack([self.coefficients, self.intercepts]).astype(float)
        if rows.shape[1] != self.coefficients.shape[1] or not np.isfinite(weights).all():
            raise UnreadError("Its coefficients are damaged, or are not one for each column.")
        rows = sparse.hstack([rows, np.ones((rows.shape[0], 1))], format="csc")
        rows.eliminate_zeros()
        per_row = self.objective.per_row or any(self.omitted.get("per_row", ()))
        layout = Layout.of(rows, len(weights), np.asarray(weights.any(axis=0)) if per_row else None)
        batches = partial(self._batches, layout, rows, weights.T, candidates)
        notes, count = self.notes + layout.notes, len(layout.groups)
        return Replay(batches, count, self.omitted, notes=notes, inexact=self.inexact)

    def _batches(
        self, layout: Layout, rows: Any, weights: np.ndarray, candidates: Candidates, choice: Choice
    ) -> Iterator[Batch]:
        """The `weights` have a row for each column, and the intercepts last."""
        objective, labels = replace(self.objective, **choice), np.asarray(candidates.labels)
        given = np.ones(len(labels)) if candidates.weights is None else candidates.weights
        raw, squares = rows @ weights, rows.power(2).T
        below, above = (
            given[:, None] * _slopes(objective, raw + side * objective.corner, labels)
            for side in (-1, 1)
        )
        slopes, share = (below + above) / 2, np.ones((len(weights), 1))
        # liblinear's intercept is the coefficient of a constant column, which may not be 1.
        share[-1] = objective.intercept_share or 0.0
        l2, l1 = np.asarray(objective.l2) * share**2, np.asarray(objective.l1) * share
        pull = l2 * weights + l1 * np.sign(weights)
        variance = squares @ ((objective.error * slopes) ** 2 / 4 + (above - below) ** 2 / 12)
        if objective.class_weights == "balanced":
            variance += _variance_from_balancing(rows, slopes, labels)
        # The gradient of a coefficient at 0 is only known to be within its penalty.
        rows_in_penalty = given.sum() / 2 if objective.per_row else 1
        variance += (weights == 0) * (l1 * rows_in_penalty) ** 2 / 3
        totals = np.zeros_like(pull) if objective.per_row else -pull
        if objective.positive:
            totals[weights == 0] = np.nan
        if objective.intercept_share is None:
            totals[-1] = np.nan
        rounding = np.sqrt(variance) + 1e-9 * np.abs(pull) + 1e-12
        added = pull if objective.per_row else None
        return layout.batches(rows, slopes, totals, rounding, added, given)


def _slopes(objective: Objective, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The gradient of each candidate's weighted loss in each raw score."""
    aims = objective.loss.aims(labels, raw.shape[1])
    slopes = objective.loss.finite_slopes(raw, aims)[0]
    if objective.class_weights is None:
        return slopes
    by_class = objective.class_weights
    if isinstance(by_class, str):
        # A model of some classes was balanced without the others, whose label is -1.
        counts = np.bincount(labels[labels >= 0], minlength=max(2, raw.shape[1]))
        by_class = tuple(counts.mean() / np.maximum(counts, 1))
    weights = weights_for(labels, by_class)[:, None]
    if objective.own_class_only and raw.shape[1] > 1:
        weights = np.where(aims, weights, 1.0)
    return slopes * weights


def _variance_from_balancing(rows: Any, slopes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The variance in each sum that comes of estimating balanced class weights."""
    variance, by_row = np.zeros((rows.shape[1], slopes.shape[1])), rows.tocsr()
    for label, count in zip(*np.unique(labels, return_counts=True), strict=True):
        own = labels == label
        variance += (by_row[own].T @ slopes[own] / 2) ** 2 * (1 / count - 1 / len(labels))
    return variance
