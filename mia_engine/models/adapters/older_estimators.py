"""Making an older scikit-learn's estimators answer, and be refitted, as they were in their own."""

import sys
from collections import UserList
from inspect import Parameter, signature
from types import ModuleType
from typing import Any, Self

import numpy as np
import sklearn
from scipy.interpolate import BSpline
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, RidgeClassifierCV
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.anatomy import parts, steps
from mia_engine.models.adapters.versions import release, way_round

# From this release on, a forest's class weights decide how often a record is drawn for a tree.
_WEIGHTED_DRAWS = (1, 9)
_OLD_DEFAULTS: dict[str, Any] = {
    "eta0": 0,
    "store_cv_results": None,
    "categorical_features": "warn",
}
_OTHER_DRAWS = "Its forest weighed classes in a way that this version's shadows cannot repeat."


class OneVsRestLogisticRegression(LogisticRegression):
    """What `multi_class="ovr"` gave, and liblinear with three classes or more, up to 1.7."""

    def fit(self, X: Any, y: Any) -> Self:
        settings = self.get_params() | {"class_weight": None}
        weights, classes = compute_sample_weight(self.class_weight, y), np.unique(y)
        each = [
            LogisticRegression(**settings).fit(X, np.asarray(y) == one, weights)
            for one in (classes if len(classes) > 2 else classes[1:])
        ]
        self.__dict__.update(each[0].__dict__ | self.get_params(), classes_=classes)
        self.coef_ = np.vstack([one.coef_ for one in each])
        self.intercept_ = np.hstack([one.intercept_ for one in each])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        margins = self.decision_function(X)
        each = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return softmax(log_expit(each), axis=1)


def restore_names() -> None:
    """Older files name a module and a class that newer versions lack."""
    # Should a later version move its losses again, only the files that name them fail.
    losses = sys.modules.get("sklearn._loss._loss", ModuleType("_loss"))
    sys.modules.setdefault("_loss", losses)
    vars(sys.modules[ColumnTransformer.__module__]).setdefault("_RemainderColsList", UserList)


def keep_meaning(model: Any, version: str) -> list[str]:
    """Mend or refuse what this version would fail on, or answer differently. Returns any doubts."""
    estimators = [one for one in parts(model) if isinstance(one, BaseEstimator)]
    # Other libraries' estimators keep their settings in ways of their own.
    estimators = [one for one in estimators if one.__module__.startswith(("sklearn.", "imblearn."))]
    for part in estimators:
        _update_settings(part)
        _update_learnt(part)
        if isinstance(part, AdaBoostClassifier) and _is_old_adaboost(part):
            raise _differs("AdaBoost's algorithm has changed", version)
        if isinstance(part, LogisticRegression) and not _keep_multi_class(part, model):
            raise _differs("Its setting multi_class is gone", version)
    if not release(version) < _WEIGHTED_DRAWS <= release(sklearn.__version__):
        return []
    forests = RandomForestClassifier | ExtraTreesClassifier
    repeated = [_keep_draws(one) for one in estimators if isinstance(one, forests)]
    return [] if all(repeated) else [_OTHER_DRAWS]


def _differs(cause: str, version: str) -> InputError:
    return InputError(f"{cause}, so it would answer differently. {way_round(version)}")


def _update_settings(part: Any) -> None:
    """A new setting's default is the old behaviour, and some old defaults are no longer valid."""
    state, known = vars(part), signature(type(part)).parameters
    if "quantile_method" in known and state.get("quantile_method", "warn") == "warn":
        state["quantile_method"] = "linear"
    for name, setting in known.items():
        if setting.default is not Parameter.empty:
            state.setdefault(name, setting.default)
    if "n_alphas" in state and "n_alphas" not in known and isinstance(part.alphas, str | None):
        part.alphas = part.n_alphas if isinstance(part.n_alphas, int) else 100
    for name, unset in _OLD_DEFAULTS.items():
        if name in known and np.array_equal(state[name], unset):
            state[name] = known[name].default


def _update_learnt(part: Any) -> None:
    state = vars(part)
    if isinstance(part, SimpleImputer) and "statistics_" in state:
        state.setdefault("_fill_dtype", part.statistics_.dtype)
    elif isinstance(part, RidgeClassifier | RidgeClassifierCV) and "_label_binarizer" in state:
        state.setdefault("classes_", part._label_binarizer.classes_)
    elif "support_vectors_" in state:
        state.setdefault("_effective_probability", part.probability is True)
    elif isinstance(part, ColumnTransformer) and "transformers_" in state:
        part.transformers_ = [
            (name, step, columns.data if isinstance(columns, UserList) else columns)
            for name, step, columns in part.transformers_
        ]
    elif isinstance(part, SplineTransformer) and "bsplines_" in state:
        # An older SciPy's splines keep their knots under other names.
        part.bsplines_ = [
            BSpline(**vars(one)) if "t" in vars(one) else one for one in part.bsplines_
        ]
    elif isinstance(part, DecisionTreeClassifier) and "tree_" in state:
        # Before version 1.4 a leaf held counts, and it now holds shares.
        leaves = part.tree_.value
        if not np.allclose(sums := leaves.sum(axis=2, keepdims=True), 1):
            leaves /= np.where(sums > 0, sums, 1)


def _is_old_adaboost(model: AdaBoostClassifier) -> bool:
    return "base_estimator" in vars(model) or vars(model).get("algorithm") == "SAMME.R"


def _keep_multi_class(part: LogisticRegression, model: Any) -> bool:
    """Whether its probabilities are, or could be made, those that its `multi_class` gave."""
    if "multi_class" in part.get_params() or "multi_class" not in vars(part):
        return True
    count, plain = len(getattr(part, "classes_", ())), type(part) is LogisticRegression
    if count != 2 and (part.multi_class == "ovr" or part.solver == "liblinear"):
        if plain and len(getattr(model, "classes_", ())) != 2:
            part.__class__ = OneVsRestLogisticRegression
        return plain or not count
    if count == 2 and part.multi_class == "multinomial":
        # A softmax of (-m, m) is the logistic of 2m, but a later model may have learnt from m.
        part.coef_, part.intercept_ = 2 * part.coef_, 2 * part.intercept_
        if plain and part.penalty == "l2":
            part.C *= 2
        return part is steps(model)[-1]
    return True


def _keep_draws(forest: Any) -> bool:
    """Whether it can be refitted on even draws, with the weights applied within each tree."""
    if forest.class_weight == "balanced" and forest.bootstrap:
        forest.class_weight = "balanced_subsample"
    return not (forest.bootstrap and isinstance(forest.class_weight, dict))
