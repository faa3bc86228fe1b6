"""Each record's gradient in a network's weights, which are nearly a sum of the members' own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from mia_engine.models.file.sums import Candidates, UnreadError

HOLDS = "Its weights, which are nearly a sum of one gradient for each training record."
# The step by which an activation's slope is measured.
_STEP = 1e-5


@dataclass(frozen=True)
class Gradients:
    """Each candidate's raw score, and the gradient of that score in a network's weights.

    A classifier's score is the margin by which it favours the candidate's label, and a regressor's
    is its answer. Each of the `layers` is a pair of matrices, with a row for each candidate, whose
    outer product is that candidate's gradient: what went into the layer, which may be sparse, and
    the score's slope in what came out. If any weights were `left_out`, that says which.
    """

    scores: np.ndarray
    layers: Sequence[tuple[Any, np.ndarray]]
    left_out: str = ""


# A regressor's candidates have floats for labels. Raises an UnreadError if it cannot be followed.
Tangent = Callable[[Candidates], Gradients]


def toward_labels(outputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each candidate, the weights on a network's raw outputs that make its score.

    With many classes, its own counts against the others, each by how likely it is thought.
    """
    width = outputs.shape[1]
    if labels.dtype.kind == "f":
        if width > 1:
            raise UnreadError("It gives several numbers for a record, and the audit has one.")
        return np.ones_like(outputs)
    if width == 1:
        return np.where(labels == 1, 1.0, -1.0)[:, None]
    own = labels[:, None] == np.arange(width)
    return np.asarray(own - softmax(np.where(own, -np.inf, outputs), axis=1))


def _unchanged(values: np.ndarray) -> np.ndarray:
    return values


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": _unchanged,
    "logistic": expit,
    "relu": partial(np.maximum, 0),
    "tanh": np.tanh,
}


@dataclass(frozen=True)
class Dense:
    """A layer that gives `activation(rows @ weights + bias)`.

    The activation may be any function that treats each unit by itself, as a trained batch
    normalisation also does.
    """

    weights: np.ndarray
    bias: np.ndarray | float = 0.0
    activation: Callable[[np.ndarray], np.ndarray] = _unchanged


def dense_network(layers: Sequence[Dense]) -> Tangent:
    """The gradients of a stack of layers, whose last gives logits or a value, not probabilities."""
    return partial(_dense_gradients, tuple(layers))


def _dense_gradients(layers: Sequence[Dense], candidates: Candidates) -> Gradients:
    rows = candidates.rows
    values = rows.astype(float) if sparse.issparse(rows) else np.asarray(rows, dtype=float)
    entered, steepness = [], []
    for layer in layers:
        if values.ndim != 2 or values.shape[1] != len(layer.weights):
            raise UnreadError("Its layers do not fit the records, or each other.")
        entered.append(values)
        before, activate = values @ layer.weights + layer.bias, layer.activation
        steepness.append((activate(before + _STEP) - activate(before - _STEP)) / (2 * _STEP))
        values = activate(before)
    slope = toward_labels(values, candidates.labels)
    scores, slopes = (slope * values).sum(axis=1), []
    for layer, steep in zip(layers[::-1], steepness[::-1], strict=True):
        slopes.append(slope * steep)
        if len(slopes) < len(layers):
            slope = slopes[-1] @ layer.weights.T
    return Gradients(scores, list(zip(map(with_ones, entered), slopes[::-1], strict=True)))


def with_ones(entered: Any) -> Any:
    """What a layer takes, with the constant that its bias multiplies."""
    ones = np.ones((entered.shape[0], 1), dtype=entered.dtype)
    if sparse.issparse(entered):
        return sparse.hstack([entered, ones], format="csr")
    return np.hstack([entered, ones])
