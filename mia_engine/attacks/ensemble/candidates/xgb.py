"""XGBoost's classifier, with default parameters."""

import numpy as np
import xgboost

from mia_engine.attacks.ensemble.candidates.catalogue import Margin

_ROUNDS = 100


def fit_xgboost(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    """The logit of XGBClassifier, without the callbacks and checks around each round."""
    data = xgboost.DMatrix(x, label=y, nthread=1)
    booster = xgboost.Booster({"objective": "binary:logistic", "nthread": 1, "seed": seed}, [data])
    for iteration in range(_ROUNDS):
        booster.update(data, iteration)
    return lambda rows: booster.inplace_predict(rows, predict_type="margin")
