"""How far each record's score is from what a kernel predicts of it from the other records."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

# The ridge on a record is at least this share of its own entry, which float32 needs.
_LEAST_RIDGE = 1e-4


@dataclass(frozen=True)
class Surprise:
    """What the other records predict of each one's score, and how far above that the score is.

    `excess` is in units of the prediction's own uncertainty.
    """

    predicted: np.ndarray
    excess: np.ndarray


def surprise(kernel: np.ndarray, scores: np.ndarray, ridge: float) -> Surprise:
    """Leave-one-out kernel regression: the excess is (K + λI)⁻¹ f over the root of its diagonal.

    λ is `ridge` times the kernel's mean diagonal, in which no outlier counts for much.
    """
    matrix = np.array(kernel.T, dtype=np.float32, order="F")
    own = matrix.diagonal().copy()
    matrix /= (typical := np.minimum(own, np.quantile(own, 0.99)).mean() or 1.0)
    matrix[np.diag_indices_from(matrix)] += np.maximum(ridge, _LEAST_RIDGE * own / typical)
    root, failed = lapack.spotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel cannot be inverted.")
    root = lapack.strtri(root, lower=True, overwrite_c=True)[0]
    weights = root.T @ (root @ scores.astype(np.float32))
    precision = np.einsum("ij,ij->j", root, root).astype(float)
    return Surprise(scores - weights / precision, weights / np.sqrt(precision))


def tangent_kernel(layers: Iterable[tuple[Any, np.ndarray]]) -> np.ndarray:
    """The products of the records' gradients, Σ (AAᵀ)∘(DDᵀ), with no gradient ever written out.

    Each weight counts by one over the root mean square of its gradient, as in a step of Adam.
    """
    kernel: Any = 0
    for entered, slopes in layers:
        products = _products(entered)
        products *= _products(slopes)
        kernel += products
    return np.asarray(kernel)


def _products(rows: Any) -> np.ndarray:
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    squares = np.asarray((rows * rows).mean(axis=0), dtype=float).ravel()
    scaled = (rows * (squares + 1e-3 * squares.mean() + 1e-30) ** -0.25).astype(np.float32)
    products = scaled @ scaled.T
    return np.asarray(products.toarray() if sparse.issparse(products) else products)
