"""What each of scikit-learn's linear models minimised."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.utils.validation import validate_data

from mia_engine.models.file.boosting import losses
from mia_engine.models.file.boosting.losses import Loss
from mia_engine.models.file.class_weights import stated_weights
from mia_engine.models.file.columns.linear import HOLDS, Linear, Objective
from mia_engine.models.file.parts import SEVERAL_OUTPUTS, FilePart, Held
from mia_engine.models.file.sums import Candidates, UnreadError

# How far from zero an optimiser leaves the gradient, as an Objective's `error`.
_SOLVED, _ROUGH, _STOCHASTIC = 1e-4, 0.3, 3.0
# At the usual tolerance of 1e-4, the error was measured as a tenth to a half of this many times it.
_PER_TOLERANCE = 100


def linear_part(model: Any) -> FilePart | None:
    read = next((read for kinds, read in _OBJECTIVES if isinstance(model, kinds)), None)
    if read is None:
        return None
    coefficients = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
    coefficients = np.atleast_2d(coefficients)
    objective = read(model)
    if len(coefficients) > 1 and not objective.loss.classifies:
        raise UnreadError(SEVERAL_OUTPUTS)
    if not model.fit_intercept:
        objective = replace(objective, intercept_share=None)
    if objective.loss.classifies:
        weights = stated_weights(model.class_weight, model.classes_)
        objective = replace(objective, class_weights=weights)
    inexact = ""
    if objective.error >= _ROUGH:
        inexact = "Its training only comes near the best fit, so its equations hold only roughly."
    elif _stopped_short(model):
        objective = replace(objective, error=_ROUGH)
        inexact = "Its optimiser ran out of iterations, so its equations hold only roughly."
    numbers = partial(validate_data, model, reset=False, accept_sparse="csr")
    intercepts = np.broadcast_to(np.ravel(model.intercept_), len(coefficients))
    found = Linear(coefficients, intercepts, objective, numbers, inexact=inexact)
    part = FilePart(type(model).__name__, HOLDS, held=_filled(found), sums=found.sums)
    return _with_the_rest(model, part)


def _with_the_rest(model: Any, part: FilePart) -> FilePart:
    """Some keep more of their training than their coefficients, which no attack here reads."""
    if hasattr(model, "cv_results_"):
        why = "It keeps each training row's leave-one-out error, and those were not read."
        return replace(part, unread=why)
    if hasattr(model, "coefs_paths_"):
        paths = model.coefs_paths_
        size = sum(map(np.size, paths.values())) if isinstance(paths, dict) else paths.size
        return replace(part, holds=f"{HOLDS} It also has those of its folds.", averages=size)
    if hasattr(model, "sigma_"):
        holds = f"{HOLDS} It also has how the columns vary together."
        return replace(part, holds=holds, averages=model.sigma_.size // 2)
    return part


def _filled(model: Linear) -> tuple[Held, ...]:
    """Training starts from 0, and moves only the coefficients of columns that some row fills.

    That matters for wide, sparse rows such as words, and holds even where the equations do not.
    """
    moved = np.flatnonzero(model.coefficients.any(axis=0))
    if len(moved) == model.coefficients.shape[1]:
        return ()

    def match(candidates: Candidates) -> sparse.csr_array:
        return sparse.csr_array(model.numbers(candidates.rows))[:, moved]

    return (Held("places of the columns that some training row fills", moved + 1, match),)


def _error(model: Any) -> float:
    return max(_SOLVED, _PER_TOLERANCE * getattr(model, "tol", 0.0))


def _logistic(model: Any) -> Objective:
    searched = hasattr(model, "C_")
    strength = 1 / np.asarray(model.C_ if searched else model.C, float)
    ratio = np.nan_to_num(np.array(model.l1_ratio_ if searched else model.l1_ratio, float))
    # Later versions name the penalty by its ratio alone.
    penalty = getattr(model, "penalty", "deprecated")
    ratio = {"l2": 0.0, "l1": 1.0}.get(penalty, ratio)
    strength = strength * (penalty not in (None, "none"))
    liblinear = model.solver == "liblinear"
    many = getattr(model, "multi_class", "auto")
    apart = liblinear or many == "ovr"
    if len(model.classes_) > 2:
        loss = losses.logistic() if apart else losses.softmax()
    elif many == "multinomial":
        # The file keeps one of two opposite rows of coefficients.
        loss, strength = losses.logistic(2.0), 2 * strength
    else:
        loss = losses.logistic()
    return Objective(
        loss,
        l2=tuple(np.ravel(strength * (1 - ratio))),
        l1=tuple(np.ravel(strength * ratio)),
        intercept_share=1 / model.intercept_scaling if liblinear else 0.0,
        own_class_only=liblinear,
        # A search that is not refitted averages its folds' coefficients.
        error=_ROUGH if searched and not model.refit else _error(model),
    )


def _least_squares(model: Any) -> Objective:
    alpha = getattr(model, "alpha_", getattr(model, "alpha", 0.0))
    loss = losses.squared()
    if hasattr(model, "classes_"):
        loss = _gradient_only("squared error", lambda raw, aim: raw - (2 * aim - 1), True)
    positive = getattr(model, "positive", False)
    return Objective(loss, l2=tuple(np.ravel(alpha)), positive=positive, error=_SOLVED)


def _elastic_net(model: Any) -> Objective:
    alpha = float(getattr(model, "alpha_", None) or model.alpha)
    ratio = float(getattr(model, "l1_ratio_", None) or getattr(model, "l1_ratio", 1.0))
    l2, l1 = alpha * (1 - ratio), alpha * ratio
    return Objective(
        losses.squared(), l2, l1, per_row=True, positive=model.positive, error=_error(model)
    )


def _bayesian(model: Any) -> Objective:
    return Objective(losses.squared(), l2=model.lambda_ / model.alpha_, error=_SOLVED)


def _generalised(model: Any) -> Objective:
    power = 1.0 if isinstance(model, linear_model.PoissonRegressor) else getattr(model, "power", 2)
    link = getattr(model, "link", "log")
    loss = losses.tweedie(power)
    if link == "identity" or (link == "auto" and power <= 0):
        loss = _gradient_only("tweedie", lambda raw, aim: (raw - aim) * raw**-power)
    return Objective(loss, l2=model.alpha, per_row=True, error=_error(model))


def _huber(model: Any) -> Objective:
    reach, scale = model.epsilon, model.scale_
    loss = _gradient_only("huber", lambda raw, aim: np.clip((raw - aim) / scale, -reach, reach))
    return Objective(loss, l2=model.alpha, error=_error(model))


def _quantile(model: Any) -> Objective:
    loss = _gradient_only("pinball", lambda raw, aim: (raw > aim) - model.quantile)
    return Objective(loss, l1=model.alpha, per_row=True, error=_SOLVED, corner=1e-6)


def _support_vectors(model: Any) -> Objective:
    if getattr(model, "multi_class", "ovr") != "ovr":
        raise UnreadError("Crammer and Singer's loss cannot be replayed.")
    penalty, strength = getattr(model, "penalty", "l2"), 1 / model.C
    loss = margin_loss(model.loss, getattr(model, "epsilon", 0.0), hasattr(model, "classes_"))
    corner = 0.0 if "squared" in model.loss else _error(model)
    return Objective(
        loss,
        l2=strength * (penalty == "l2"),
        l1=strength * (penalty == "l1"),
        intercept_share=1 / model.intercept_scaling,
        own_class_only=True,
        error=_error(model),
        corner=corner,
    )


def _stochastic(model: Any) -> Objective:
    ratio = {"l2": 0.0, "l1": 1.0}.get(model.penalty, model.l1_ratio or 0.0)
    alpha = model.alpha if model.penalty else 0.0
    loss = margin_loss(model.loss, model.epsilon, hasattr(model, "classes_"))
    l2, l1 = alpha * (1 - ratio), alpha * ratio
    error = _STOCHASTIC if loss.classifies else _ROUGH
    return Objective(loss, l2, l1, per_row=True, own_class_only=True, error=error)


def margin_loss(name: str, reach: float, classifies: bool) -> Loss:
    """A loss by its name in scikit-learn. A classifier aims at -1 and 1."""

    def beyond(miss: np.ndarray) -> np.ndarray:
        return np.sign(miss) * np.maximum(np.abs(miss) - reach, 0)

    gradients: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "hinge": lambda raw, aim: -aim * (aim * raw < 1),
        "perceptron": lambda raw, aim: -aim * (aim * raw <= 0),
        "squared_hinge": lambda raw, aim: -2 * aim * np.maximum(1 - aim * raw, 0),
        "modified_huber": lambda raw, aim: -2 * aim * np.clip(1 - aim * raw, 0, 2),
        "log_loss": lambda raw, aim: -aim / (1 + np.exp(aim * raw)),
        "squared_error": lambda raw, aim: raw - aim,
        "huber": lambda raw, aim: np.clip(raw - aim, -reach, reach),
        "epsilon_insensitive": lambda raw, aim: np.sign(beyond(raw - aim)),
        "squared_epsilon_insensitive": lambda raw, aim: 2 * beyond(raw - aim),
    }
    if name not in gradients:
        raise UnreadError("Its loss cannot be replayed.")
    gradient = gradients[name]
    if classifies:
        return _gradient_only(name, lambda raw, aim: gradient(raw, 2 * aim - 1), True)
    return _gradient_only(name, gradient)


def _gradient_only(
    name: str, gradient: Callable[[np.ndarray, np.ndarray], np.ndarray], classifies: bool = False
) -> Loss:
    return Loss(name, lambda raw, aim: (gradient(raw, aim), np.ones_like(raw)), classifies)


def _stopped_short(model: Any) -> bool:
    done, most = getattr(model, "n_iter_", None), getattr(model, "max_iter", None)
    # A search counts the iterations of its folds, and not those of its last fit.
    return bool(most and done is not None and np.ndim(done) < 2 and np.max(done) >= most)


def _named(names: str) -> tuple[type, ...]:
    """Those of the linear models that this version of scikit-learn has."""
    return tuple(getattr(linear_model, one) for one in names.split() if hasattr(linear_model, one))


_OBJECTIVES: tuple[tuple[tuple[type, ...], Callable[[Any], Objective]], ...] = (
    (_named("LogisticRegression LogisticRegressionCV"), _logistic),
    (_named("LinearRegression Ridge RidgeCV RidgeClassifier RidgeClassifierCV"), _least_squares),
    (_named("ElasticNet ElasticNetCV LassoCV LassoLars LassoLarsCV"), _elastic_net),
    (_named("BayesianRidge"), _bayesian),
    (_named("PoissonRegressor GammaRegressor TweedieRegressor"), _generalised),
    (_named("HuberRegressor"), _huber),
    (_named("QuantileRegressor"), _quantile),
    ((svm.LinearSVC, svm.LinearSVR), _support_vectors),
    (_named("SGDClassifier SGDRegressor Perceptron"), _stochastic),
    (_named("PassiveAggressiveClassifier PassiveAggressiveRegressor"), _stochastic),
)
