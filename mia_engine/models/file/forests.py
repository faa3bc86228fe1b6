"""scikit-learn's decision trees, and its forests and bags of them, with imbalanced-learn's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import validate_data

from mia_engine.models.file.averaged import (
    IMPURITIES,
    Draw,
    class_batch,
    count_batch,
    value_batch,
)
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError

HOLDS = "How many training rows reach each leaf, and what their labels are on average."
# A class's chance of being drawn may only be estimated, so it is never taken as certain.
_LEAST_VARIANCE = 0.05


@dataclass(frozen=True)
class Leaves:
    """The leaves of one of scikit-learn's trees, which takes these `columns` of the rows.

    Each has a number of `rows`, their `weight`, an `impurity` and a row of `values`.
    """

    tree: Any
    columns: np.ndarray | None
    places: np.ndarray
    rows: np.ndarray
    weight: np.ndarray
    impurity: np.ndarray
    values: np.ndarray

    def reached(self, numbers: Any) -> np.ndarray:
        own = numbers if self.columns is None else numbers[:, self.columns]
        return self.places[self.tree.tree_.apply(own)]


def leaves_of(tree: Any, columns: np.ndarray | None = None, classes: int = 0) -> Leaves:
    """A tree in an ensemble of this many `classes` has numbers for those that it saw."""
    nodes = tree.tree_
    left, right, rows = nodes.children_left, nodes.children_right, nodes.n_node_samples
    last, inner = left < 0, np.flatnonzero(left >= 0)
    children = np.array([left[inner], right[inner]])
    if (children <= inner).any() or (children >= len(rows)).any():
        raise UnreadError("A tree is damaged: a node's child is not among its later nodes.")
    if (rows[children].sum(axis=0) != rows[inner]).any() or (rows <= 0).any():
        raise UnreadError("A tree is damaged: its counts of rows do not add up.")
    values, weight = nodes.value[last, 0], nodes.weighted_n_node_samples[last]
    if not (np.isfinite(values).all() and np.isfinite(weight).all() and (weight > 0).all()):
        raise UnreadError("A tree is damaged: a leaf has no value or no weight.")
    if classes and tree.n_outputs_ == 1:
        values = values @ np.eye(classes)[tree.classes_.astype(int)]
    places = (np.cumsum(last) - 1).astype(np.min_scalar_type(len(rows)))
    return Leaves(tree, columns, places, rows[last] * 1.0, weight, nodes.impurity[last], values)


def as_trees_take(model: Any, rows: Any) -> Any:
    """The rows as a matrix of 32-bit numbers."""
    numbers = validate_data(
        model, rows, reset=False, dtype=np.float32, accept_sparse="csr", ensure_all_finite=False
    )
    return numbers.tocsr() if hasattr(numbers, "tocsr") else numbers


def tree_in(member: Any) -> Any:
    """The tree that a member of an ensemble is, after any samplers; or else None."""
    if isinstance(member, Pipeline):
        *before, member = (step for _, step in member.steps)
        if not all(hasattr(step, "fit_resample") for step in before):
            return None
    return member if isinstance(member, BaseDecisionTree) else None


def trees_of(model: Any) -> list[Leaves]:
    if isinstance(model, BaseDecisionTree):
        return [leaves_of(model)]
    members = model.estimators_
    columns = getattr(model, "estimators_features_", [None] * len(members))
    classes = len(model.classes_) if is_classifier(model) else 0
    return [leaves_of(tree_in(a), b, classes) for a, b in zip(members, columns, strict=True)]


def forest_part(model: Any) -> FilePart:
    return FilePart(type(model).__name__, HOLDS, sums=partial(_replay, model, trees_of(model)))


def _replay(model: Any, trees: Sequence[Leaves], candidates: Candidates) -> Replay:
    numbers, labels = as_trees_take(model, candidates.rows), np.asarray(candidates.labels)
    reached = [one.reached(numbers) for one in trees]
    first, size = trees[0].tree, _training_rows(model, trees)
    classifies = is_classifier(first)
    notes = []
    averages = first.n_outputs_ == 1 and not np.any(getattr(first, "monotonic_cst", None))
    averages &= classifies or first.criterion in IMPURITIES
    if not averages:
        notes.append("Its leaves' values are not plain averages, so only their counts were used.")
    per_weight = _rows_per_weight(trees, classifies and averages and _is_weighted(model, trees))
    shares = [_shares(one, per_weight) for one in trees]
    unevenness = _unevenness(trees, per_weight)
    by_class = None
    if classifies and averages and _draws_by_class(model):
        by_class = _class_sizes(model, per_weight, labels, size, trees)
        notes.append("Its trees drew the classes at different rates, which were estimated.")

    def batches(_: Choice) -> Iterator[Batch]:
        for one, leaf, share in zip(trees, reached, shares, strict=True):
            drawn = one.rows.sum() / size if by_class is None else one.rows @ share / by_class
            draw, leaf = _draw(model, drawn, unevenness), leaf.astype(np.intp)
            if not averages:
                yield count_batch(leaf, one.rows, draw)
            elif classifies:
                yield class_batch(leaf, labels, one.rows, share, draw)
            else:
                own = one.rows, one.values[:, 0], one.impurity, first.criterion
                yield value_batch(leaf, labels, *own, draw)

    return Replay(batches, len(trees), trained_on=size, notes=tuple(notes))


def _training_rows(model: Any, trees: Sequence[Leaves]) -> float:
    if isinstance(model, BaseDecisionTree):
        return float(trees[0].rows.sum())
    if hasattr(model, "samplers_"):
        return 1.0 + max(one.sample_indices_.max() for one in model.samplers_)
    if hasattr(model, "_n_samples"):
        return float(model._n_samples)
    raise UnreadError("It does not say from how many rows its trees drew theirs.")


def _counts_repeats(model: Any) -> bool:
    """Whether a row that was drawn twice is two rows of a tree, and not one of twice the weight."""
    if hasattr(model, "samplers_"):
        return bool(model.replacement)
    members = getattr(model, "estimators_", [model])
    return isinstance(members[0], Pipeline) and bool(model.bootstrap or model.replacement)


def _draw(model: Any, rate: Any, unevenness: float) -> Draw:
    rate = np.maximum(rate, 1e-9)
    if _counts_repeats(model):
        return Draw(rate, 1 / rate, unevenness)
    rate = np.minimum(rate, 1)
    least = _LEAST_VARIANCE if np.ndim(rate) else 0
    return Draw(rate, np.maximum(1 / rate - 1, least), unevenness)


def _draws_by_class(model: Any) -> bool:
    """imbalanced-learn's do. So do scikit-learn's later forests and bags, which draw by weight."""
    if hasattr(model, "sampling_strategy"):
        return True
    by_weight = getattr(model, "_sample_weight", None) is not None
    return by_weight and (model.bootstrap or hasattr(model, "estimators_features_"))


def _is_weighted(model: Any, trees: Sequence[Leaves]) -> bool:
    """Whether the classes' rows may differ in weight, by class weights or by the rows' own."""
    first = trees[0]
    if hasattr(model, "samplers_") and not model.bootstrap:
        return not np.array_equal(first.weight, first.rows)
    draws = getattr(model, "_n_samples_bootstrap", None) or getattr(model, "_max_samples", None)
    plain = first.weight.sum() in (draws, first.rows.sum()) and not (first.weight % 1).any()
    return not plain or _draws_by_class(model) or getattr(model, "class_weight", None) is not None


def _rows_per_weight(trees: Sequence[Leaves], weighted: bool) -> np.ndarray:
    """For each class, the rows that one unit of weight stands for.

    The leaves show it, since a leaf's classes add up to its rows. That serves alike for every way
    to give weights, and for every version's way to apply them.
    """
    rows, weight, shares = (
        np.concatenate([getattr(one, name) for one in trees])
        for name in ("rows", "weight", "values")
    )
    even = np.full(shares.shape[1], rows.sum() / weight.sum())
    if not weighted:
        return even
    weights = shares * weight[:, None]
    more = np.linalg.lstsq(shares.T @ weights, shares.T @ (rows - weights @ even), rcond=None)[0]
    return np.maximum(even + more, 1e-6 * even)


def _shares(tree: Leaves, per_weight: np.ndarray) -> np.ndarray:
    """Each class's share of a leaf's rows."""
    if not is_classifier(tree.tree):
        return tree.values
    rows = tree.values * per_weight
    return rows / rows.sum(axis=1, keepdims=True)


def _unevenness(trees: Sequence[Leaves], per_weight: np.ndarray) -> float:
    """How much the rows differ in weight, beyond their classes' weights."""
    classifies, misses = is_classifier(trees[0].tree), []
    for one in trees:
        implied = one.weight * (one.values @ per_weight if classifies else per_weight[0])
        misses.append((implied - one.rows) ** 2 / one.rows)
    return float(np.concatenate(misses).mean())


def _class_sizes(
    model: Any, per_weight: np.ndarray, labels: np.ndarray, size: float, trees: Sequence[Leaves]
) -> np.ndarray:
    """The training rows of each class: by the weights that the file keeps, or by the candidates."""
    weights = getattr(model, "_sample_weight", None)
    if weights is not None and model.bootstrap:
        distinct = np.unique(weights[weights > 0])
        draws = np.mean([one.weight @ one.values for one in trees], axis=0)
        rates = distinct * draws.sum() / weights.sum()
        # A class that is drawn more often has more weight for each of its rows.
        nearest = np.abs(-np.expm1(-rates) / rates - per_weight[:, None]).argmin(axis=1)
        if len(distinct) <= len(per_weight) and len(set(nearest)) == len(distinct):
            return np.maximum(draws / rates[nearest], 1)
    listed = np.bincount(labels[labels >= 0], minlength=len(per_weight))
    return np.maximum(size * listed / max(listed.sum(), 1), 1)
