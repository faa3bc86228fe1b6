"""An XGBoost booster, which is trees without training settings, or an estimator around one."""

import json
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from mia_engine.core.errors import InputError
from mia_engine.core.unsupported import Kind, unsupported
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.links import IDENTITY, LOG, LOG_ODDS, RawScore, unknown_objective
from mia_engine.models.adapters.xgboost_names import (
    damaged_categories,
    whole_names,
    with_whole_names,
    xgboost_categories,
)
from mia_engine.models.booster_formats import xgboost_learner, xgboost_trees
from mia_engine.models.file.boosting.xgboost_trees import xgboost_parts
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.riders import XGBOOST_KEYS, added_notes
from mia_engine.models.trees import TreeShape, deepest, trees_in

OFFSET = "base_margin"
# A file names this one too if the model was trained by an objective of its owner's.
_DEFAULT = "reg:squarederror"
_OFF_CENTRE = ("reg:quantileerror", "reg:expectileerror", "reg:squaredlogerror")
_CLASSIFYING = ("binary:logistic", "binary:logitraw", "binary:hinge")
LINKS = {
    **dict.fromkeys((_DEFAULT, "reg:linear", *_OFF_CENTRE), IDENTITY),
    **dict.fromkeys(("reg:absoluteerror", "reg:pseudohubererror"), IDENTITY),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), LOG),
    **dict.fromkeys((*_CLASSIFYING, "multi:softprob", "multi:softmax", "reg:logistic"), LOG_ODDS),
}


def from_booster(booster: xgboost.Booster, *, all_rounds: bool = False) -> Adapter:
    objective, outputs = _objective(booster)
    names, categories = booster.feature_names, xgboost_categories(booster)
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
        categories=categories,
    )
    best, every = _best_round(booster), booster.num_boosted_rounds()
    rounds = 0 if all_rounds else best
    damaged = damaged_categories(booster)
    known = partial(_known_only, categories, damaged)

    def call(rows: Any) -> Any:
        matrix = xgboost.DMatrix(known(rows), enable_categorical=True)
        return booster.predict(
            matrix, output_margin=True, iteration_range=(0, rounds), validate_features=False
        )

    classifies = objective in _CLASSIFYING or outputs > 1
    score = RawScore(
        call,
        LOG_ODDS if classifies else LINKS[objective],
        classifies,
        custom=objective == _DEFAULT and not classifies,
        intercept=partial(_intercept, booster),
    )
    notes: tuple[str, ...] = ()
    if rounds:
        advice = "If you predict with them all, as Booster.predict does, set target.all_rounds."
        notes = (f"{_stopped_early(booster)} {advice}",)
    elif best:
        notes = (f"All {every:,} of its rounds were audited, though round {best:,} was its best.",)
    return Adapter(
        "XGBoost model",
        score.ask,
        features,
        # reg:logistic serves both for two classes and for proportions.
        None if objective == "reg:logistic" else not classifies,
        skips_missing=True,
        notes=notes,
        shape=_shape(booster, rounds or every),
        trees=partial(trees_in, booster, known),
        settle=partial(with_whole_names, damaged) if damaged else None,
        unknown=not_listed,
        quantile=objective in _OFF_CENTRE,
        score=score,
        with_all_rounds=partial(from_booster, booster, all_rounds=True) if best else None,
        parts=partial(parts_of, booster),
    )


def adapt(model: xgboost.XGBModel) -> Adapter:
    """What an estimator adds to a pipeline: its raw score and its trees. It may change it."""
    booster = model.get_booster()
    objective, outputs = _objective(booster)
    damaged = damaged_categories(booster)
    known = partial(_known_only, xgboost_categories(booster), damaged)
    classes = named(model.classes_) if isinstance(model, xgboost.XGBClassifier) else None
    score = RawScore(
        lambda rows: model.predict(known(rows), output_margin=True),
        LOG_ODDS if outputs > 1 else LINKS[objective],
        classes is not None,
        classes,
        custom=callable(model.objective) and classes is None,
        intercept=partial(_intercept, booster),
    )
    _keep_rounds(model)
    return Adapter(
        type(model).__name__,
        score.ask,
        notes=(_stopped_early(booster),) if _best_round(booster) else (),
        trees=partial(trees_in, model, known),
        settle=partial(with_whole_names, damaged) if damaged else None,
        quantile=objective in _OFF_CENTRE,
        score=score,
        parts=partial(parts_of, model),
    )


