"""scikit-learn's logistic regression and nearest neighbours, with default parameters.

On 50 rows the estimators' checks cost several times the work, so this calls what they call. Which
solver and search that is, and with which settings, depends on the version.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.neighbors import KDTree

from mia_engine.attacks.ensemble.candidates import public
from mia_engine.attacks.ensemble.candidates.catalogue import Margin

_SOLVER = {"maxiter": 100, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}
_NEIGHBOURS = 5
_LEAF_SIZE = 30
_MOST_TREE_COLUMNS = 15


def fit_logistic(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    """LogisticRegression's decision function. The intercept is the last weight, and unpenalised."""
    n, columns = x.shape
    rows, labels = np.column_stack([x, np.ones(n)]), y.astype(np.float64)
    penalised = np.append(np.ones(columns), 0.0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shrunk = rows @ weights, penalised * weights
        loss = np.logaddexp(0, np.where(y, -logits, logits)).sum() + shrunk @ weights / 2
        return loss / n, ((expit(logits) - labels) @ rows + shrunk) / n

    start = np.zeros(columns + 1)
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=_SOLVER).x
    return lambda queries: queries @ found[:-1] + found[-1]


def fit_knn(x: np.ndarray, y: np.ndarray, seed: int) -> Margin | None:
    """KNeighborsClassifier's share of members. Its other search would break ties another way."""
    if len(x) // 2 <= _NEIGHBOURS or x.shape[1] > _MOST_TREE_COLUMNS:
        return public.fit_knn(x, y, seed)
    tree = KDTree(x, _LEAF_SIZE)
    return lambda rows: y[tree.query(rows, _NEIGHBOURS, return_distance=False)].mean(axis=1) - 0.5
