"""scikit-learn's logistic regression, with default parameters."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from mia_engine.attacks.ensemble.candidates.catalogue import Margin


def fit_logistic(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    return LogisticRegression().fit(x, y).decision_function
