"""The learner that writes a scikit-learn estimator or pipeline."""

import copy
from typing import Any

import numpy as np
from sklearn import ensemble, preprocessing
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from mia_engine.core.task import Task
from mia_engine.models.adapters import anatomy, template
from mia_engine.models.adapters.features import Features
from mia_engine.models.repair.learners.boosters import catboost_size, xgboost_size
from mia_engine.models.repair.learners.learner import EVERY, Learner, Size
from mia_engine.models.trees import libraries_of

_AVERAGED_TREES = 30
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_BINNED = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_WEIGHTS = ("class_weight", "scale_pos_weight", "class_weights", "auto_class_weights")
_CATBOOST_NAMES = {"max_depth", "n_estimators", "num_boost_round", "num_trees", "eta"}


def blank_of(model: Any) -> Any | None:
    """An unfitted copy, with each search's choice in its place, if it is all libraries' code."""
    blank = template.template_of(_as_chosen(model))
    return None if blank is None or not template.digest(blank) else template.fresh(blank, 0)


def _as_chosen(model: Any) -> Any:
    if hasattr(model, "best_estimator_"):
        return _as_chosen(model.best_estimator_)
    if isinstance(model, Pipeline):
        model = copy.copy(model)
        model.steps = [(name, _as_chosen(step)) for name, step in model.steps]
    return model


def estimator_learner(
    blank: Any, labels: np.ndarray | None, task: Task, features: Features, file: str
) -> Learner:
    for part in list(anatomy.parts(blank)):
        _accept_new_categories(part)
        if anatomy.is_estimator(part) and "catboost" in libraries_of(part):
            # Its lists were made a type of ours, which no file may hold.
            own = part.get_params().items()
            _set(part, {key: list(one) for key, one in own if isinstance(one, list)})
    last = anatomy.steps(blank)[-1]
    supervised = preprocessing.TargetEncoder | SelectorMixin
    reads_labels = any(isinstance(part, supervised) for part in anatomy.parts(blank))
    is_cat = "catboost" in libraries_of(last) and last.get_params().get("cat_features")
    nested = isinstance(blank, Pipeline) and isinstance(blank.steps[-1][1], Pipeline)
    return Learner(
        "with_sklearn",
        file,
        features,
        {"estimator": blank},
        lambda size: {"estimator": _smaller(blank, size, task)},
        lambda size: {"estimator": _student(blank, size, task)},
        EVERY,
        labels,
        numbered=anatomy.is_xgboost(last),
        # A booster that is given the table itself takes a new category for an empty cell.
        pool=None if last is blank and not is_cat else "other",
        soft=not (reads_labels or is_cat or nested),
    )


def _accept_new_categories(part: Any) -> None:
    """A pooled category is no longer in its list, and must not stop a prediction."""
    if getattr(part, "handle_unknown", None) != "error":
        return
    if isinstance(part, preprocessing.OneHotEncoder):
        part.set_params(handle_unknown="ignore")
    elif isinstance(part, preprocessing.OrdinalEncoder):
        part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def _smaller(blank: Any, size: Size, task: Task) -> Any:
    blank = copy.deepcopy(blank)
    for part in filter(anatomy.is_estimator, list(anatomy.parts(anatomy.steps(blank)[-1]))):
        _set(part, _of_trees(part, size, task) or _of_penalties(part, size))
    return blank


def _student(blank: Any, size: Size, task: Task) -> Any:
    """The same steps, less any sampler, and then the same kind of trees, or else a forest."""
    blank = copy.deepcopy(blank)
    last = anatomy.steps(blank)[-1]
    if "imblearn" in libraries_of(last) or not _of_trees(last, size, task):
        last = _FORESTS[task.regresses](n_jobs=1)
    _set(last, _of_trees(last, size, task))
    own = last.get_params(deep=False)
    unweighted = {name: None for name in _WEIGHTS if own.get(name) is not None}
    # A bootstrap would draw the rows by their weights, and so lose the teacher's probabilities.
    whole = {"bootstrap": False, "oob_score": False, "max_samples": None}
    _set(last, unweighted | (whole if isinstance(last, _FORESTS) else {}))
    return _ending_in(blank, last)


def _ending_in(model: Any, last: Any) -> Any:
    if not isinstance(model, Pipeline):
        return last
    *first, (name, end) = model.steps
    kept = [(key, step) for key, step in first if not anatomy.is_sampler(step)]
    return Pipeline([*kept, (name, _ending_in(end, last))])


def _set(part: Any, changes: dict[str, Any]) -> None:
    if "catboost" not in libraries_of(part):
        part.set_params(**changes)
        return
    # It refuses two names for one setting, and cannot take a setting away.
    replaced = _CATBOOST_NAMES if "depth" in changes else ()
    merged = (part._init_params | changes).items()
    part._init_params = {key: one for key, one in merged if one is not None and key not in replaced}


def _of_trees(part: Any, size: Size, task: Task) -> dict[str, Any]:
    """The settings that give a model of trees this size. Any other kind has none."""
    libraries, rate = libraries_of(part), {"learning_rate": size.rate}
    if "lightgbm" in libraries:
        shape = {"num_leaves": size.leaves, "min_child_samples": size.rows}
        return shape | rate | {"n_estimators": size.rounds}
    if "xgboost" in libraries:
        return xgboost_size(size, task) | {"n_estimators": size.rounds}
    if "catboost" in libraries:
        return catboost_size(size)
    shape = {"max_leaf_nodes": size.leaves, "min_samples_leaf": size.rows}
    if isinstance(part, _BINNED):
        return shape | rate | {"max_iter": size.rounds, "early_stopping": False}
    if isinstance(part, _BOOSTED):
        return shape | rate | {"n_estimators": size.rounds, "n_iter_no_change": None}
    shape = {"max_leaf_nodes": size.averaged_leaves, "min_samples_leaf": size.rows // 2}
    if isinstance(part, _FORESTS):
        return shape | {"n_estimators": _AVERAGED_TREES, "max_features": 0.5}
    return shape | {"min_samples_leaf": size.rows} if isinstance(part, BaseDecisionTree) else {}


def _of_penalties(part: Any, size: Size) -> dict[str, Any]:
    own, changes = part.get_params(deep=False), dict[str, Any]()
    if isinstance(own.get("C"), int | float):
        changes["C"] = own["C"] / size.penalty
    if isinstance(own.get("alpha"), int | float):
        changes["alpha"] = max(own["alpha"], 1e-2) * size.penalty
    if own.get("n_neighbors"):
        changes["n_neighbors"] = max(own["n_neighbors"], size.rows)
    return changes
