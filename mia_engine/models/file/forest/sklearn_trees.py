"""The leaves of scikit-learn's trees, checked for damage before any row is sent down them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree
from sklearn.utils.validation import validate_data

from mia_engine.models.file.sums import UnreadError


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

    def own(self, numbers: Any) -> Any:
        return numbers if self.columns is None else numbers[:, self.columns]

    def reached(self, numbers: Any) -> np.ndarray:
        return self.places[self.tree.tree_.apply(self.own(numbers))]


def leaves_of(tree: Any, columns: np.ndarray | None = None, classes: int = 0) -> Leaves:
    """One tree's leaves. In an ensemble, it may have seen only some of the `classes`."""
    nodes = tree.tree_
    left, right, rows = nodes.children_left, nodes.children_right, nodes.n_node_samples
    last, inner = left < 0, np.flatnonzero(left >= 0)
    children = np.array([left[inner], right[inner]])
    if (children <= inner).any() or (children >= len(rows)).any():
        raise UnreadError("A tree is damaged: a node's child is not among its later nodes.")
    if not np.isin(nodes.feature[inner], np.arange(tree.n_features_in_)).all():
        raise UnreadError("A tree is damaged: it splits on a column that the rows lack.")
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
