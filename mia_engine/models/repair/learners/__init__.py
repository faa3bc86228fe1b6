"""Choosing the learner for a model: that of its own library or, failing that, LightGBM."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.task import Task
from mia_engine.data.containers import Column, Sparse
from mia_engine.data.inputs import Images, Inputs, Table, is_number
from mia_engine.models.adapters import anatomy
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.adapters.columns import is_unnamed, without_id
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.live import is_module
from mia_engine.models.recipe import Job, Recipe
from mia_engine.models.recipes.estimators import EstimatorTrainer
from mia_engine.models.recipes.networks.settings import NetworkSettings
from mia_engine.models.repair.learners import boosters
from mia_engine.models.repair.learners.catalogue import as_owned
from mia_engine.models.repair.learners.estimators import blank_of, estimator_learner
from mia_engine.models.repair.learners.learner import STUDENTS, Learner
from mia_engine.models.trees import libraries_of

if TYPE_CHECKING:
    from mia_engine.models.repair.networks.learner import NetworkLearner

_BOOSTERS = {"lightgbm", "xgboost", "catboost"}
_A_STUDENT = "A student in LightGBM's format is offered in its place."


def of_own_model(
    adapter: Adapter, inputs: Inputs, task: Task, kept_as: str
) -> "Learner | NetworkLearner":
    """`kept_as` is the name of the file for an estimator, if its owner keeps it in one."""
    if is_module(adapter.model):
        return _of_module(adapter, inputs, task)
    _require_a_table(inputs, adapter.features)
    if adapter.offset:
        raise InputError("A model with an offset cannot be repaired here.")
    labels = adapter.training.labels if adapter.training else None
    if learner := _of_model(adapter.model, labels, task, adapter.features, kept_as):
        return learner
    missing = (
        f"The model ({adapter.description}) cannot be trained again: that takes its settings, in "
        "a LightGBM, XGBoost, CatBoost or scikit-learn model with none of your own code in it."
    )
    return _only_students(task, _plain_features(inputs, adapter.features), missing)


def of_catalogue(
    recipe: Recipe, settings: Any, inputs: Inputs, job: Job
) -> "Learner | NetworkLearner":
    if isinstance(settings, NetworkSettings):
        return _of_network(settings, inputs, job.task)
    _require_a_table(inputs, Features())
    features, task = _plain_features(inputs, Features(keeps_table=True)), job.task
    if isinstance(recipe.train, EstimatorTrainer):
        rows = replace(features, categorical=()).select(inputs).iloc[job.rows]
        model = as_owned(recipe.train.build(settings, job), rows, job)
        own = features if libraries_of(model) & _BOOSTERS else replace(features, categorical=())
        names = np.array(task.order, dtype=object)
        labels = None if all(name.isdecimal() for name in names) else names
        if learner := _of_model(model, labels, task, own, ""):
            return learner
    missing = f"{recipe.title} is trained by our own code, which no file of a library could hold."
    return _only_students(task, features, missing)


def _of_module(adapter: Adapter, inputs: Inputs, task: Task) -> "Learner | NetworkLearner":
    """On a table, a module that DP-SGD cannot train gives way to a student."""
    from mia_engine.models.repair.networks.own import own_learner

    is_table = _is_a_table(inputs, adapter.features)
    try:
        learner = own_learner(adapter, inputs, task)
    except InputError as error:
        if not is_table:
            raise
        missing = str(error)
    else:
        if "private" in learner.methods or not is_table:
            return learner
        missing = learner.missing
    return _only_students(task, _plain_features(inputs, adapter.features), missing)


def _of_network(settings: NetworkSettings, inputs: Inputs, task: Task) -> "NetworkLearner":
    from mia_engine.models.repair.networks.catalogue import catalogue_learner

    if isinstance(inputs, Images):
        return catalogue_learner(settings, inputs, task, None)
    _require_a_table(inputs, Features())
    table = _plain_features(inputs, Features(keeps_table=True))
    return catalogue_learner(settings, inputs, task, table)


def _of_model(
    model: Any, labels: np.ndarray | None, task: Task, features: Features, kept_as: str
) -> Learner | None:
    library = library_of(model)
    is_estimator = anatomy.is_estimator(model) and hasattr(model, "__sklearn_tags__")
    if not (kept_as and is_estimator):
        if type(model).__module__.startswith("xgboost") and not callable(
            getattr(model, "objective", None)
        ):
            return boosters.xgboost_learner(model, task, features)
        if library and (stated := library.stated_settings(model)):
            if "catboost" in libraries_of(model):
                return boosters.catboost_learner(model, stated, features)
            params, rounds, categorical = stated
            if task.classifies and params["objective"].startswith("cross_entropy"):
                params["objective"] = "binary"
            return boosters.lightgbm_learner(params, rounds, categorical, features)
    if not is_estimator or (blank := blank_of(model)) is None:
        return None
    return estimator_learner(blank, labels, task, features, kept_as or "model.skops")


def _only_students(task: Task, features: Features, missing: str) -> Learner:
    learner = boosters.plain_lightgbm(task, features)
    return replace(learner, own=None, methods=STUDENTS, missing=f"{missing} {_A_STUDENT}")


def _plain_features(inputs: Inputs, own: Features) -> Features:
    """The model's columns, or else all of them, with those of text as categories."""
    hidden = inputs.hidden if isinstance(inputs, Table) else ()
    table: pd.DataFrame = without_id(inputs.frame.drop(columns=list(hidden)))
    if is_unnamed(table) and not own.names:
        return Features(count=table.shape[1], dtype="float64")
    features = Features(own.names or tuple(map(str, table.columns)), unused=own.unused)
    kinds = features.select(inputs).dtypes
    worded = tuple(at for at, kind in enumerate(kinds) if not is_number(kind))
    return replace(features, count=len(kinds), categorical=worded)


def _is_a_table(inputs: Inputs, features: Features) -> bool:
    is_table = isinstance(inputs, Table) and not isinstance(inputs, Sparse | Column)
    return is_table and inputs.given.ndim == 2 and not (inputs.text or features.text)


def _require_a_table(inputs: Inputs, features: Features) -> None:
    if not _is_a_table(inputs, features):
        raise InputError(
            "A repair takes a table of numbers and categories, and these records are texts, "
            "images or a sparse matrix. Images need a torch module, or the catalogue's mlp or cnn."
        )
