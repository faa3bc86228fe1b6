"""A fitted estimator or pipeline with scikit-learn's interface."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import QuantileRegressor
from sklearn.utils.validation import check_is_fitted

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores
from mia_engine.core.unsupported import unsupported
from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters import anatomy
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import Answer
from mia_engine.models.adapters.boosted import library_of
from mia_engine.models.adapters.boosted_categories import not_listed
from mia_engine.models.adapters.classes import named
from mia_engine.models.adapters.encoders import unknown_to
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.links import OFF_CENTRE, RawScore
from mia_engine.models.file.walk import parts_of
from mia_engine.models.trees import Trees, is_of_trees, trees_in

_PREDICTING = ("predict", "predict_proba")


def from_estimator(model: Any) -> Adapter:
    """`model` must be our own copy."""
    description = anatomy.describe(model)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"The model ({description}) has not been fitted.") from None
    classes = getattr(model, "classes_", None)
    if classes is not None and not len(classes):
        classes = None  # CatBoost's regressors have an empty list.
    if classes is None and (is_classifier(model) or not is_regressor(model)):
        raise InputError(f"The model ({description}) is neither a classifier nor a regressor.")
    for part in anatomy.parts(model):
        if hasattr(part, "build_analyzer") and part.input != "content":
            raise InputError("The model reads its texts from files. Set its `input` to 'content'.")
    last = anatomy.steps(model)[-1]
    # With three classes, a score for each pair could pass for a score for each class.
    if getattr(last, "decision_function_shape", None) == "ovo":
        last.decision_function_shape = "ovr"
    names = None if classes is None else named(classes)
    for part in list(anatomy.parts(model)):
        if anatomy.is_estimator(part) and (library := library_of(part, inherited=True)):
            library.confine(part)
    inner, boosted = _boosted_inside(model), _boosted_last(last)
    score = _score(model, boosted, names)
    # XGBoost takes no classes but 0, 1, 2…, so these say nothing of the labels.
    numbered = score and anatomy.is_xgboost(last) and names == named(range(len(names or ())))
    score = replace(score, classes=None) if score and numbered else score
    starts_with_xgboost = anatomy.is_xgboost(anatomy.steps(model)[0])
    unknown = not_listed if starts_with_xgboost else partial(unknown_to, model)
    first = boosted if starts_with_xgboost else inner
    return Adapter(
        description,
        score.ask if score else partial(_answer, model, names),
        inner.features if inner else anatomy.features_of(model),
        regression=names is None,
        classes=None if numbered else names,
        numbers=names if numbered else None,
        stores_rows=anatomy.stores_rows(model),
        skips_missing=starts_with_xgboost,
        settle=first.settle if first else None,
        notes=boosted.notes if boosted else (),
        trees=partial(_trees, model, boosted) if is_of_trees(last) else None,
        unknown=inner.unknown if inner else unknown,
        quantile=boosted.quantile if boosted else _predicts_quantile(last),
        score=score,
        parts=partial(parts_of, model),
    )


def boosting_library(last: Any) -> ModuleType | None:
    """Our module for the library of a pipeline's last step, with its `adapt` and `OFFSET`."""
    if not anatomy.is_xgboost(last):
        return library_of(last, inherited=True)
    from mia_engine.models.adapters import booster

    return booster


def _boosted_last(last: Any) -> Adapter | None:
    return library.adapt(last) if (library := boosting_library(last)) else None


def _score(model: Any, boosted: Adapter | None, classes: tuple[str, ...] | None) -> RawScore | None:
    """The raw score of a boosted last step, unless a user's subclass predicts in its own way."""
    methods = (getattr(type(anatomy.steps(model)[-1]), name, None) for name in _PREDICTING)
    homes = {method.__module__.partition(".")[0] for method in methods if method}
    if not (boosted and (score := boosted.score) and homes <= {"xgboost", "lightgbm", "catboost"}):
        return None
    return replace(score, call=lambda rows: score.call(_transformed(model, rows)), classes=classes)


def _predicts_quantile(last: Any) -> bool:
    loss = str(getattr(last, "loss", ""))
    return isinstance(last, QuantileRegressor) or bool(OFF_CENTRE.fullmatch(loss))


def _trees(model: Any, boosted: Adapter | None) -> Trees | None:
    found = boosted.trees() if boosted and boosted.trees else trees_in(anatomy.steps(model)[-1])
    return found.after(partial(_transformed, model)) if found else None


def _transformed(model: Any, rows: Any) -> Any:
    """The rows as the last step gets them. A sampler acts only in training."""
    for step in anatomy.steps(model)[:-1]:
        rows = step.transform(rows) if hasattr(step, "transform") else rows
    return rows


def _boosted_inside(model: Any) -> Adapter | None:
    """A LightGBM or CatBoost model to which a search, say, hands the records as they are."""
    first, *later = anatomy.steps(model)
    if later or any(hasattr(one, "steps") for one in anatomy.parts(first)):
        return None
    # A stack's last model, and a bag's, get other columns than the records have.
    if hasattr(first, "final_estimator_") or hasattr(first, "estimators_features_"):
        return None
    for part in anatomy.parts(first):
        if (library := library_of(part, inherited=True)) and library.is_fitted(part):
            return library.adapt(part)
    return None


def _answer(
    model: Any, classes: tuple[str, ...] | None, features: Features, inputs: Inputs
) -> Answer:
    model = getattr(model, "best_estimator_", model)
    ask = partial(features.ask, inputs)
    if classes is None:
        values = ask(model.predict)
        if (outputs := values[0].size) > 1:
            raise unsupported("multi-output", f"it predicts {outputs} numbers for each record")
        return Answer(values)
    if not hasattr(model, "predict_proba"):
        if hasattr(model, "decision_function"):
            return Answer(ask(model.decision_function), "logits", columns=classes)
        return Answer(ask(model.predict), "labels", columns=classes)
    last = anatomy.steps(model)[-1]
    probabilities = ask(model.predict_proba)
    # Probabilities round to 1 long before logits stop telling records apart.
    with suppress(AttributeError, TypeError):
        logits = ask(_logits_method(model, last))
        if _agree(logits, probabilities):
            return Answer(logits, "logits", columns=classes)
    return Answer(probabilities, "probabilities", anatomy.votes(last), classes)


def _logits_method(model: Any, last: Any) -> Any:
    if anatomy.is_xgboost(last):
        return partial(model.predict, output_margin=True)
    if hasattr(last, "predict_joint_log_proba"):
        return model.predict_log_proba
    return model.decision_function


def _agree(logits: np.ndarray, probabilities: np.ndarray) -> bool:
    implied = np.exp(
        ClassScores.from_margins(logits[:, 0] if logits.shape[1] == 1 else logits).log_probs
    )
    rounding = 1e-6 if probabilities.dtype == np.float32 else 1e-10
    return implied.shape == probabilities.shape and np.allclose(implied, probabilities, 0, rounding)
