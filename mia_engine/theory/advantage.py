"""The advantage that theory predicts for each adversary of Yeom et al. (arXiv:1709.01604).

Advantage is TPR - FPR. Each function takes scalars or arrays, and returns the same.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erf

_ROOT_2 = np.sqrt(2.0)
# Beyond this ratio either way the advantage is 1 to within rounding, and its square stays finite.
_WIDEST_RATIO = 1e100


def _floats(value: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(value, dtype=np.float64)


def _like_input(value: ArrayLike) -> Any:
    array = _floats(value)
    return array if array.ndim else float(array)


def bounded_loss(gap: ArrayLike, bound: ArrayLike = 1.0) -> Any:
    """Theorem 2: the generalisation gap, as a share of the largest possible loss."""
    return _like_input(_floats(gap) / _floats(bound))


def gaussian_known(ratio: ArrayLike) -> Any:
    """Theorem 3: choose the likelier of two Gaussian errors, where ratio is sigma_D / sigma_S.

    The paper takes ratio > 1. Below 1 the same rule calls the *large* errors members, and does as
    well as at 1 / ratio.
    """
    clipped = np.clip(_floats(ratio), 1 / _WIDEST_RATIO, _WIDEST_RATIO)
    log = np.abs(np.log(clipped))
    # At a ratio of 1 the crossing point is 0 / 0, and any value gives the right answer, 0.
    crossing = np.sqrt(log / np.where(log == 0, 1.0, np.expm1(2 * log)))
    return _like_input(erf(np.exp(log) * crossing) - erf(crossing))


def gaussian_unknown(ratio: ArrayLike) -> Any:
    """Call a record a member if its error is within sigma_S. Negative below a ratio of 1."""
    with np.errstate(divide="ignore"):
        return _like_input(erf(1 / _ROOT_2) - erf(1 / (_floats(ratio) * _ROOT_2)))


def attribute(influence: ArrayLike, sigma_train: ArrayLike, sigma_fresh: ArrayLike) -> Any:
    """Theorem 5: Adversary 4 on a secret with two equally likely values."""
    margin = np.abs(_floats(influence)) / (2 * _ROOT_2)

    def beyond_chance(sigma: ArrayLike) -> NDArray[np.float64]:
        # A secret with no influence stays a coin toss even for a model with no error.
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(margin == 0, 0.0, erf(margin / _floats(sigma))) / 2

    return _like_input(beyond_chance(sigma_train) - beyond_chance(sigma_fresh))


def attribute_reduction(membership_advantage: ArrayLike, values: ArrayLike) -> Any:
    """Theorem 7: Adversary 6 tries one of the secret's `values` possible values at random."""
    return _like_input(_floats(membership_advantage) / _floats(values))


def colluding(classes: ArrayLike, keys: ArrayLike = 3) -> Any:
    """Theorem 4's ceiling: every member passes, and a non-member only by luck on every key."""
    return _like_input(1 - _floats(classes) ** -_floats(keys))


def dp_bound_paper(epsilon: ArrayLike) -> Any:
    """Theorem 1: e^epsilon - 1. Not capped: past epsilon = ln 2 it exceeds 1 and says nothing."""
    with np.errstate(over="ignore"):
        return _like_input(np.expm1(_floats(epsilon)))


def dp_bound(epsilon: ArrayLike, delta: ArrayLike = 0.0) -> Any:
    """The tight bound under (epsilon, delta)-DP: (e^epsilon - 1 + 2 delta) / (e^epsilon + 1)."""
    pure = np.tanh(_floats(epsilon) / 2)
    return _like_input(pure + _floats(delta) * (1 - pure))
