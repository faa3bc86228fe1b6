"""What can be learnt about a scikit-learn estimator by looking inside it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble, multiclass, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.xgboost_names import xgboost_categories

# Where neighbours, kernel methods, Gaussian processes and label spreading keep every row.
EVERY_ROW = ("_fit_X", "X_fit_", "X_train_", "X_")
# SVMs and Nystroem's approximation keep some.
_ROW_STORES = {*EVERY_ROW, "support_vectors_", "component_indices_"}
_COLUMN_BY_COLUMN = (
    SimpleImputer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
_ONE_INSIDE = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_SEVERAL_INSIDE = (
    ensemble.StackingClassifier,
    ensemble.StackingRegressor,
    ensemble.VotingClassifier,
    ensemble.VotingRegressor,
    multiclass.OneVsOneClassifier,
    multiclass.OneVsRestClassifier,
)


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


def steps(model: Any, *, samplers: bool = False) -> list[Any]:
    """The estimators that a record passes through, without pipelines and searches around them.

    imbalanced-learn's `samplers` act only in training.
    """
    if isinstance(model, Pipeline):
        inner = [step for _, step in model.steps if step not in (None, "passthrough")]
        inner = [step for step in inner if samplers or not is_sampler(step)]
        return [found for step in inner for found in steps(step, samplers=samplers)]
    if isinstance(model, FrozenEstimator):
        return steps(model.estimator, samplers=samplers)
    if hasattr(model, "best_estimator_"):
        return steps(model.best_estimator_, samplers=samplers)
    return [model]


def is_sampler(part: Any) -> bool:
    return hasattr(part, "fit_resample") and not isinstance(part, Pipeline)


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
        unused=_unused(model, count or 0),
        categorical=() if flags is None else tuple(np.flatnonzero(flags).tolist()),
        categories=categories,
    )


def _unused(model: Any, count: int) -> tuple[int, ...]:
    used = _used(steps(model), range(count))
    return tuple(at for at in range(count) if at not in used)


def _used(chain: Sequence[Any], columns: Sequence[int]) -> set[int]:
    """The columns that may bear on what these steps give."""
    if not chain or getattr(chain[0], "n_features_in_", len(columns)) != len(columns):
        return set(columns)
    step, *later = chain
    if isinstance(step, _COLUMN_BY_COLUMN) and not getattr(step, "add_indicator", False):
        return _used(later, columns)
    if not (inner := branches(step, len(columns))) or getattr(step, "passthrough", False):
        return set(columns)
    if isinstance(step, ColumnTransformer) and all(is_passthrough(one.model) for one in inner):
        return _used(later, [columns[at] for one in inner for at in one.columns])
    return {
        column
        for one in inner
        for column in _used(steps(one.model), [columns[at] for at in one.columns])
    }


class Branch(NamedTuple):
    """An inner model, and the positions of its columns. A `flat` one takes a single series."""

    model: Any
    columns: list[int]
    flat: bool = False


def branches(step: Any, width: int) -> list[Branch]:
    """The fitted models to which a step hands its columns as they are."""
    if isinstance(step, ColumnTransformer):
        return _column_branches(step)
    if hasattr(step, "estimators_features_"):
        pairs = zip(step.estimators_, step.estimators_features_, strict=True)
        return [Branch(model, columns.tolist()) for model, columns in pairs]
    return [Branch(model, list(range(width))) for model in _wrapped(step) if model != "drop"]


def _wrapped(step: Any) -> list[Any]:
    if isinstance(step, FeatureUnion):
        return [model for _, model in step.transformer_list]
    if isinstance(step, CalibratedClassifierCV):
        return [one.estimator for one in step.calibrated_classifiers_]
    if isinstance(step, TransformedTargetRegressor):
        return [step.regressor_]
    if isinstance(step, _ONE_INSIDE):
        return [getattr(step, "estimator_", step.estimator)]
    return list(step.estimators_) if isinstance(step, _SEVERAL_INSIDE) else []


def is_passthrough(step: Any) -> bool:
    return step == "passthrough" or (isinstance(step, FunctionTransformer) and step.func is None)


def _column_branches(step: ColumnTransformer) -> list[Branch]:
    """A transformer may give its columns by name, position, mask or slice."""
    places = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    found = []
    for _, model, columns in step.transformers_:
        keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
        by = places.loc if any(isinstance(key, str) for key in keys) else places.iloc
        taken = by[columns if isinstance(columns, slice) else list(keys)].tolist()
        if model != "drop" and taken:
            found.append(Branch(model, taken, np.isscalar(columns)))
    return found


def columns_of(rows: Any, columns: list[int], flat: bool) -> Any:
    """The part of the rows that a branch takes."""
    if isinstance(rows, list) or rows.ndim == 1:
        return rows
    return getattr(rows, "iloc", rows)[:, columns[0] if flat else columns]


def listed(values: np.ndarray) -> list[Any]:
    # NumPy's own list turns dates in nanoseconds into integers.
    return list(pd.DatetimeIndex(values)) if values.dtype.kind == "M" else values.tolist()


def _categories(chain: Sequence[Any], columns: Sequence[int]) -> dict[int, list[Any]]:
    """The categories that encoders know, for the columns that reach one unchanged."""
    step: Any = next((step for step in chain if not isinstance(step, SimpleImputer)), None)
    if getattr(step, "n_features_in_", None) != len(columns):
        return {}
    found: dict[int, list[Any]] = {}
    if isinstance(step, ColumnTransformer):
        for branch, taken, _ in _column_branches(step):
            found |= _categories(steps(branch), [columns[at] for at in taken])
    elif (known := getattr(step, "categories_", None)) is not None:
        imputed = [one.missing_values for one in chain[: chain.index(step)]]
        found = {at: [*listed(seen), *imputed] for at, seen in zip(columns, known, strict=True)}
    elif hasattr(step, "predict") and hasattr(step, "feature_names_in_"):
        # Voting, stacking and calibration hand the table on to pipelines of their own.
        for part in parts(step):
            if isinstance(part, Pipeline) and hasattr(part, "predict"):
                names = getattr(part, "feature_names_in_", ())
                if list(names) == list(step.feature_names_in_):
                    found |= _categories(steps(part), columns)
    return found
