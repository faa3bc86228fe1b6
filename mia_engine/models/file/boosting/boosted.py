"""A boosted model's leaves, in one form for every library, and the replay of its training."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.class_weights import (
    ClassWeights,
    by_class,
    weights_for,
    weights_variance,
)
from mia_engine.models.file.leaves import COUNT_ROUNDING, SINGLE, leaves_reached
from mia_engine.models.file.sums import Batch, Candidates, Choice, Kind, Replay, UnreadError

_LEAST_ROUNDING = 1e-9
# Splits are chosen where a sample's gradients stand out, so their sums have this much more noise.
_CHOSEN = 1.5

# One kind of sum: each candidate's term, each leaf's total, and that total's rounding.
_Column = tuple[Kind, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Tree:
    """What a file holds of one tree's leaves.

    Each array has a place for each leaf. Other nodes may have places too, which hold NaN.
    `values` are added to one `output` of the raw score, or have a column for every output.
    `counts` are numbers of rows, and `weights` are sums of curvatures.

    A leaf's Newton step is its value over the rate, unless the file shows the `steps` in another
    way. A leaf that took no such step has NaN there. Where the file shows it, `penalty` is the
    slope of the L1 and L2 penalties at each step.
    """

    values: np.ndarray
    counts: np.ndarray | None = None
    weights: np.ndarray | None = None
    output: int = 0
    steps: np.ndarray | None = None
    penalty: np.ndarray | None = None

    def gradients(self) -> np.ndarray:
        """Each leaf's sum of gradients, or NaN where the file does not show it."""
        if self.steps is None or self.weights is None or self.penalty is None:
            return np.full(len(self.values), np.nan)
        return -self.steps * self.weights - self.penalty


@dataclass(frozen=True)
class OneSide:
    """LightGBM's GOSS. After some `rounds`, a tree sees the `top` share of the rows by their
    gradients, and a share of `others` at random, whose gradients it scales up."""

    rounds: int
    top: float
    others: float


@dataclass(frozen=True)
class Settings:
    """How the trees were fitted. Without a `loss`, only their counts can be replayed.

    `start` has a raw score for each output. Each tree saw this `row_share` of the rows, or of each
    class.
    """

    loss: Loss | None = None
    start: Sequence[float] = (0.0,)
    rate: float = 1.0
    l2: float = 0.0
    l1: float = 0.0
    max_step: float = 0.0
    row_share: float | tuple[float, ...] = 1.0
    class_weights: ClassWeights = None
    mean_weight: float = 1.0
    one_side: OneSide | None = None
    # Whether the rows had the weights that the candidates carry.
    row_weights: bool = False


