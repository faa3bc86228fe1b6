"""scikit-learn's decision trees, and its forests and bags of them, with imbalanced-learn's."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from mia_engine.models.file.forest.averaged import (
    IMPURITIES,
    Draw,
    class_batch,
    count_batch,
    value_batch,
)
from mia_engine.models.file.forest.forest_values import out_of_bag, split_points
from mia_engine.models.file.forest.sklearn_trees import Leaves, as_trees_take, trees_of
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, UnreadError

HOLDS = "How many training rows reach each leaf, and what their labels are on average."
# A class's chance of being drawn may only be estimated, so it is never taken as certain.
_LEAST_VARIANCE = 0.05


def forest_part(model: Any) -> FilePart:
    trees, holds = trees_of(model), HOLDS
    if answers := out_of_bag(model, trees):
        holds += " It also has a prediction for each training row."
    if getattr(model, "_sample_weight", None) is not None:
        holds += " It also has the weight of each training row, in the rows' order."
    held = (*split_points(model, trees), *answers)
    return FilePart(type(model).__name__, holds, held=held, sums=partial(_replay, model, trees))


def _replay(model: Any, trees: Sequence[Leaves], candidates: Candidates) -> Replay:
    numbers, labels = as_trees_take(model, candidates.rows), np.asarray(candidates.labels)
    reached = [one.reached(numbers) for one in trees]
    first, size = trees[0].tree, _training_rows(model, trees)
    classifies = is_classifier(first)
    notes = []
    averages = first.n_outputs_ == 1 and not np.any(getattr(first, "monotonic_cst", None))
    # An embedding or an isolation forest makes up its labels.
    averages &= classifies or (is_regressor(model) and first.criterion in IMPURITIES)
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
