"""scikit-learn's support-vector classifiers, with default parameters and a cap on the solver."""

from functools import partial

import numpy as np
from sklearn.svm import SVC

from mia_engine.attacks.ensemble.candidates.catalogue import Margin

MAX_ITERATIONS = 100_000


def _fit(kernel: str, x: np.ndarray, y: np.ndarray, seed: int) -> Margin | None:
    try:
        model = SVC(kernel=kernel, max_iter=MAX_ITERATIONS).fit(x, y)
    except ValueError:
        return None
    return None if model.fit_status_ else model.decision_function


fit_rbf = partial(_fit, "rbf")
fit_sigmoid = partial(_fit, "sigmoid")
fit_poly = partial(_fit, "poly")
