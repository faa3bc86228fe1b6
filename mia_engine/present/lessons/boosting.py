"""Boosted trees in miniature, grown as LightGBM grows them, with the sums that its file keeps.

The dashboard's process never loads a boosting library, so a lesson cannot call the real one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

# Each column holds whole numbers below this.
BINS = 16
_FEWEST_IN_A_LEAF = 12
_LEARNING_RATE = 0.05


@dataclass(frozen=True)
class Tree:
    """The `leaf` that each record reaches, and the `terms` that it adds there if it is trained on.

    Those are 1, and its loss's curvature and gradient. The file keeps each leaf's `totals` of them.
    """

    leaf: np.ndarray
    terms: np.ndarray
    totals: np.ndarray


def boost(
    rows: np.ndarray, labels: np.ndarray, seen: np.ndarray, leaves: int
) -> tuple[list[Tree], np.ndarray]:
    """Grow a tree on the records that each row of `seen` marks, and give every record's score."""
    score = np.full(len(labels), logit(labels[seen.any(axis=0)].mean()))
    trees = []
    for used in seen:
        chance = expit(score)
        terms = np.column_stack([np.ones_like(chance), chance * (1 - chance), chance - labels])
        leaf = _grow(rows, terms, used, leaves)
        totals = np.column_stack([np.bincount(leaf[used], term[used]) for term in terms.T])
        trees.append(Tree(leaf, terms, totals))
        score = score - _LEARNING_RATE * (totals[:, 2] / totals[:, 1])[leaf]
    return trees, score


def _grow(rows: np.ndarray, terms: np.ndarray, used: np.ndarray, leaves: int) -> np.ndarray:
    """Split the leaf that gains most, until there are enough or none is large enough."""
    leaf = np.zeros(len(rows), dtype=int)
    splits = {0: _best_split(rows[used], terms[used])}
    for new in range(1, leaves):
        old = max(splits, key=splits.__getitem__)
        gain, column, highest = splits[old]
        if gain <= 0:
            break
        leaf[(leaf == old) & (rows[:, column] > highest)] = new
        for one in (old, new):
            inside = used & (leaf == one)
            splits[one] = _best_split(rows[inside], terms[inside])
    return leaf


def _best_split(rows: np.ndarray, terms: np.ndarray) -> tuple[float, int, int]:
    """The gain of the best question, its column, and the highest value that answers it with no."""
    columns = rows.shape[1]
    cells = (rows + BINS * np.arange(columns)).ravel()
    sums = [np.bincount(cells, np.repeat(term, columns), columns * BINS) for term in terms.T]
    left = np.reshape(sums, (3, columns, BINS)).cumsum(axis=2)
    whole = left[:, :, -1:]

    def worth(side: np.ndarray) -> np.ndarray:
        return np.asarray(side[2] ** 2 / np.maximum(side[1], 1e-9))

    is_allowed = np.minimum(left[0], (whole - left)[0]) >= _FEWEST_IN_A_LEAF
    gains = np.where(is_allowed, worth(left) + worth(whole - left) - worth(whole), 0)
    column, highest = divmod(int(gains.argmax()), BINS)
    return float(gains.max()), column, highest
