"""How far each record's score is from what a kernel predicts of it from the other records."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

# The ridge on a record is at least this share of its own entry, which float32 needs.
_LEAST_RIDGE = 1e-4


@dataclass(frozen=True)
class Surprise:
    """What the other records predict of each one's score, and how far above that the score is.

    `excess` is in units of the prediction's own uncertainty.
    """

    predicted: np.ndarray
    excess: np.ndarray


def surprise(
    kernel: np.ndarray, scores: np.ndarray, ridge: float, person: np.ndarray | None = None
) -> Surprise:
    """Leave-one-out kernel regression: the excess is (K + λI)⁻¹ f over the root of its diagonal.

    `scores` may hold several sets, along its last axis. Only the kernel's upper triangle is read,
    and λ is `ridge` times its mean diagonal, in which no outlier counts for much. All the rows of
    one `person` are left out together.
    """
    root = _inverse_root(kernel, ridge)
    columns = scores.reshape(-1, len(root)).T.astype(np.float32)
    weights = blas.strmm(1, root, blas.strmm(1, root, columns, lower=True), lower=True, trans_a=1)
    variance = 1 / np.einsum("ij,ij->j", root, root).astype(float)
    left = weights * variance[:, None]
    for rows in _with_several_rows(person):
        own = root[:, rows].astype(float)
        covariance = np.linalg.inv(own.T @ own)
        left[rows], variance[rows] = covariance @ weights[rows], covariance.diagonal()
    left = left.T.reshape(scores.shape)
    return Surprise(scores - left, left / np.sqrt(variance))


def _inverse_root(kernel: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangular R for which RᵀR is (K + λI)⁻¹."""
    own = kernel.diagonal()
    typical = float(np.minimum(own, np.quantile(own, 0.99)).mean()) or 1.0
    matrix = np.divide(kernel, typical, dtype=np.float32, order="C").T
    matrix[np.diag_indices_from(matrix)] += np.maximum(ridge, _LEAST_RIDGE * own / typical)
    root, failed = lapack.spotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel cannot be inverted.")
    return np.asarray(lapack.strtri(root, lower=True, overwrite_c=True)[0])


def _with_several_rows(person: np.ndarray | None) -> Iterator[np.ndarray]:
    if person is not None:
        order = np.argsort(person, kind="stable")
        each = np.split(order, 1 + np.flatnonzero(np.diff(person[order])))
        yield from (rows for rows in each if len(rows) > 1)
