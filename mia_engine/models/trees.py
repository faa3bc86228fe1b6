"""What the file of a tree model shows: its shape, and the size and value of each leaf."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from mia_engine.core.errors import RunError
from mia_engine.models.booster_formats import (
    LightgbmText,
    catboost_json,
    xgboost_learner,
    xgboost_leaves,
    xgboost_trees,
)


@dataclass(frozen=True)
class TreeShape:
    """`trees` for each output, of at most this `depth`. A forest's are `averaged`, not summed."""

    trees: int
    depth: int
    averaged: bool


@dataclass(frozen=True)
class Trees:
    """`leaves` gives each record's leaf in each tree, as a place in that tree's arrays.

    `sizes` are the leaves' training weights as the file holds them: rows, or for XGBoost the sum
    of their second derivatives. Other nodes have 0. `values` have a column for each output.
    """

    leaves: Callable[[Any], np.ndarray]
    sizes: Sequence[np.ndarray]
    values: Sequence[np.ndarray]

    def after(self, convert: Callable[[Any], Any]) -> Self:
        """These trees, for records that `convert` turns into what they take."""
        return replace(self, leaves=lambda rows: self.leaves(convert(rows)))


def is_of_trees(model: Any) -> bool:
    return _reader(model) is not None


def trees_in(model: Any, convert: Callable[[Any], Any] | None = None) -> Trees | None:
    """The trees of a fitted scikit-learn, XGBoost, LightGBM or CatBoost model, if it has any.

    `convert` turns records into what the model takes.
    """
    try:
        found = read(model) if (read := _reader(model)) else None
    except Exception as error:
        raise RunError(f"The model's trees cannot be read ({type(error).__name__}).") from error
    return found.after(convert) if found and convert else found


def libraries_of(model: Any) -> set[str]:
    """The packages of its class and of that one's bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def _reader(model: Any) -> Callable[[Any], Trees | None] | None:
    libraries = libraries_of(model)
    for name, read in (
        ("xgboost", _of_xgboost),
        ("lightgbm", _of_lightgbm),
        ("catboost", _of_catboost),
    ):
        if name in libraries:
            return read
    if hasattr(model, "_predictors"):
        return _of_histogram_boosting
    # A bag's trees each take other columns, and a stack's are not its last word. Neither applies.
    return _of_scikit_learn if "sklearn" in libraries and hasattr(model, "apply") else None


def _of_scikit_learn(model: Any) -> Trees:
    held = np.array(getattr(model, "estimators_", [model]), dtype=object)
    values = [one.tree_.value[:, 0] for one in held.flat]
    if held.ndim == 2:
        values = _by_output([one[:, 0] for one in values], held.shape[1])
    sizes = [one.tree_.n_node_samples * (one.tree_.children_left < 0) for one in held.flat]
    if held.ndim == 1:
        return Trees(partial(_as_places, model.apply), sizes, values)

    def leaves(rows: Any) -> np.ndarray:
        numbers = rows if hasattr(rows, "tocsr") else np.asarray(rows)
        return np.column_stack([one.apply(numbers) for one in held.flat])

    return Trees(leaves, sizes, values)


def _of_histogram_boosting(model: Any) -> Trees:
    """scikit-learn has no public way to these leaves, so a copy's trees answer with their own."""
    numbered = copy.deepcopy(model)
    each = [one for stage in numbered._predictors for one in stage]
    sizes = [one.nodes["count"] * one.nodes["is_leaf"] for one in each]
    values = _by_output([one.nodes["value"].copy() for one in each], model.n_trees_per_iteration_)
    for one in each:
        one.nodes["value"] = np.arange(len(one.nodes))
    known = model._bin_mapper.make_known_categories_bitsets()

    def leaves(rows: Any) -> np.ndarray:
        numbers = model._preprocess_X(rows, reset=False)
        return np.column_stack([one.predict(numbers, *known, 1) for one in each]).astype(np.int32)

    return Trees(leaves, sizes, values)


def _of_xgboost(model: Any) -> Trees | None:
    import xgboost

    booster = model.get_booster() if hasattr(model, "get_booster") else model
    missing = getattr(model, "missing", np.nan)
    if not (held := xgboost_trees(xgboost_learner(booster))):
        return None
    outputs = 1 + max(held["tree_info"])
    values = [
        np.outer(tree["split_conditions"], np.arange(outputs) == output)
        for tree, output in zip(held["trees"], held["tree_info"], strict=True)
    ]

    def leaves(rows: Any) -> np.ndarray:
        matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True)
        return booster.predict(matrix, pred_leaf=True, validate_features=False)

    sizes = [np.array(tree["sum_hessian"]) * xgboost_leaves(tree) for tree in held["trees"]]
    return Trees(partial(_as_places, leaves), sizes, values)


def _of_lightgbm(model: Any) -> Trees:
    booster = getattr(model, "booster_", model)
    text = LightgbmText.of(booster, None)
    sizes = [one if one.size else np.zeros(1) for one in text.numbers("leaf_count")]
    values = text.numbers("leaf_value")
    leaves = partial(booster.predict, pred_leaf=True, num_threads=1)
    by_output = _by_output(values, booster.num_model_per_iteration())
    return Trees(partial(_as_places, leaves), sizes, by_output)


def _of_catboost(model: Any) -> Trees:
    ends = np.cumsum(model.get_tree_leaf_counts(), dtype=int)
    values = np.split(model.get_leaf_values().reshape(ends[-1], -1), ends[:-1])
    leaves = partial(model.calc_leaf_indexes, thread_count=1)
    # `get_leaf_weights` fails for more than two classes.
    each = catboost_json(model).get("oblivious_trees")
    sizes = (
        [np.array(tree["leaf_weights"]) for tree in each]
        if each
        else np.split(model.get_leaf_weights(), ends[:-1])
    )
    return Trees(partial(_as_places, leaves), sizes, values)


def _by_output(values: Sequence[np.ndarray], outputs: int) -> list[np.ndarray]:
    """For boosted trees, which take the outputs in turn."""
    return [np.outer(one, np.arange(outputs) == at % outputs) for at, one in enumerate(values)]


def _as_places(leaves: Callable[[Any], np.ndarray], rows: Any) -> np.ndarray:
    return np.asarray(leaves(rows)).reshape(np.shape(rows)[0], -1).astype(np.int32)


def deepest(children: Mapping[int, Sequence[int]], root: int = 0) -> int:
    """The depth of a tree, given each node's children. A leaf has none."""
    depth, level = 0, {root}
    # A damaged file may hold a cycle.
    while depth < len(children) and (level := {one for at in level for one in children[at]}):
        depth += 1
    return depth
