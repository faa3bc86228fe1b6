"""Wrappers that pass rows from step to step: pipelines, their branches, samplers and imputers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.inner import FITTED_APART, Inner, is_fitted
from mia_engine.models.file.parts import on_rows
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.wrappers.common import (
    Opened,
    own_part,
    relabelling,
    transforming,
)

_CROSS_FITTED = (
    "It was trained on a target encoder's cross-fitted values, which the file does not have."
)
_RESAMPLED = "A sampler before it dropped, repeated or made up some of its training rows."


def open_pipeline(model: Pipeline) -> Opened:
    inside, before = [], Inner(None, saw_all=True)
    for name, step in model.steps:
        if step is None or isinstance(step, str):
            continue
        sampler = anatomy.is_sampler(step)
        hands_on = None if sampler else transforming(step)
        inside.append(replace(before, model=step, step=name, hands_on=hands_on))
        if sampler:
            before = Inner(None, inexact=_RESAMPLED)
        elif _cross_fits(step):
            before = replace(before, inexact=before.inexact or _CROSS_FITTED)
    return [], inside


def _cross_fits(step: Any) -> bool:
    if isinstance(step, FrozenEstimator):
        return False
    if isinstance(step, Pipeline):
        return any(_cross_fits(one) for _, one in step.steps)
    has_branches = is_fitted(step) or isinstance(step, FeatureUnion)
    branches = anatomy.branches(step, 0) if has_branches else []
    return isinstance(step, TargetEncoder) or any(_cross_fits(one.model) for one in branches)


def open_column_transformer(model: ColumnTransformer) -> Opened:
    names, inside = getattr(model, "feature_names_in_", None), []
    steps = {id(one): name for name, one, _ in model.transformers_}
    for step, columns, flat in anatomy.branches(model, 0):
        if not anatomy.is_passthrough(step):
            takes = on_rows(partial(anatomy.columns_of, columns=columns, flat=flat))
            own = () if names is None else tuple(map(str, names[columns]))
            inside.append(Inner(step, takes, step=steps[id(step)], columns=own))
    return [], inside


def open_union(model: FeatureUnion) -> Opened:
    fitted = [(name, one) for name, one in model.transformer_list if not isinstance(one, str)]
    return [], [Inner(one, step=name) for name, one in fitted]


def open_transformed_target(model: TransformedTargetRegressor) -> Opened:
    def transformed(labels: np.ndarray) -> np.ndarray:
        return np.ravel(model.transformer_.transform(labels.reshape(-1, 1).copy()))

    def labels_as_rows(candidates: Candidates) -> Candidates:
        return replace(candidates, rows=candidates.labels.reshape(-1, 1))

    return [], [
        Inner(model.transformer_, labels_as_rows, role="labels"),
        Inner(model.regressor_, relabelling(transformed)),
    ]


def open_selector(model: Any) -> Opened:
    if isinstance(model, feature_selection.RFE):
        return [], [Inner(model.estimator_, transforming(model))]
    fitted = getattr(model, "estimator_", model.estimator)
    return [], [Inner(fitted, inexact=FITTED_APART if model.prefit else "")]


def open_sampler(model: Any) -> Opened:
    """Its inner models, such as SMOTE's neighbours, hold the rows of some class."""
    inside = [Inner(one, inexact=_RESAMPLED) for one in _learnt_models(model)]
    return own_part(
        model, "How many rows each class had, and the places of any that it kept."
    ), inside


def _learnt_models(model: Any) -> Iterator[Any]:
    for name, value in vars(model).items():
        for one in value if isinstance(value, list) else [value]:
            if name.endswith("_") and anatomy.is_estimator(one) and is_fitted(one):
                yield one


def open_iterative_imputer(model: Any) -> Opened:
    fitted = [one.estimator for one in model.imputation_sequence_]
    holds = "A model of each column, fitted on the others."
    if all(hasattr(one, "coef_") and not anatomy.stores_rows(one) for one in fitted):
        # Each round refits the same models.
        weights = {one.feat_idx: one.estimator.coef_.size for one in model.imputation_sequence_}
        own = own_part(model, holds, averages=sum(weights.values()))
    else:
        own = own_part(model, holds, unread="Its models were trained on values that it filled in.")
    return own, [Inner(model.initial_imputer_)]
