"""AdaBoost of trees, each of which saw every training row with a weight that can be replayed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from mia_engine.models.file.class_weights import stated_weights
from mia_engine.models.file.forest.averaged import Draw, value_batch
from mia_engine.models.file.forest.forest_values import split_points
from mia_engine.models.file.forest.forests import HOLDS
from mia_engine.models.file.forest.sklearn_trees import Leaves, as_trees_take, leaves_of
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
)
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, kinds_of


def adaboost_part(model: Any) -> FilePart:
    trees = [leaves_of(one) for one in model.estimators_]
    part = FilePart(type(model).__name__, HOLDS, held=split_points(model, trees))
    if hasattr(model, "samplers_"):
        return replace(part, unread="Its trees drew their rows in a way that cannot be replayed.")
    if is_classifier(model):
        return replace(part, sums=partial(_of_classes, model, trees))
    why = "Its trees after the first drew their rows by weights that the file does not keep."
    first = partial(_of_first_tree, model, trees[0])
    return replace(part, sums=first, unread=why if len(trees) > 1 else "")


def _of_classes(model: Any, trees: Sequence[Leaves], candidates: Candidates) -> Replay:
    numbers, labels = as_trees_take(model, candidates.rows), candidates.labels
    reached, size = [one.reached(numbers) for one in trees], float(trees[0].rows.sum())
    own = labels[:, None] == np.arange(len(model.classes_))
    if isinstance(given := stated_weights(trees[0].tree.class_weight, model.classes_), tuple):
        own = own * np.array(given)
    steps = list(
        zip(trees, reached, model.estimator_weights_, model.estimator_errors_, strict=False)
    )

    def batches(_: Choice) -> Iterator[Batch]:
        weights = np.full(len(labels), 1 / size)
        for tree, leaf, vote, error in steps:
            weights = np.maximum(weights, np.finfo(float).eps)
            # No member has more than all the weight, and a non-member's must not grow for ever.
            terms = np.column_stack([np.ones(len(leaf)), own * np.minimum(weights, 1)[:, None]])
            totals = np.column_stack([tree.rows, tree.weight[:, None] * tree.values])
            rounding = np.array([COUNT_ROUNDING, *[1e-11] * own.shape[1]]) * np.ones_like(totals)
            kinds = kinds_of(count=1, weight=own.shape[1])
            yield Batch(leaf.astype(np.intp), terms, totals, rounding, kinds)
            wrong = tree.values.argmax(axis=1)[leaf] != labels
            weights = np.minimum(weights, 1) * np.exp(vote * wrong) / (1 + error * np.expm1(vote))

    return Replay(batches, len(trees), trained_on=size)


def _of_first_tree(model: Any, tree: Leaves, candidates: Candidates) -> Replay:
    """It drew as many rows as there were, and counts a row as often as it was drawn."""
    leaf = tree.reached(as_trees_take(model, candidates.rows)).astype(np.intp)
    own = tree.rows, tree.values[:, 0], tree.impurity, tree.tree.criterion
    batch = value_batch(leaf, candidates.labels, *own, Draw(variance=1.0))
    return Replay(lambda _: iter([batch]), 1, trained_on=float(tree.rows.sum()))
