"""scikit-learn's logistic regression, with default parameters."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from mia_engine.attacks.ensemble.candidates.catalogue import Margin

_LBFGS = {"maxiter": 100, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def fit_logistic(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    """The logit, from LogisticRegression's own objective (L2, C = 1), solver and stopping rule."""
    n, columns = x.shape
    # With each row signed by its label, the loss is log(1 + exp(row · weights)).
    signed = np.column_stack([x, np.ones(n)]) * np.where(y, -1.0, 1.0)[:, None]
    penalised = np.append(np.ones(columns), 0.0)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        wrongness, penalty = signed @ weights, penalised * weights
        loss = np.logaddexp(0.0, wrongness).sum() + penalty @ weights / 2
        return loss / n, (expit(wrongness) @ signed + penalty) / n

    best = minimize(objective, np.zeros(columns + 1), method="L-BFGS-B", jac=True, options=_LBFGS).x
    return lambda rows: rows @ best[:-1] + best[-1]
