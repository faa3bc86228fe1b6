"""scikit-learn's standard, min-max and robust scalers, without their cost for each call.

The arithmetic follows scikit-learn's in order, so that ties between distances break the same way.
"""

from collections.abc import Callable

import numpy as np

Scale = Callable[[np.ndarray], np.ndarray]

_EPS = np.finfo(np.float64).eps


def _or_one(spread: np.ndarray) -> np.ndarray:
    """Leave a column unscaled where its spread is only rounding error."""
    return np.where(spread < 10 * _EPS, 1.0, spread)


def _standard(x: np.ndarray) -> Scale:
    n = len(x)
    mean = x.sum(axis=0) / n
    centred = x - mean
    variance = ((centred**2).sum(axis=0) - centred.sum(axis=0) ** 2 / n) / n
    # The error bound of the two-pass variance (Chan, Golub and LeVeque, 1983).
    constant = variance <= n * _EPS * variance + (n * mean * _EPS) ** 2
    spread = np.sqrt(np.where(constant, 1.0, variance))
    return lambda rows: (rows - mean) / spread


def _min_max(x: np.ndarray) -> Scale:
    low = x.min(axis=0)
    factor = 1 / _or_one(x.max(axis=0) - low)
    return lambda rows: rows * factor - low * factor


def _robust(x: np.ndarray) -> Scale:
    median = np.median(x, axis=0)
    lower, upper = np.percentile(x, (25, 75), axis=0)
    spread = _or_one(upper - lower)
    return lambda rows: (rows - median) / spread


FIT_SCALER = {"standard": _standard, "min-max": _min_max, "robust": _robust}
SCALERS = tuple(FIT_SCALER)
