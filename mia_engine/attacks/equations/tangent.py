"""A network's tangent kernel: how alike the records' gradients are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse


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