@dataclass(frozen=True)
class Boosted:
    """A boosted model, as its file describes it.

    `leaves` gives each row's place in each of the `trees`, with a column for each tree.
    `omitted` lists values to try for any field of the `settings`, the likeliest first. Those that
    are `smooth` may lie between them. The `earlier` trees were trained on other rows.
    The trees of a round share their gradients, and `per_draw` trees in a row share their sample of
    the rows. `precision` is the relative error of the library's arithmetic, and `step_error` that
    of a step, where the rate or the penalties are not known exactly.
    """

    trees: Sequence[Tree]
    leaves: Callable[[Any], np.ndarray]
    settings: Settings
    omitted: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    per_round: int = 1
    per_draw: int = 1
    precision: float = SINGLE
    trained_on: float | None = None
    notes: tuple[str, ...] = ()
    smooth: tuple[str, ...] = ()
    earlier: int = 0
    step_error: float = 0.0

    def sums(self, candidates: Candidates) -> Replay:
        reached = leaves_reached(self.leaves, candidates.rows, [one.values for one in self.trees])
        batches = partial(self._batches, reached, candidates)
        count = len(self.trees) - self.earlier
        omitted = dict(self.omitted)
        if candidates.weights is not None:
            omitted["row_weights"] = (True, False)
        return Replay(
            batches,
            count,
            omitted,
            self.trained_on,
            self.notes,
            smooth=self.smooth,
            scales=("row_share", "mean_weight"),
        )

    def _batches(
        self, reached: np.ndarray, candidates: Candidates, choice: Choice
    ) -> Iterator[Batch]:
        settings = replace(self.settings, **choice)
        rows = _Rows(candidates, settings)
        for first in range(0, len(self.trees), self.per_round):
            if first >= self.earlier:
                rows.start_round(self.precision, 1 + first // self.per_round)
            for at in range(first, min(first + self.per_round, len(self.trees))):
                tree, leaf = self.trees[at], reached[at].astype(np.intp)
                if at >= self.earlier:
                    yield self._batch(tree, leaf, rows, settings)
                rows.add(tree, leaf)

    def _batch(self, tree: Tree, leaf: np.ndarray, rows: "_Rows", settings: Settings) -> Batch:
        columns = list(self._columns(tree, leaf, rows, settings))
        if not columns:
            raise UnreadError("Its trees hold no counts, and its loss cannot be replayed.")
        kinds, *each = zip(*columns, strict=True)
        terms, totals, rounding = map(np.column_stack, each)
        terms *= rows.share[:, None]
        # Trees that share a sample share part of its noise, so each is allowed more.
        noise = np.sqrt(self.per_draw) * _typical(1 / rows.share - 1, terms)
        if "value" in kinds:
            noise *= _CHOSEN
        return Batch(leaf, terms, totals, rounding, kinds, noise + rows.weight_variance)

    def _columns(
        self, tree: Tree, leaf: np.ndarray, rows: "_Rows", settings: Settings
    ) -> Iterator[_Column]:
        summed = partial(np.bincount, leaf, minlength=len(tree.values))
        if tree.counts is not None:
            yield (
                "count",
                np.ones(len(leaf)),
                tree.counts,
                np.full(len(tree.counts), COUNT_ROUNDING),
            )
        if settings.loss is None:
            return
        outputs = [tree.output] if tree.values.ndim == 1 else range(tree.values.shape[1])
        if tree.weights is not None:
            curvature = sum(rows.curvature[output] for output in outputs)
            error = sum(summed(rows.curvature_error[output]) for output in outputs)
            yield "weight", np.asarray(curvature), tree.weights, _LEAST_ROUNDING + np.asarray(error)
        steps = tree.values / settings.rate if tree.steps is None else tree.steps
        for output, step in zip(outputs, steps.reshape(len(steps), -1).T, strict=True):
            stated = settings.l2 * step + settings.l1 * np.sign(step)
            total = -stated if tree.penalty is None else -tree.penalty
            total[_was_cut(step, settings)] = np.nan
            taken = np.nan_to_num(step)
            term = rows.gradient[output] + taken[leaf] * rows.curvature[output]
            error = summed(rows.gradient_error[output]) + self.precision * np.abs(total)
            error += np.abs(taken) * summed(rows.curvature_error[output])
            if self.step_error:
                error += self.step_error * np.abs(taken * summed(rows.curvature[output]) - total)
            yield "value", term, total, _LEAST_ROUNDING + np.nan_to_num(error)


def _was_cut(step: np.ndarray, settings: Settings) -> np.ndarray:
    """A step that is 0 or at its limit only bounds the leaf's gradient."""
    limit = settings.max_step * (1 - 1e-5) or np.inf
    return (step == 0) | ~(np.abs(step) < limit)


def _typical(variance: np.ndarray, terms: np.ndarray) -> float:
    """One variance for all the rows: that of the noisiest kind of sum."""
    if not np.ptp(variance):
        return float(variance[0])
    squares = terms**2
    return float(np.max(variance @ squares / (squares.sum(axis=0) + 1e-300)))


class _Rows:
    """The candidates as training goes on. Slopes and their errors have a row for each output."""

    def __init__(self, candidates: Candidates, settings: Settings) -> None:
        self.loss, labels = settings.loss, np.asarray(candidates.labels)
        self.raw = np.tile(np.asarray(settings.start, float)[:, None], len(labels))
        if candidates.offset is not None and self.loss:
            self.raw += np.reshape(candidates.offset, (len(labels), -1)).T
        self.weight = weights_for(labels, settings.class_weights) * settings.mean_weight
        self.weight_variance = weights_variance(labels, settings.class_weights)
        if settings.row_weights and candidates.weights is not None:
            self.weight = self.weight * candidates.weights
        self.share, self.one_side = by_class(labels, settings.row_share), settings.one_side
        if self.loss:
            self.aims = np.asfortranarray(self.loss.aims(labels, len(self.raw)))

    def start_round(self, precision: float, number: int) -> None:
        if not self.loss:
            return
        gradient, curvature = (one.T for one in self.loss.finite_slopes(self.raw.T, self.aims))
        self.gradient, self.curvature = gradient * self.weight, curvature * self.weight
        # The raw score is rounded in each round, and a probability is only good to its last bit.
        drift = np.abs(self.curvature) * (1 + np.abs(self.raw) * np.sqrt(number))
        floor = self.weight if self.loss.classifies else 0.0
        self.gradient_error = precision * (np.abs(self.gradient) + drift + floor)
        constant = (curvature == 1).all()
        self.curvature_error = precision * (self.curvature if constant else 2 * drift + floor)
        if self.one_side and number > self.one_side.rounds:
            self._sample_one_side(self.one_side)

    def _sample_one_side(self, sampling: OneSide) -> None:
        size = np.abs(self.gradient * self.curvature).sum(axis=0)
        is_top = size >= np.quantile(size, 1 - sampling.top)
        self.share = np.where(is_top, 1.0, sampling.others / (1 - sampling.top))
        self.gradient, self.curvature = self.gradient / self.share, self.curvature / self.share

    def add(self, tree: Tree, leaf: np.ndarray) -> None:
        if not self.loss:
            return
        if tree.values.ndim == 1:
            self.raw[tree.output] += tree.values[leaf]
        else:
            self.raw += tree.values[leaf].T
