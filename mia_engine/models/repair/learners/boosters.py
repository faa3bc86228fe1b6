"""Learners that write LightGBM's, XGBoost's or CatBoost's own file."""

import json
import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from mia_engine.core.task import Task
from mia_engine.models.adapters.features import Features
from mia_engine.models.repair.learners.learner import EVERY, RETRAINED, Learner, Size

# A student keeps only these of its owner's settings. It learns any class weights from its teacher.
_OF_THE_TASK = (
    "objective loss_function alpha sigmoid reg_sqrt tweedie_variance_power quantile_alpha "
    "huber_slope monotone_constraints interaction_constraints use_missing zero_as_missing nan_mode"
)
_OF_XGBOOST = (
    "colsample_bylevel colsample_bynode colsample_bytree gamma grow_policy interaction_constraints "
    "learning_rate max_bin max_cat_threshold max_cat_to_onehot max_delta_step max_depth max_leaves "
    "min_child_weight monotone_constraints reg_alpha reg_lambda subsample"
)
_OF_OBJECTIVES = ("scale_pos_weight", "tweedie_variance_power", "quantile_alpha", "huber_slope")
# XGBoost bounds a leaf's curvature, of which a classifier's row has about this much.
_CURVATURE = 0.05


def _of_the_task(params: dict[str, Any]) -> dict[str, Any]:
    return {key: one for key, one in params.items() if key in _OF_THE_TASK.split()}


def lightgbm_learner(
    params: dict[str, Any], rounds: int, categorical: list[int], features: Features
) -> Learner:
    params = {key: one for key, one in params.items() if one != _usual_of_lightgbm().get(key)}

    def sized(base: dict[str, Any], size: Size) -> dict[str, Any]:
        small = {
            "num_leaves": min(size.leaves, int(base.get("num_leaves", size.leaves))),
            "min_data_in_leaf": max(size.rows, int(base.get("min_data_in_leaf", 0))),
            "learning_rate": size.rate,
        }
        return {"params": base | small, "rounds": size.rounds, "categorical": categorical}

    own = {"params": params, "rounds": rounds, "categorical": categorical}
    student = partial(sized, _of_the_task(params))
    return Learner(
        "with_lightgbm", "model.txt", features, own, partial(sized, params), student, EVERY
    )


@cache
def _usual_of_lightgbm() -> dict[str, str]:
    """A file lists every parameter, and a script needs only those that its owner changed."""
    import lightgbm

    from mia_engine.models.adapters.lightgbm_model import stated_settings

    rows = np.arange(50.0)[:, None]
    plain = lightgbm.train(
        {"num_threads": 1, "verbosity": -1}, lightgbm.Dataset(rows, rows[:, 0]), 1
    )
    params, _, _ = stated_settings(plain) or ({}, 0, [])
    return {key: one for key, one in params.items() if key != "objective"}


def plain_lightgbm(task: Task, features: Features) -> Learner:
    """LightGBM with its usual objective, for a model that gives nothing to go by."""
    objective = "regression" if task.regresses else "binary" if task.width == 2 else "multiclass"
    return lightgbm_learner({"objective": objective}, 100, list(features.categorical), features)


def xgboost_learner(model: Any, task: Task, features: Features) -> Learner:
    """An estimator knows its settings, and a booster's file holds only its objective."""
    is_estimator = hasattr(model, "get_booster")
    booster = model.get_booster() if is_estimator else model
    objective = json.loads(booster.save_config())["learner"]["objective"]
    name = objective.pop("name")
    stated = {key: one for part in objective.values() for key, one in part.items()}
    params = {key: stated[key] for key in _OF_OBJECTIVES if key in stated}
    params["objective"] = "binary:logistic" if task.classifies and name == "reg:logistic" else name
    given = model.get_xgb_params() if is_estimator else {}
    params |= {key: given[key] for key in _OF_XGBOOST.split() if given.get(key) is not None}

    def settings(params: dict[str, Any], rounds: int) -> dict[str, Any]:
        return {"params": params, "rounds": rounds, "names": booster.feature_names}

    def sized(base: dict[str, Any], size: Size) -> dict[str, Any]:
        return settings(base | xgboost_size(size, task), size.rounds)

    rounds = int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1) + 1
    learner = Learner(
        "with_xgboost",
        "model.json",
        features,
        settings(params, rounds),
        partial(sized, params),
        partial(sized, _of_the_task(params)),
        EVERY,
    )
    if is_estimator:
        return learner
    missing = "XGBoost's file does not hold its training settings, so ours stand in for them."
    return replace(learner, own=None, methods=RETRAINED, missing=missing)


def xgboost_size(size: Size, task: Task) -> dict[str, Any]:
    return {
        "grow_policy": "lossguide",
        "max_depth": 0,
        "max_leaves": size.leaves,
        "min_child_weight": size.rows * (_CURVATURE if task.classifies else 1),
        "learning_rate": size.rate,
    }


def catboost_learner(model: Any, params: dict[str, Any], features: Features) -> Learner:
    categorical = [int(at) for at in model.get_cat_feature_indices()]
    labels = np.asarray(model.classes_) if len(model.classes_) else None
    weights = model.get_all_params().get("class_weights")
    if weights and "auto_class_weights" not in params:
        params = params | {"class_weights": list(weights)}

    def sized(base: dict[str, Any], size: Size) -> dict[str, Any]:
        base = {key: one for key, one in base.items() if key not in ("max_leaves", "grow_policy")}
        return {"params": base | catboost_size(size), "categorical": categorical}

    return Learner(
        "with_catboost",
        "model.cbm",
        features,
        {"params": params, "categorical": categorical},
        partial(sized, params),
        partial(sized, _of_the_task(params)),
        EVERY,
        labels,
        numbered=labels is None,
        pool="other",
        # It encodes a category by its rows' labels, whatever their weights.
        soft=not categorical,
    )


def catboost_size(size: Size) -> dict[str, Any]:
    depth = math.ceil(math.log2(size.leaves))
    return {"depth": depth, "iterations": size.rounds, "learning_rate": 1.5 * size.rate}
