"""Choosing the adapter for a model that is an object in memory, and how to train its shadows."""

import copy
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical
from mia_engine.models.adapters import anatomy, template
from mia_engine.models.adapters.adapter import Adapter, Training
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.adapters.estimator import boosting_library, from_estimator
from mia_engine.models.adapters.features import Shape
from mia_engine.models.adapters.function import from_function
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.other_tasks import refuse_other_tasks
from mia_engine.models.file.unknown import attached_parts


def wrap_model(
    model: Any, fit: Callable[..., Any] | None = None, *, labels: Iterable[Any] | None = None
) -> Adapter:
    """Adapt a fitted estimator, a torch module or a function that predicts, leaving it unchanged.

    `fit(X, y)` or `fit(X, y, seed=…)` returns a freshly trained model, and so gives shadows.
    `labels` are the user's labels as they gave them, so that `fit` gets `y` in the same spelling.
    """
    with guarded("The model could not be read"):
        model = given = _owner(model)
        if is_module(model) or _is_pipeline(model) or _is_sklearn(model):
            # Even predicting can change a model: its mode, its buffers, a generator in it.
            model = copy.deepcopy(model)
        else:
            with suppress(Exception):  # A client of a remote model, say, cannot be copied.
                model = copy.deepcopy(model)
        if library_of(given) and "best_iteration" in vars(given):
            model.best_iteration = given.best_iteration  # A copy of LightGBM's booster forgets it.
        adapter = adapt(model)
        if fit is None:
            return with_template(adapter, model)
        spelling = _distinct(
            getattr(model, "classes_", None) if labels is None else labels, adapter
        )
        training = Training(partial(_call_fit, fit), adapt, spelling, users=True)
        return replace(adapter, training=training, facts={})


def adapt(model: Any, shape: Shape | None = None) -> Adapter:
    """An adapter, with no training, that may change `model`. `shape` is a module's input's."""
    return replace(_adapt(model := _owner(model), shape), model=model)


def _adapt(model: Any, shape: Shape | None) -> Adapter:
    refuse_other_tasks(model)
    if _is_pipeline(model):
        from mia_engine.models.adapters.pipelines import from_pipeline

        return from_pipeline(model)
    if is_module(model):
        from mia_engine.models.adapters.torch_module import from_module

        return from_module(model, shape)
    if library := library_of(model):
        if not library.is_fitted(model):
            raise InputError(f"The model ({type(model).__name__}) has not been fitted.")
        return _with_attached(library.adapt(model), model)
    if (xgboost := sys.modules.get("xgboost")) and isinstance(model, xgboost.Booster):
        from mia_engine.models.adapters.booster import from_booster

        return _with_attached(from_booster(model), model)
    return from_estimator(model) if _is_sklearn(model) else from_function(model)


def _with_attached(adapter: Adapter, model: Any) -> Adapter:
    """The adapter of a boosted model, whose parts include any data that its owner set on it."""
    own, columns = adapter.parts, set(adapter.features.names or ())
    return replace(adapter, parts=own and (lambda: [*own(), *attached_parts(model, columns)]))


def with_template(adapter: Adapter, model: Any) -> Adapter:
    """The adapter, trained again by the estimator's own settings where that can be done."""
    if library := library_of(model):
        return replace(adapter, training=library.training_of(model))
    if not _is_sklearn(model) or (blank := template.template_of(model)) is None:
        return adapter
    labels = getattr(model, "classes_", None) if adapter.classes or adapter.numbers else None
    numbered = anatomy.is_xgboost(anatomy.steps(model)[-1])
    return replace(adapter, training=_training(blank, labels, numbered, {}))


def _training(blank: Any, labels: Any, numbered: bool, changes: Mapping[str, float]) -> Training:
    if changes:
        blank = copy.deepcopy(blank)
        anatomy.steps(blank)[-1].set_params(**changes)
    settings = anatomy.steps(blank)[-1].get_params(deep=False)
    numbers: dict[str, Any] = {
        key: one for key, one in settings.items() if isinstance(one, Real | None)
    }
    return Training(
        partial(_fit_template, blank, labels is not None),
        from_estimator,
        None if labels is None else np.asarray(labels),
        numbered=numbered,
        digest=template.digest(blank, repr(labels)),
        settings=numbers,
        changed=partial(_training, blank, labels, numbered),
    )


def _fit_template(
    blank: Any, classifies: bool, rows: Any, labels: np.ndarray, seed: int, **more: np.ndarray
) -> Any:
    model = template.fresh(blank, seed, set(labels.tolist()) if classifies else None)
    model.fit(rows, labels, **_for_last_step(model, **more))
    return model


def _for_last_step(
    model: Any, offset: np.ndarray | None = None, weights: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """These as arguments of `fit`, by the last step's names for them, if it takes them."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        inner = _for_last_step(last, offset, weights)
        return {f"{name}__{key}": one for key, one in inner.items()}
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        return _for_last_step(model.estimator, offset, weights)
    if offset is not None and (library := boosting_library(model)):
        return {library.OFFSET: offset}
    weighs = weights is not None and has_fit_parameter(model, "sample_weight")
    return {"sample_weight": np.asarray(weights)} if weighs else {}


def _call_fit(
    fit: Callable[..., Any], rows: Any, labels: np.ndarray, seed: int, **more: np.ndarray
) -> Any:
    try:
        takes = set(inspect.signature(fit).parameters)
    except (TypeError, ValueError):
        takes = set()
    if "offset" in more and "offset" not in takes:
        raise InputError(
            "With target.offset, the function `fit` must be fit(X, y, offset). It is given each "
            "record's offset, which for an exposure is the log."
        )
    model = fit(rows, labels, **more, **({"seed": seed} if "seed" in takes else {}))
    if model is None:
        raise InputError("The function `fit` returned nothing. It must return the trained model.")
    return model


def _distinct(labels: Iterable[Any] | None, adapter: Adapter) -> np.ndarray | None:
    if labels is None or adapter.regression:
        return None
    values = np.asarray(labels if hasattr(labels, "__len__") else list(labels)).ravel()
    return np.array(list({canonical(label): label for label in pd.unique(values)}.values()))


def _owner(model: Any) -> Any:
    """The estimator behind `estimator.predict_proba`, which knows its classes and its recipe."""
    owner = getattr(model, "__self__", None)
    if library_of(owner) and not hasattr(owner, "predict_proba"):
        return owner if model.__name__ == "predict" else model
    return owner if _is_sklearn(owner) and model.__name__ == "predict_proba" else model


def is_module(model: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


def _is_pipeline(model: Any) -> bool:
    pipelines = sys.modules.get("transformers.pipelines.base")
    return pipelines is not None and isinstance(model, pipelines.Pipeline)


def _is_sklearn(model: Any) -> bool:
    return anatomy.is_estimator(model) and hasattr(model, "__sklearn_tags__")
