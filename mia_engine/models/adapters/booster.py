"""An XGBoost booster, as its JSON and UBJSON files hold one: trees without training settings."""

import json
from functools import partial
from typing import Any

import xgboost

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.anatomy import xgboost_categories
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.features import Features
from mia_engine.models.trees import TreeShape, deepest, trees_in, xgboost_model

_LOGISTIC = ("binary:logistic", "binary:logitraw", "multi:softprob", "multi:softmax")


def from_booster(booster: xgboost.Booster) -> Adapter:
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    if objective.startswith(("rank:", "survival:")):
        raise InputError(f"The model's objective, {objective}, predicts neither class nor value.")
    if int(learner["learner_model_param"]["num_target"]) > 1:
        raise InputError("The model predicts several targets for each record, where one is needed.")
    names = booster.feature_names
    categorical = tuple(at for at, kind in enumerate(booster.feature_types or ()) if kind == "c")
    if categorical and booster.get_categories().empty():
        raise InputError(
            "The model has categorical features, but does not hold their categories. Train and "
            "save it with XGBoost 3.1 or later, or audit its predictions."
        )
    features = Features(
        names=tuple(names) if names else None,
        count=booster.num_features(),
        dtype=None if categorical else "float32",
        categorical=categorical,
        categories=xgboost_categories(booster),
    )
    # After early stopping, XGBoost's estimators predict with the best round, and boosters with all.
    best = booster.attr("best_iteration") if booster.attr("scikit_learn") else None
    rounds = (0, 0 if best is None else int(best) + 1)
    logistic = objective in _LOGISTIC

    def call(rows: Any) -> Any:
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        return booster.predict(
            matrix, output_margin=logistic, iteration_range=rounds, validate_features=False
        )

    def ask(features: Features, inputs: Inputs) -> Answer:
        return Answer(features.ask(inputs, call), "logits" if logistic else "unknown")

    # reg:logistic serves both for two classes and for proportions.
    regression = not objective.startswith(("binary:", "multi:"))
    known = None if objective == "reg:logistic" else regression
    return Adapter(
        "XGBoost model",
        ask,
        features,
        known,
        skips_missing=True,
        shape=_shape(booster),
        trees=partial(trees_in, booster),
        unknown=not_listed,
    )


def _shape(booster: xgboost.Booster) -> TreeShape | None:
    if not (held := xgboost_model(booster)):
        return None
    sides = (zip(one["left_children"], one["right_children"], strict=True) for one in held["trees"])
    each = ({at: both if both[0] >= 0 else () for at, both in enumerate(one)} for one in sides)
    depth = max(map(deepest, each))
    return TreeShape(booster.num_boosted_rounds(), depth, averaged=False)
