"""Signs that a column was made from a model's outputs, and not the outputs from it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.data.readers.strings import is_text

_MOST_CLASSES = 10
_MOST_BANDS = 20
_NEIGHBOURS = 10
# A step this many times the usual one nearby is a gap.
_GAP = 12


def is_same_as(column: pd.Series, outputs: Outputs) -> bool:
    """Whether it holds the outputs' own numbers, as far as both are written."""
    if is_text(column) or column.nunique() <= 2:
        return False
    values = column.to_numpy(dtype=float)
    if not isinstance(outputs, ClassScores):
        # A forecast may well come within rounding of a feature, such as the last known value.
        unrounded = _last_place(values) < 1e-4
        return unrounded and np.allclose(values, outputs.array, rtol=1e-6)
    for own, scale in _usual_forms(outputs):
        allowed = (_last_place(values) + scale * _last_place(own)) / 2 + 1e-5 * abs(values)
        if not (abs(values - scale * own) > allowed).any():
            return True
    return False


def _usual_forms(outputs: ClassScores) -> Iterator[tuple[np.ndarray, float]]:
    for logs in (*outputs.log_probs.T[:_MOST_CLASSES], outputs.log_probs.max(axis=1)):
        yield from ((np.exp(logs), scale) for scale in (1, 100, 1000))
        if np.isfinite(logs).all() and logs.max() < 0:
            yield from ((logs, 1), (logs - np.log(-np.expm1(logs)), 1))


def _last_place(values: np.ndarray) -> float:
    fits = (n for n in range(6) if not (abs(values - values.round(n)) > 1e-9).any())
    return 10.0 ** -next(fits, 6)


def is_cut_from(column: pd.Series, outputs: Outputs) -> bool:
    """Whether its few values are bands of the outputs, which run on smoothly from one to the next.

    A category that the model leans on would part them with gaps, or let them overlap.
    """
    codes = pd.factorize(column)[0]
    if codes.max() >= _MOST_BANDS:
        return False
    if not isinstance(outputs, ClassScores):
        return _are_bands(codes, outputs.array)
    probabilities, predicted = np.exp(outputs.log_probs), outputs.predicted
    if pd.Series(codes).groupby(predicted).nunique().max() == 1:
        usual = np.bincount(predicted).argmax()
        lead = probabilities[:, usual] - np.delete(probabilities, usual, axis=1).max(axis=1)
        return _are_bands((predicted == usual) * 1, lead)
    return any(_are_bands(codes, signal) for signal in probabilities.T[:_MOST_CLASSES])


def _are_bands(codes: np.ndarray, signal: np.ndarray) -> bool:
    values, first = np.unique(signal, return_index=True)
    edges, steps = np.flatnonzero(np.diff(codes[first])), np.diff(values)
    if len(edges) != len(set(codes)) - 1 or len(values) < 2 * _NEIGHBOURS * len(edges):
        return False
    nearby = (steps[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1] for at in edges)
    return all(steps[at] <= _GAP * np.median(near) for at, near in zip(edges, nearby, strict=True))
