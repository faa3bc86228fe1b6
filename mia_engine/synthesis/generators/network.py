"""A Bayesian network over binned columns, as PrivBayes builds one, but with no noise."""

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators.columns import commonest, donors

_BINS = 20
# A column of more categories than this would seem to explain every other.
_MOST_LEVELS = 50
_MOST_CANDIDATES = 8
_ROWS_FOR_STRUCTURE = 5000


def from_network(real: Encoded, size: int, rng: np.random.Generator, parents: int) -> np.ndarray:
    """Draw each column from the real rows that agree with the made-up row in its parents."""
    binned = [_binned(*one) for one in zip(real.values.T, real.categorical, strict=True)]
    codes = np.array([one for one, _ in binned])
    made = np.zeros((len(codes), size), dtype=int)
    values = np.empty((size, len(codes)))
    sample = codes[:, rng.permutation(len(real))[:_ROWS_FOR_STRUCTURE]]
    for at, chosen in structure(sample, parents):
        donor, groups = rng.integers(len(real), size=size), np.zeros(len(real) + size, dtype=int)
        # Where no real row agrees in all the parents, one that agrees in the first ones stands.
        for parent in chosen:
            groups = _joined(groups, np.append(codes[parent], made[parent]))
            closer = donors(groups[: len(real)], groups[len(real) :], rng)
            donor = np.where(closer < 0, donor, closer)
        made[at], values[:, at] = codes[at, donor], real.values[donor, at]
        if (edges := binned[at][1]) is not None:
            drawn = edges[0] + (made[at] + rng.random(size)) * (edges[1] - edges[0])
            values[:, at] = np.where(made[at] < _BINS, drawn, np.nan)
    return values


def _binned(column: np.ndarray, categorical: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """Each cell's code, and the edges of the bins if the column needs any."""
    known = np.isfinite(column)
    if categorical or len(np.unique(column[known])) <= _BINS:
        return commonest(column, _MOST_LEVELS), None
    edges = np.linspace(column[known].min(), column[known].max(), _BINS + 1)
    return np.where(known, np.searchsorted(edges[1:-1], column, "right"), _BINS), edges


def structure(codes: np.ndarray, parents: int) -> list[tuple[int, list[int]]]:
    """The columns in the order of their drawing, each with the earlier ones that say most of it."""
    alone = [_entropy(column) for column in codes]
    shared = np.zeros((len(codes), len(codes)))
    for first, second in zip(*np.triu_indices(len(codes), 1), strict=True):
        both = _entropy(codes[first] * (_MOST_LEVELS + 1) + codes[second])
        shared[first, second] = shared[second, first] = alone[first] + alone[second] - both
    order = [int(shared.sum(axis=0).argmax())]
    found: list[tuple[int, list[int]]] = [(order[0], [])]
    while len(order) < len(codes):
        pull = shared[order].max(axis=0)
        pull[order] = -np.inf
        at = int(pull.argmax())
        candidates = [order[one] for one in np.argsort(-shared[at, order], kind="stable")]
        found.append((at, _best(codes, at, candidates[:_MOST_CANDIDATES], parents)))
        order.append(at)
    return found


def _best(codes: np.ndarray, at: int, candidates: list[int], count: int) -> list[int]:
    """Choose parents one by one, each leaving the least doubt about column `at`."""
    chosen: list[int] = []
    groups = np.zeros(codes.shape[1], dtype=int)
    while candidates and len(chosen) < count:
        tried = [_joined(groups, codes[one]) for one in candidates]
        doubt = [_entropy(one * (_MOST_LEVELS + 1) + codes[at]) - _entropy(one) for one in tried]
        best = int(np.argmin(doubt))
        chosen.append(candidates.pop(best))
        groups = tried[best]
    return chosen


def _joined(groups: np.ndarray, codes: np.ndarray) -> np.ndarray:
    both = groups * (_MOST_LEVELS + 1) + codes
    return np.asarray(np.cumsum(np.bincount(both) > 0)[both] - 1)


def _entropy(codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    shares = counts[counts > 0] / len(codes)
    return float(-shares @ np.log(shares))
