"""A fitted estimator or pipeline with scikit-learn's interface."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from mia_engine.errors import InputError
from mia_engine.models.estimators import from_margins
from mia_engine.models.inputs import Inputs
from mia_engine.models.own import anatomy
from mia_engine.models.own.classes import named
from mia_engine.models.own.features import Features, Shape
from mia_engine.models.own.model import Answer, OwnModel


def from_estimator(model: Any, shape: Shape | None, features: Features | None = None) -> OwnModel:
    """`model` must be our own copy."""
    description = anatomy.describe(model)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"The model ({description}) has not been fitted.") from None
    classes = getattr(model, "classes_", None)
    if classes is None and (is_classifier(model) or not is_regressor(model)):
        raise InputError(f"The model ({description}) is neither a classifier nor a regressor.")
    if classes is not None and np.ndim(classes[0]):
        raise InputError(f"The model ({description}) predicts several labels for each record.")
    for part in anatomy.parts(model):
        if hasattr(part, "build_analyzer") and part.input != "content":
            raise InputError("The model reads its texts from files. Set its `input` to 'content'.")
    last = anatomy.steps(model)[-1]
    # With three classes, a score for each pair could pass for a score for each class.
    if getattr(last, "decision_function_shape", None) == "ovo":
        last.decision_function_shape = "ovr"
    features = features or anatomy.features_of(model, shape)
    names = None if classes is None else named(classes)
    return OwnModel(
        description,
        _Asker(model, features, names),
        regression=names is None,
        classes=names,
        stores_rows=anatomy.stores_rows(model),
        features=features,
    )


@dataclass(frozen=True)
class _Asker:
    model: Any
    features: Features
    classes: tuple[str, ...] | None

    def __call__(self, inputs: Inputs) -> Answer:
        model = getattr(self.model, "best_estimator_", self.model)
        ask = partial(self.features.ask, inputs)
        if self.classes is None:
            return Answer(ask(model.predict))
        if not hasattr(model, "predict_proba"):
            if hasattr(model, "decision_function"):
                return Answer(ask(model.decision_function), "logits", columns=self.classes)
            return Answer(ask(model.predict), "labels", columns=self.classes)
        last = anatomy.steps(model)[-1]
        probabilities = ask(model.predict_proba)
        # Probabilities round to 1 long before logits stop telling records apart.
        with suppress(AttributeError, TypeError):
            logits = ask(_logits_method(model, last))
            if _agree(logits, probabilities):
                return Answer(logits, "logits", columns=self.classes)
        return Answer(probabilities, "probabilities", anatomy.votes(last), self.classes)


def _logits_method(model: Any, last: Any) -> Any:
    if anatomy.is_xgboost(last):
        return partial(model.predict, output_margin=True)
    if hasattr(last, "predict_joint_log_proba"):
        return model.predict_log_proba
    return model.decision_function


def _agree(logits: np.ndarray, probabilities: np.ndarray) -> bool:
    implied = np.exp(from_margins(logits[:, 0] if logits.shape[1] == 1 else logits).log_probs)
    rounding = 1e-6 if probabilities.dtype == np.float32 else 1e-10
    return implied.shape == probabilities.shape and np.allclose(implied, probabilities, 0, rounding)
