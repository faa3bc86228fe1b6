"""Wrappers of one model, which search for it, calibrate it, or choose its rows or threshold."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.model_selection import FixedThresholdClassifier

from mia_engine.models.file.inner import FITTED_APART, Inner
from mia_engine.models.file.values.matching import numbers_held
from mia_engine.models.file.wrappers.common import (
    Opened,
    own_part,
    with_its_classes,
)


def open_search(model: Any) -> Opened:
    best = [Inner(model.best_estimator_)] if hasattr(model, "best_estimator_") else []
    return own_part(model, "A score for each setting that it tried, averaged over rows."), best


def open_calibrated(model: CalibratedClassifierCV) -> Opened:
    folds, inside = model.calibrated_classifiers_, []
    # A splitter of the user's own may hold back any share.
    share = 1 - 1 / len(folds) if len(folds) > 1 else 1.0
    regular = isinstance(model.cv, int | None) or type(model.cv).__name__.endswith("KFold")
    uneven = len(folds) > 1 and (not regular or hasattr(model.cv, "n_repeats"))
    for number, fold in enumerate(folds, 1):
        inner = Inner(fold.estimator, with_its_classes(model, fold.estimator))
        if isinstance(model.cv, str):
            inner = replace(inner, inexact=FITTED_APART)
        elif len(folds) > 1:
            inexact = "Its fold held back an unknown share of the rows." if uneven else ""
            inner = replace(inner, role=f"fold {number}", share=share, inexact=inexact)
        inside.append(inner)
    if model.method != "isotonic":
        return own_part(
            model, "One or two numbers for each class, which adjust its scores."
        ), inside
    held = tuple(
        numbers_held(
            "scores",
            [one.X_thresholds_ for one in fold.calibrators],
            cells=partial(_calibrated_scores, fold.estimator),
        )
        for fold in folds
    )
    return own_part(model, "The scores of the rows at which its curve bends.", held=held), inside


def _calibrated_scores(model: Any, rows: Any) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(rows.copy()))
    scores = np.asarray(model.predict_proba(rows.copy()))
    return scores[:, 1:] if scores.shape[1] == 2 else scores


def open_threshold(model: Any) -> Opened:
    inner = Inner(getattr(model, "estimator_", model.estimator))
    if isinstance(model, FixedThresholdClassifier):
        return [], [inner]
    if isinstance(model.cv, str) or not model.refit:
        inner = replace(inner, inexact=FITTED_APART)
    return own_part(model, "A threshold, and its scores averaged over rows."), [inner]


def open_frozen(model: FrozenEstimator) -> Opened:
    return [], [Inner(model.estimator, inexact=FITTED_APART)]


def open_with_chosen_rows(model: Any) -> Opened:
    inexact = "It was trained on rows that the model around it chose or labelled."
    return [], [Inner(model.estimator_, inexact=inexact)]


def open_gaussian_process(model: GaussianProcessClassifier) -> Opened:
    return [], [Inner(model.base_estimator_)]