def parts_of(model: Any) -> list[FilePart]:
    """What the file of a booster or an estimator holds of the training rows."""
    booster = model if isinstance(model, xgboost.Booster) else model.get_booster()
    categories, missing = xgboost_categories(booster), getattr(model, "missing", np.nan)
    known = partial(_known_only, categories, damaged_categories(booster))

    def leaves(rows: Any) -> np.ndarray:
        matrix = xgboost.DMatrix(known(rows), missing=missing, enable_categorical=True)
        return booster.predict(matrix, pred_leaf=True, validate_features=False)

    def start() -> np.ndarray:
        # Each further round would add to the rounding.
        return _intercept(booster[:1])

    custom = callable(getattr(model, "objective", None))
    added = added_notes("XGBoost's attributes", booster.attributes(), XGBOOST_KEYS)
    return [*xgboost_parts(booster, leaves, start, categories, custom=custom), *added]


def _keep_rounds(model: xgboost.XGBModel) -> None:
    """A refit lacks the validation set, so it runs for the rounds that early stopping chose."""
    if best := model.get_booster().attr("best_iteration"):
        model.n_estimators = int(best) + 1
        model.early_stopping_rounds = None
        stopping = xgboost.callback.EarlyStopping
        model.callbacks = [one for one in model.callbacks or () if not isinstance(one, stopping)]


def check_objective(name: str) -> None:
    if name.startswith(("rank:", "survival:")):
        kind: Kind = "ranking" if name.startswith("rank:") else "survival"
        raise unsupported(kind, f"its objective is {name}")
    if name not in LINKS:
        raise unknown_objective(name, f"XGBoost {xgboost.__version__}")


def _objective(booster: xgboost.Booster) -> tuple[str, int]:
    """Its objective, if that can be audited, and how many classes it has a score for."""
    learner = json.loads(booster.save_config())["learner"]
    name, sizes = learner["objective"]["name"], learner["learner_model_param"]
    check_objective(name)
    if (targets := int(sizes["num_target"])) > 1:
        kind: Kind = "multi-label" if name in _CLASSIFYING else "multi-output"
        raise unsupported(kind, f"it predicts {targets} things for each record")
    return name, int(sizes["num_class"])


def _best_round(booster: xgboost.Booster) -> int:
    """The round that early stopping chose, if there are later ones that can be left out, or 0."""
    best = int(booster.attr("best_iteration") or -1) + 1
    linear = json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"
    return 0 if linear or best >= booster.num_boosted_rounds() else best


def _stopped_early(booster: xgboost.Booster) -> str:
    return (
        f"It was audited at its best round, {_best_round(booster):,} of the "
        f"{booster.num_boosted_rounds():,} that it holds."
    )


def _intercept(booster: xgboost.Booster) -> np.ndarray:
    """Its `base_score` as a raw score, which each objective works out in its own way."""
    empty = xgboost.DMatrix(np.full((1, booster.num_features()), np.nan))
    raw = partial(booster.predict, output_margin=True, validate_features=False)
    whole = raw(empty)
    return whole - raw(xgboost.DMatrix(empty.get_data(), base_margin=np.zeros_like(whole)))


def _known_only(
    categories: dict[int, list[Any]], damaged: dict[int, list[bytes]], rows: Any
) -> Any:
    """The rows with any new category as an empty cell. XGBoost would fail, or take another."""
    rows = rows.copy(deep=False) if isinstance(rows, pd.DataFrame) else rows
    for at, known in categories.items() if isinstance(rows, pd.DataFrame) else ():
        column = rows.iloc[:, at]
        if isinstance(column.dtype, pd.CategoricalDtype):
            new = column.cat.categories.difference(known, sort=False)
            rows.isetitem(at, column.cat.remove_categories(new) if len(new) else column)
    for at, pieces in damaged.items() if isinstance(rows, pd.DataFrame) else ():
        if isinstance((column := rows.iloc[:, at]).dtype, pd.CategoricalDtype):
            rows.isetitem(at, column.cat.set_categories(whole_names(pieces, column)))
    return rows


def _shape(booster: xgboost.Booster, rounds: int) -> TreeShape | None:
    if not (held := xgboost_trees(xgboost_learner(booster))):
        return None
    sides = (zip(one["left_children"], one["right_children"], strict=True) for one in held["trees"])
    each = ({at: both if both[0] >= 0 else () for at, both in enumerate(one)} for one in sides)
    return TreeShape(rounds, max(map(deepest, each)), averaged=False)
