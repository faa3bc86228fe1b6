"""The weights that a classifier gave its classes in training, and so gives each candidate."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

# A weight for each class. Those that are "balanced" are estimated from the candidates.
ClassWeights = tuple[float, ...] | Literal["balanced"] | None


def stated_weights(given: Any, classes: np.ndarray) -> ClassWeights:
    """An estimator's `class_weight`, with a dict put in the order of its `classes`."""
    if isinstance(given, dict):
        return tuple(float(given.get(one, 1.0)) for one in classes.tolist())
    return "balanced" if given == "balanced" else None


def weights_for(labels: np.ndarray, weights: ClassWeights) -> np.ndarray:
    """Each candidate's weight."""
    if isinstance(weights, str):
        _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
        return (counts.mean() / counts)[places]
    return by_class(labels, 1.0 if weights is None else weights)


def weights_variance(labels: np.ndarray, weights: ClassWeights) -> float:
    """The variance of the relative error in those weights, where they are estimated."""
    if not isinstance(weights, str):
        return 0.0
    return float(np.mean(1 / np.unique(labels, return_counts=True)[1]))


def by_class(labels: np.ndarray, values: float | Sequence[float]) -> np.ndarray:
    """A value for each candidate, from one for each class or one for all."""
    if np.ndim(values) == 0:
        return np.full(len(labels), values, float)
    return np.asarray(values, float)[labels.astype(np.intp)]
