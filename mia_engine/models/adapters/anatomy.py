"""What can be learnt about a scikit-learn estimator by looking inside it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from mia_engine.models.adapters.features import Features

# Where neighbours, SVMs, kernel methods, Gaussian processes and label spreading keep their rows.
_ROW_STORES = {"_fit_X", "support_vectors_", "X_fit_", "X_train_", "X_", "component_indices_"}


def parts(root: Any) -> Iterator[Any]:
    """Everything that an estimator holds, through its containers and nested estimators."""
    waiting, visited = [root], set()
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | int | float | None) or id(part) in visited:
            continue
        visited.add(id(part))
        yield part
        if isinstance(part, dict):
            waiting.extend(part.values())
        elif isinstance(part, list | tuple):
            waiting.extend(part)
        elif isinstance(part, np.ndarray) and part.dtype == object:
            waiting.extend(np.asarray(part).flat)
        elif is_estimator(part) or type(part).__module__.startswith("sklearn."):
            waiting.extend(getattr(part, "__dict__", {}).values())


def is_estimator(part: Any) -> bool:
    return hasattr(part, "get_params") and not isinstance(part, type)


def is_xgboost(part: Any) -> bool:
    return hasattr(type(part), "get_booster")


def steps(model: Any) -> list[Any]:
    """The estimators that a record passes through, without pipelines and searches around them."""
    if isinstance(model, Pipeline):
        inner = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [found for step in inner for found in steps(step)]
    if isinstance(model, FrozenEstimator):
        return steps(model.estimator)
    return steps(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def describe(model: Any) -> str:
    last, outer = type(steps(model)[-1]).__name__, type(model).__name__
    return last if last == outer else f"{last} in a {outer}"


def stores_rows(model: Any) -> bool:
    return any(_ROW_STORES & set(getattr(part, "__dict__", ())) for part in parts(model))


def votes(last: Any) -> int:
    if isinstance(last, RandomForestClassifier | ExtraTreesClassifier):
        return len(last.estimators_)
    if isinstance(last, KNeighborsClassifier):
        return last.n_neighbors
    return int(isinstance(last, DecisionTreeClassifier))


def features_of(model: Any) -> Features:
    chain = steps(model)
    first = chain[0]
    names = getattr(model, "feature_names_in_", getattr(first, "feature_names_in_", None))
    count = getattr(model, "n_features_in_", getattr(first, "n_features_in_", None))
    categories = _categories(chain, range(count or 0))
    if is_xgboost(first):
        categories = xgboost_categories(first.get_booster())
        flags: Any = [kind == "c" for kind in first.get_booster().feature_types or ()]
    else:
        flags = getattr(first, "is_categorical_", None) if names is not None else None
    return Features(
        names=None if names is None else tuple(map(str, names)),
        count=count,
        text=hasattr(first, "build_analyzer"),
        unused=_unused(first),
        categorical=() if flags is None else tuple(np.flatnonzero(flags).tolist()),
        categories=categories,
    )


def xgboost_categories(booster: Any) -> dict[int, list[Any]]:
    """The categories of each column, which XGBoost keeps from version 3.1 on."""
    if "c" not in (booster.feature_types or ()):
        return {}
    held = booster.get_categories(export_to_arrow=True)
    columns = [] if held.empty() else held.to_arrow()
    return {at: one.to_pylist() for at, (_, one) in enumerate(columns) if one is not None}


def _unused(first: Any) -> tuple[int, ...]:
    if not isinstance(first, ColumnTransformer):
        return ()
    used = {at for _, columns in _branches(first) for at in columns}
    return tuple(at for at in range(first.n_features_in_) if at not in used)


def _branches(step: ColumnTransformer) -> list[tuple[Any, list[int]]]:
    """Each transformer with its columns' positions, which it may give by name, mask or slice."""
    places = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    found = []
    for _, branch, columns in step.transformers_:
        keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        by = places.loc if any(isinstance(key, str) for key in keys) else places.iloc
        if branch != "drop":
            found.append(
                (branch, by[columns if isinstance(columns, slice) else list(keys)].tolist())
            )
    return found


def _listed(values: np.ndarray) -> list[Any]:
    # NumPy's own list turns dates in nanoseconds into integers.
    return list(pd.DatetimeIndex(values)) if values.dtype.kind == "M" else values.tolist()


def _categories(chain: Sequence[Any], columns: Sequence[int]) -> dict[int, list[Any]]:
    """The categories that encoders know, for the columns that reach one unchanged."""
    step: Any = next((step for step in chain if not isinstance(step, SimpleImputer)), None)
    if getattr(step, "n_features_in_", None) != len(columns):
        return {}
    found: dict[int, list[Any]] = {}
    if isinstance(step, ColumnTransformer):
        for branch, taken in _branches(step):
            found |= _categories(steps(branch), [columns[at] for at in taken])
    elif (known := getattr(step, "categories_", None)) is not None:
        imputed = [np.nan] if step is not chain[0] else []
        found = {at: [*_listed(seen), *imputed] for at, seen in zip(columns, known, strict=True)}
    elif hasattr(step, "predict") and hasattr(step, "feature_names_in_"):
        # Voting, stacking and calibration hand the table on to pipelines of their own.
        for part in parts(step):
            if isinstance(part, Pipeline) and hasattr(part, "predict"):
                names = getattr(part, "feature_names_in_", ())
                if list(names) == list(step.feature_names_in_):
                    found |= _categories(steps(part), columns)
    return found
