"""What the readers of every kind of tree share: the leaves that rows reach, and sums in them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mia_engine.models.file.sums import UnreadError

# A count is a whole number, but an equation needs some slack.
COUNT_ROUNDING = 1e-6
# The relative error of a number that is kept in 32 bits.
SINGLE = 2.0**-24
ONLY_COUNTS = "Only its leaves' counts were solved, since {}."
ONLY_VALUES = "The file has no counts of rows, so only its leaves' values were used."
# A library is asked for at most this many leaves at a time.
_BLOCK_VALUES = 20_000_000


def leaves_reached(
    leaves: Callable[[Any], np.ndarray], rows: Any, values: Sequence[np.ndarray]
) -> np.ndarray:
    """Each row's place in each tree's `values`, in as few bytes as will do.

    `leaves` gives a column for each tree, as libraries do. The result has a row for each.
    """
    if not len(values):
        raise UnreadError("It has no trees.")
    sizes = np.array([len(one) for one in values])
    count, block = np.shape(rows)[0], max(1, _BLOCK_VALUES // len(sizes))
    reached = np.empty((len(sizes), count), np.min_scalar_type(sizes.max()))
    for start in range(0, count, block):
        some = rows if count <= block else getattr(rows, "iloc", rows)[start : start + block]
        found = np.asarray(leaves(some)).reshape(np.shape(some)[0], -1)
        if found.shape[1] != len(sizes) or found.min() < 0 or (found >= sizes).any():
            raise UnreadError("A tree is damaged: records reach a leaf that it does not list.")
        reached[:, start : start + block] = found.T
    return reached


def sums_by_leaf(leaf: np.ndarray, terms: np.ndarray, count: int) -> np.ndarray:
    """The sum of each column of `terms` in each of this many leaves."""
    return np.column_stack([np.bincount(leaf, one, count) for one in terms.T])
