"""Choosing the adapter for a model that is an object in memory, and giving it its recipe."""

import copy
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.labels import canonical
from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs
from mia_engine.models.own import anatomy, template
from mia_engine.models.own.classes import named
from mia_engine.models.own.estimator import from_estimator
from mia_engine.models.own.features import Features, Shape
from mia_engine.models.own.guard import guarded
from mia_engine.models.own.model import Answer, OwnModel
from mia_engine.models.own.refit import Refitter, call_user, recipe_for


def wrap(
    model: Any,
    fit: Callable[..., Any] | None,
    *,
    row_shape: Shape | None,
    labels: Iterable[Any] | None,
) -> OwnModel:
    with guarded("The model could not be read"):
        model = _owner(model)
        shape = tuple(row_shape) if row_shape and len(row_shape) > 1 else None
        if _is_module(model) or _is_sklearn(model):
            # Even predicting can change a model: its mode, its buffers, a generator in it.
            model = copy.deepcopy(model)
        else:
            with suppress(Exception):  # A client of a remote model, say, cannot be copied.
                model = copy.deepcopy(model)
        own = adapt(model, shape)
        if fit is None:
            return with_recipe(own, model, shape)
        train = Refitter(
            partial(call_user, fit),
            partial(adapt, shape=shape),
            own.features,
            _distinct(getattr(model, "classes_", None) if labels is None else labels, own),
        )
        return replace(own, recipe=recipe_for(own, train, None))


def adapt(model: Any, shape: Shape | None = None) -> OwnModel:
    """An adapter, with no recipe, that may change `model`."""
    model = _owner(model)
    if _is_module(model):
        from mia_engine.models.own.torch_module import from_module

        return from_module(model, shape)
    if (xgboost := sys.modules.get("xgboost")) and isinstance(model, xgboost.Booster):
        from mia_engine.models.own.booster import from_booster

        return from_booster(model)
    return from_estimator(model, shape) if _is_sklearn(model) else _from_function(model, shape)


def with_recipe(own: OwnModel, model: Any, shape: Shape | None = None) -> OwnModel:
    if not _is_sklearn(model) or (blank := template.template_of(model)) is None:
        return own
    labels = getattr(model, "classes_", None)
    train = Refitter(
        partial(_fit_template, blank, labels is not None),
        partial(_adapt_shadow, own.features),
        own.features,
        None if labels is None else np.asarray(labels),
        numbered=anatomy.is_xgboost(anatomy.steps(model)[-1]),
    )
    digest = template.digest(blank, repr(own.features), repr(labels))
    return replace(own, recipe=recipe_for(own, train, digest))


def _fit_template(blank: Any, classifies: bool, rows: Any, labels: np.ndarray, seed: int) -> Any:
    model = template.fresh(blank, seed, set(labels.tolist()) if classifies else None)
    model.fit(rows, labels)
    return model


def _adapt_shadow(features: Features, model: Any) -> OwnModel:
    # A shadow is asked about the records in the very form that it was trained on.
    return from_estimator(model, features.shape, features)


def _from_function(model: Any, shape: Shape | None) -> OwnModel:
    methods = ("predict_proba", "decision_function", "predict", "__call__")
    method = next((name for name in methods if hasattr(model, name)), None)
    if method is None or isinstance(model, type):
        raise InputError(
            f"A {type(model).__name__} is not a model. Give a fitted estimator, a torch module, "
            "or a function that predicts."
        )
    call = model if method == "__call__" else getattr(model, method)
    classes = named(model.classes_) if hasattr(model, "classes_") else None
    features = Features(shape=shape, keeps_table=True)

    def ask(inputs: Inputs) -> Answer:
        columns = classes

        def plain(rows: Any) -> Any:
            nonlocal columns
            answer = call(rows)
            if isinstance(answer, pd.DataFrame) and answer.shape[1] > 1:
                numbered = isinstance(answer.columns, pd.RangeIndex)
                columns = classes if numbered else named(answer.columns)
            return answer.detach().cpu().numpy() if hasattr(answer, "detach") else answer

        values = features.ask(inputs, plain)
        return Answer(values, "logits" if method == "decision_function" else "unknown", 0, columns)

    name = getattr(model, "__name__", None)
    description = type(model).__name__ if name is None else f"Python function {name}"
    return OwnModel(description, ask, classes=classes, features=features)


def _distinct(labels: Iterable[Any] | None, own: OwnModel) -> np.ndarray | None:
    if labels is None or own.regression:
        return None
    values = np.asarray(labels if hasattr(labels, "__len__") else list(labels)).ravel()
    return np.array(list({canonical(label): label for label in pd.unique(values)}.values()))


def _owner(model: Any) -> Any:
    """The estimator behind `estimator.predict_proba`, which knows its classes and its recipe."""
    owner = getattr(model, "__self__", None)
    return owner if _is_sklearn(owner) and model.__name__ == "predict_proba" else model


def _is_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def _is_sklearn(model: Any) -> bool:
    return anatomy.is_estimator(model) and hasattr(model, "__sklearn_tags__")
