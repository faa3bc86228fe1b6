"""A linear model's sums: where training ended, the gradient of its penalised loss is zero."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy import sparse

from mia_engine.models.file.losses import Loss
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError

HOLDS = "Its coefficients, at which the training rows' gradients add up to the penalty's."
# The most equations, and the most terms in all of them, that one model gives.
MOST_EQUATIONS = 3_000
MOST_TERMS = 24_000_000


@dataclass(frozen=True)
class Objective:
    """Training minimised the rows' summed `loss`, plus `l2` / 2 × |w|² and `l1` × |w|₁.

    A penalty `per_row` is beside the mean loss instead. Intercepts have `intercept_share` of it, or
    were not fitted if that is None. A coefficient at 0 may be there because they must be
    `positive`. `class_weights` that are "balanced" are estimated from the candidates, and those
    for `own_class_only` count only in the class's own problem against the others.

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
    class_weights: tuple[float, ...] | Literal["balanced"] | None = None
    own_class_only: bool = False
    error: float = 1e-2
    corner: float = 0.0


@dataclass(frozen=True)
class Linear:
    """`coefficients` have a row for each raw score, and `numbers` makes a matrix of the rows.

    `omitted` lists values to try for any field of the `objective`, the likeliest first.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    objective: Objective
    numbers: Callable[[Any], Any] = np.asarray
    omitted: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    trained_on: float | None = None
    notes: tuple[str, ...] = ()
    inexact: str = ""

    def sums(self, candidates: Candidates) -> Replay:
        rows = sparse.csc_array(self.numbers(candidates.rows), dtype=float)
        weights = np.column_stack([self.coefficients, self.intercepts]).astype(float)
        if rows.shape[1] != self.coefficients.shape[1] or not np.isfinite(weights).all():
            raise UnreadError("Its coefficients are damaged, or are not one for each column.")
        rows = sparse.hstack([rows, np.ones((rows.shape[0], 1))], format="csc")
        kept, notes = rarest_columns(rows, len(weights))
        own = rows[:, kept], weights[:, kept], kept == rows.shape[1] - 1, rows @ weights.T
        batches = partial(self._batches, *own, candidates)
        return Replay(
            batches, 1, self.omitted, self.trained_on, self.notes + notes, inexact=self.inexact
        )

    def _batches(
        self,
        rows: Any,
        weights: np.ndarray,
        constant: np.ndarray,
        raw: np.ndarray,
        candidates: Candidates,
        choice: Choice,
    ) -> Iterator[Batch]:
        objective, labels = replace(self.objective, **choice), np.asarray(candidates.labels)
        given = np.ones(len(labels)) if candidates.weights is None else candidates.weights
        below, above = (
            given[:, None] * _slopes(objective, raw + side * objective.corner, labels)
            for side in (-1, 1)
        )
        slopes = (below + above) / 2
        share = np.where(constant, objective.intercept_share or 0.0, 1.0)
        l2, l1 = (np.reshape(one, (-1, 1)) for one in (objective.l2, objective.l1))
        # liblinear's intercept is the coefficient of a constant column, which may not be 1.
        l2, l1 = l2 * share**2 * np.ones_like(weights), l1 * share * np.ones_like(weights)
        pull = (l2 * weights + l1 * np.sign(weights)).ravel()
        terms = sparse.hstack([sparse.diags_array(one) @ rows for one in slopes.T], format="csr")
        size = np.sqrt(terms.multiply(terms).sum(axis=0) / 4)
        variance = (objective.error * size) ** 2 + _weights_doubt(objective, terms, labels)
        variance += (rows.multiply(rows).T @ (above - below) ** 2).T.ravel() / 12
        # The gradient of a coefficient at 0 is only known to be within its penalty.
        at_zero, members = (weights == 0).ravel(), self.trained_on or len(labels) / 2
        variance += at_zero * (l1.ravel() * (members if objective.per_row else 1)) ** 2 / 3
        totals = -pull
        if objective.per_row and pull.any():
            terms = terms + sparse.csr_array(given[:, None]) @ sparse.csr_array([pull])
            totals = np.zeros(len(pull))
        constants = np.tile(constant, len(weights))
        totals[constants & (objective.intercept_share is None)] = np.nan
        totals[at_zero & ~constants & objective.positive] = np.nan
        rounding = np.sqrt(variance) + 1e-9 * np.abs(pull) + 1e-12
        leaf = np.zeros(len(labels), np.intp)
        yield Batch(leaf, terms, totals[None], rounding[None], ("value",) * len(totals))


def most_equations(records: int) -> int:
    return min(MOST_EQUATIONS, MOST_TERMS // records)


def rarest_columns(rows: sparse.csc_array, each: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """As many columns as the limits allow, with `each` equations apiece, and a note of any cut.

    The rarest say most of each record that has them.
    """
    filled = np.diff(rows.indptr)
    order = np.argsort(filled, kind="stable")[np.count_nonzero(filled == 0) :]
    kept = np.sort(order[: max(1, most_equations(rows.shape[0]) // each)])
    note = f"Its equations are those of the rarest {len(kept):,} of its {len(order):,} columns."
    return kept, (note,) if len(kept) < len(order) else ()


def _slopes(objective: Objective, raw: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The gradient of each candidate's weighted loss in each raw score."""
    classes = np.arange(raw.shape[1]) if raw.shape[1] > 1 else np.ones(1)
    aims = labels[:, None] == classes if objective.loss.classifies else labels[:, None]
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        slopes = objective.loss.slopes(raw, aims.astype(float))[0]
    # A record whose label the loss cannot take is no member, and must spoil no sum.
    slopes = np.where(np.isfinite(slopes), slopes, 0.0)
    if objective.class_weights is None:
        return slopes
    by_class: Any = objective.class_weights
    if isinstance(by_class, str):
        counts = np.bincount(labels[labels >= 0], minlength=max(2, raw.shape[1]))
        by_class = counts.mean() / np.maximum(counts, 1)
    weights = np.asarray(by_class)[labels][:, None]
    if objective.own_class_only and raw.shape[1] > 1:
        weights = np.where(aims, weights, 1.0)
    return slopes * weights


def _weights_doubt(objective: Objective, terms: Any, labels: np.ndarray) -> np.ndarray | float:
    """The variance in each sum that comes of estimating balanced class weights."""
    if objective.class_weights != "balanced":
        return 0.0
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    relative = np.sqrt(1 / counts - 1 / len(labels))[places] / 2
    by_class = sparse.csr_array((relative, (places, np.arange(len(labels))))) @ terms
    return np.asarray(by_class.multiply(by_class).sum(axis=0))
