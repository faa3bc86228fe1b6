"""Training, asking and saving a scikit-learn estimator or pipeline."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from mia_engine.models.repair.portable.rows import as_given

# What estimators keep of their training rows, and never use in predicting.
UNNEEDED = ("oob_decision_function_", "oob_prediction_", "oob_scores_", "_sample_weight")


def fit(rows: pd.DataFrame, labels: Any, weights: Any, settings: Any, rng: Any) -> Any:
    model = copy.deepcopy(settings["estimator"])
    seeds = [name for name in model.get_params() if name.endswith(("random_state", "random_seed"))]
    model.set_params(**{name: int(rng.integers(2**31)) for name in sorted(seeds)})
    last = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
    more = {} if weights is None else {f"{last}sample_weight": weights}
    return model.fit(as_given(rows), labels, **more)


def answers(model: Any, rows: pd.DataFrame) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(as_given(rows))
    said = model.predict(as_given(rows))
    return (said[:, None] == model.classes_).astype(float) if hasattr(model, "classes_") else said


def save(model: Any, path: Path, strip: bool) -> None:
    model = copy.deepcopy(model)
    for part in [model, *model.get_params().values()] if strip else ():
        for name in UNNEEDED if isinstance(part, BaseEstimator) else ():
            vars(part).pop(name, None)
    if path.suffix == ".skops":
        import skops.io

        skops.io.dump(model, path)
    else:
        import joblib

        joblib.dump(model, path)
