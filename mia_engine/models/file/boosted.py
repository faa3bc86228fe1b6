"""A boosted model's leaves, in one form for every library, and the replay of its training."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from mia_engine.models.file.losses import Loss
from mia_engine.models.file.sums import Batch, Candidates, Choice, Kind, Replay, UnreadError

# The relative error of a number that is kept in 32 bits.
SINGLE = 2.0**-24
# A count is a whole number, but an equation needs some slack.
_COUNT_ROUNDING = 1e-6

# One kind of sum: each candidate's term, each leaf's total, and that total's rounding.
_Column = tuple[Kind, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Tree:
    """Each array has a place for each leaf. Other nodes may have places too, which hold NaN.

    `values` are added to one `output` of the raw score, or have a column for every output.
    `counts` are numbers of rows, and `weights` are sums of curvatures.

    A leaf's Newton step is its value over the rate, unless the file shows the `steps` in another
    way. A leaf that took no such step has NaN there. `more_l2` adds to the model's penalty.
    """

    values: np.ndarray
    counts: np.ndarray | None = None
    weights: np.ndarray | None = None
    output: int = 0
    steps: np.ndarray | None = None
    more_l2: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Settings:
    """How the trees were fitted. Without a `loss`, only their counts can be replayed.

    `start` has a raw score for each output. Each tree saw this `row_share` of the rows, or of each
    class. `class_weights` that are "balanced" are estimated from the candidates.
    """

    loss: Loss | None = None
    start: Sequence[float] = (0.0,)
    rate: float = 1.0
    l2: float = 0.0
    l1: float = 0.0
    max_step: float = 0.0
    row_share: float | tuple[float, ...] = 1.0
    class_weights: tuple[float, ...] | Literal["balanced"] | None = None


@dataclass(frozen=True)
class Boosted:
    """`leaves` gives each row's place in each of the `trees`, with a column for each tree.

    `omitted` lists values to try for any field of the `settings`, the likeliest first.
    The trees of a round share their gradients, and `per_draw` trees in a row share their sample of
    the rows. Values that are not one `newton` step give no sums of their own. `weighted_counts`
    are sums of class weights. `precision` is the relative error of the library's arithmetic.
    """

    trees: Sequence[Tree]
    leaves: Callable[[Any], np.ndarray]
    settings: Settings
    omitted: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    per_round: int = 1
    per_draw: int = 1
    newton: bool = True
    weighted_counts: bool = False
    precision: float = SINGLE
    trained_on: float | None = None
    notes: tuple[str, ...] = ()

    def sums(self, candidates: Candidates) -> Replay:
        batches = partial(self._batches, self._reached(candidates.rows), candidates)
        return Replay(batches, len(self.trees), self.omitted, self.trained_on, self.notes)

    def _reached(self, rows: Any) -> np.ndarray:
        """Each row's leaf, with a row for each tree, in as few bytes as will do."""
        if not self.trees:
            raise UnreadError("It has no trees.")
        found = np.asarray(self.leaves(rows)).reshape(np.shape(rows)[0], -1)
        sizes = np.array([len(tree.values) for tree in self.trees])
        if found.shape[1] != len(sizes) or found.min() < 0 or (found.max(axis=0) >= sizes).any():
            raise UnreadError("A tree is damaged: records reach a leaf that it does not list.")
        return np.ascontiguousarray(found.T, dtype=np.min_scalar_type(sizes.max()))

    def _batches(
        self, reached: np.ndarray, candidates: Candidates, choice: Choice
    ) -> Iterator[Batch]:
        settings = replace(self.settings, **choice)
        rows = _Rows(candidates, settings)
        for first in range(0, len(self.trees), self.per_round):
            rows.start_round(self.precision, 1 + first // self.per_round)
            for at in range(first, min(first + self.per_round, len(self.trees))):
                tree, leaf = self.trees[at], reached[at].astype(np.intp)
                yield self._batch(tree, leaf, rows, settings)
                rows.add(tree, leaf)

    def _batch(self, tree: Tree, leaf: np.ndarray, rows: "_Rows", settings: Settings) -> Batch:
        columns = list(self._columns(tree, leaf, rows, settings))
        if not columns:
            raise UnreadError("Its trees hold no counts, and its loss cannot be replayed.")
        kinds, *each = zip(*columns, strict=True)
        terms, totals, rounding = map(np.column_stack, each)
        # Trees that share a sample share its noise too, and together say no more than this allows.
        noise = self.per_draw * float(np.mean(1 / rows.share - 1))
        return Batch(leaf, terms * rows.share, totals, rounding, kinds, noise + rows.doubt)

    def _columns(
        self, tree: Tree, leaf: np.ndarray, rows: "_Rows", settings: Settings
    ) -> Iterator[_Column]:
        summed = partial(np.bincount, leaf, minlength=len(tree.values))
        if tree.counts is not None:
            each = rows.weight if self.weighted_counts else np.ones(len(leaf))
            inexact = self.precision * tree.counts if self.weighted_counts else 0 * tree.counts
            yield "count", each, tree.counts, _COUNT_ROUNDING + np.nan_to_num(inexact)
        if settings.loss is None:
            return
        outputs = [tree.output] if tree.values.ndim == 1 else range(tree.values.shape[1])
        if tree.weights is not None:
            curvature = sum(rows.curvature[output] for output in outputs)
            error = sum(summed(rows.curvature_error[output]) for output in outputs)
            yield "weight", np.asarray(curvature), tree.weights, _COUNT_ROUNDING / 1e3 + error
        if not self.newton:
            return
        steps = tree.values / settings.rate if tree.steps is None else tree.steps
        for output, step in zip(outputs, steps.reshape(len(steps), -1).T, strict=True):
            total = -(settings.l2 + tree.more_l2) * step - settings.l1 * np.sign(step)
            total[_was_cut(step, settings)] = np.nan
            taken = np.nan_to_num(step)
            term = rows.gradient[output] + taken[leaf] * rows.curvature[output]
            error = summed(rows.gradient_error[output]) + self.precision * np.abs(total)
            error += np.abs(taken) * summed(rows.curvature_error[output])
            yield "value", term, total, _COUNT_ROUNDING / 1e3 + np.nan_to_num(error)


def _was_cut(step: np.ndarray, settings: Settings) -> np.ndarray:
    """A step that is 0 or at its limit only bounds the leaf's gradient."""
    limit = settings.max_step * (1 - 1e-5) or np.inf
    return (step == 0) | (np.abs(step) >= limit)


class _Rows:
    """The candidates as training goes on. Slopes and their errors have a row for each output."""

    def __init__(self, candidates: Candidates, settings: Settings) -> None:
        self.loss, labels = settings.loss, np.asarray(candidates.labels)
        self.raw = np.tile(np.asarray(settings.start, float)[:, None], len(labels))
        if candidates.offset is not None and self.loss:
            self.raw += np.reshape(candidates.offset, (len(labels), -1)).T
        self.weight, self.doubt = _weights(labels, settings.class_weights)
        self.share = _by_class(labels, settings.row_share)[:, None]
        self.aim = labels.astype(float)[None] if self.loss else labels
        if self.loss and self.loss.classifies:
            classes = np.arange(len(self.raw)) if len(self.raw) > 1 else np.ones(1)
            self.aim = (classes[:, None] == labels).astype(float)

    def start_round(self, precision: float, number: int) -> None:
        if not self.loss:
            return
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            slopes = self.loss.slopes(self.raw.T, self.aim.T)
        # A record whose label the loss cannot take is no member, and must spoil no sum.
        gradient, curvature = (np.where(np.isfinite(one), one, 0.0).T for one in slopes)
        self.gradient, self.curvature = gradient * self.weight, curvature * self.weight
        # The raw score is rounded in each round, and a probability is only good to its last bit.
        drift = np.abs(self.curvature) * (1 + np.abs(self.raw) * np.sqrt(number))
        floor = self.weight if self.loss.classifies else 0.0
        self.gradient_error = precision * (np.abs(self.gradient) + drift + floor)
        constant = (curvature == 1).all()
        self.curvature_error = precision * (self.curvature if constant else 2 * drift + floor)

    def add(self, tree: Tree, leaf: np.ndarray) -> None:
        if not self.loss:
            return
        if tree.values.ndim == 1:
            self.raw[tree.output] += tree.values[leaf]
        else:
            self.raw += tree.values[leaf].T


def _weights(labels: np.ndarray, by_class: Any) -> tuple[np.ndarray, float]:
    """Each candidate's weight, and the variance of its relative error."""
    if not isinstance(by_class, str):
        return _by_class(labels, 1.0 if by_class is None else by_class), 0.0
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return (counts.mean() / counts)[places], float(np.mean(1 / counts))


def _by_class(labels: np.ndarray, values: float | Sequence[float]) -> np.ndarray:
    if np.ndim(values) == 0:
        return np.full(len(labels), values, float)
    return np.asarray(values, float)[labels.astype(np.intp)]
