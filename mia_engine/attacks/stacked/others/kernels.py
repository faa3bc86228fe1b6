"""Kernels: how much a model's answers on two records tend to move together.

Each is filled in only on and above its diagonal, which halves the work.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

_STRIP = 256
_BIAS = 0.1
# Leaves that hold over this share of the records are folded into columns of so many cells in all.
_LARGE_LEAF, _FOLDED_CELLS = 1 / 25, 4_000_000


def smooth_kernel(rows: np.ndarray) -> np.ndarray:
    """That of two wide layers of random ReLU units: the arc-cosine kernel of Cho and Saul."""
    typical = np.sqrt(np.einsum("ij,ij->", rows, rows) / len(rows)) or 1.0
    inputs = np.column_stack([rows / typical, np.full(len(rows), _BIAS**0.5)]).astype(np.float32)
    length = np.linalg.norm(inputs, axis=1)
    direction = inputs / length[:, None]

    def between(some: slice, later: slice) -> np.ndarray:
        cosine = _after_a_layer(_after_a_layer(direction[some] @ direction[later].T))
        return np.asarray(cosine * length[some, None] * length[later])

    return _upper(len(rows), between)


def leaf_kernel(leaves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum of the `weights` of the leaves that two records share.

    `leaves` has a column for each tree, and numbers them across all trees. A large leaf has many
    pairs and little weight, so the large ones share columns, each with a random sign.
    """
    count = len(leaves)
    is_large = np.bincount(leaves.ravel(), minlength=len(weights)) > _LARGE_LEAF * count
    large, roots = is_large[leaves], np.sqrt(weights, dtype=np.float32)
    width = max(1, min(is_large.sum(), _FOLDED_CELLS // count))
    signs = np.random.default_rng(0).choice(np.array([-1, 1], dtype=np.float32), len(weights))
    folded = _matrix(leaves, large, roots * signs, np.cumsum(is_large) % width, width).toarray()
    exact = _matrix(leaves, ~large, roots, np.arange(len(weights)), len(weights))

    def between(some: slice, later: slice) -> np.ndarray:
        of_small = (exact[later] @ exact[some].T).toarray().T
        return np.asarray(folded[some] @ folded[later].T + of_small)

    return _upper(count, between)


def with_unit_diagonal(kernel: np.ndarray) -> np.ndarray:
    """Scale it in place, so that its diagonal is 1 on average."""
    kernel /= kernel.diagonal().mean()
    return kernel


def _after_a_layer(cosine: np.ndarray) -> np.ndarray:
    cosine = np.clip(cosine, -1, 1)
    return np.asarray((np.sqrt(1 - cosine**2) + np.arccos(-cosine) * cosine) / np.pi)


def _matrix(
    leaves: np.ndarray, used: np.ndarray, value: np.ndarray, column: np.ndarray, width: int
) -> sparse.csr_array:
    """A row for each record, with the `value` of each of its `used` leaves in its `column`."""
    taken, starts = leaves[used], np.append(0, np.cumsum(used.sum(axis=1))).astype(np.int32)
    cells = (value[taken], column.astype(np.int32)[taken], starts)
    return sparse.csr_array(cells, shape=(len(leaves), width))


def _upper(count: int, between: Callable[[slice, slice], np.ndarray]) -> np.ndarray:
    kernel = np.zeros((count, count), dtype=np.float32)
    for start in range(0, count, _STRIP):
        some, later = slice(start, start + _STRIP), slice(start, None)
        kernel[some, later] = between(some, later)
    return kernel
