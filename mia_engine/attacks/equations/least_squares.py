"""What the equations say of each record, when the others have Gaussian priors.

There are three ways to the same answer, for few records, for few equations, and for many of both.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from mia_engine.attacks.equations.system import LEAST_NOISE, System

# A sparse product takes about this many times as long for each multiplication as a dense one.
SPARSE_COST = 300
_CHUNK_VALUES = 8_000_000
# So many equations' leverages are worked out at a time.
_BAND = 1000
# An equation with no more noise than this is exact.
_EXACT = 1e-6
# The draws of the posterior that give the variances, and the steps that solve for them.
_DRAWS = 24
_MOST_STEPS = 100


@dataclass(frozen=True)
class Estimates:
    """What least squares make of each record's membership.

    The `best` guess uses the record's own prior too. The `estimate` is from the equations alone,
    and its variance is the `doubt`.
    """

    best: np.ndarray
    estimate: np.ndarray
    doubt: np.ndarray


# Takes the priors' means and variances.
Step = Callable[[np.ndarray, np.ndarray], Estimates]


def by_records(system: System) -> Step:
    """Inverts a matrix with a row for each record."""
    weighted = _whitened(system)
    products, pull = _products(weighted), weighted.T @ (system.totals / np.sqrt(system.noise))

    def step(mean: np.ndarray, variance: np.ndarray) -> Estimates:
        precision = products.copy(order="F")
        precision[np.diag_indices_from(precision)] += 1 / variance
        root = lapack.dtrtri(_root(precision), lower=True, overwrite_c=True)[0]
        best = root.T @ (root @ (pull + mean / variance))
        return _without_own_prior(best, np.einsum("ij,ij->j", root, root), mean, variance)

    return step


def by_equations(system: System) -> Step:
    """Inverts a matrix with a row for each equation. Its time grows linearly with the records."""
    terms = sparse.csr_array(system.terms.T)

    def step(mean: np.ndarray, variance: np.ndarray) -> Estimates:
        covariance = _products(sparse.diags_array(np.sqrt(variance)) @ terms)
        covariance[np.diag_indices_from(covariance)] += system.noise
        root = _root(covariance)
        pull = terms @ lapack.dpotrs(root, system.left_by(mean), lower=True)[0]
        leverage = _leverage(terms, root) + 1e-12
        doubt = np.maximum(1 / leverage - variance, 1e-8)
        return Estimates(mean + variance * pull, mean + pull / leverage, doubt)

    return step


def by_iteration(system: System, rng: np.random.Generator) -> Step:
    """Inverts nothing, and needs noisy equations. Variances come from draws of the posterior.

    Each record's own share of its variance is exact, as in Sidén et al. (2018).
    """
    from scipy.sparse.linalg import LinearOperator, cg

    weighted = _whitened(system).astype(np.float32)
    (equations, records), own = weighted.shape, (weighted**2).sum(axis=0)
    pull = weighted.T @ (system.totals / np.sqrt(system.noise))
    of_sums = weighted.T @ rng.standard_normal((equations, _DRAWS), np.float32)
    of_priors = rng.standard_normal((records, _DRAWS))

    def step(mean: np.ndarray, variance: np.ndarray) -> Estimates:
        diagonal = (own + 1 / variance)[:, None]

        def times(columns: np.ndarray) -> np.ndarray:
            return (
                weighted.T @ (weighted @ columns.astype(np.float32)) + columns / variance[:, None]
            )

        scale, shape = 1 / np.sqrt(diagonal), (records, 1 + _DRAWS)
        left = pull - weighted.T @ (weighted @ mean)
        wanted = np.column_stack([left, of_sums + of_priors / np.sqrt(variance)[:, None]])
        # All the columns are solved as one system, since a sparse product with many is cheaper.
        scaled = LinearOperator(
            (wanted.size, wanted.size),
            lambda flat: (scale * times(scale * flat.reshape(shape))).ravel(),
            dtype=float,
        )
        flat, _ = cg(scaled, (scale * wanted).ravel(), rtol=3e-3, maxiter=_MOST_STEPS)
        found = scale * flat.reshape(shape)
        from_others = found[:, 1:] - times(found[:, 1:]) / diagonal
        spread = 1 / diagonal[:, 0] + (from_others**2).mean(axis=1)
        return _without_own_prior(
            mean + found[:, 0], np.minimum(spread, 0.95 * variance), mean, variance
        )

    return step


def without_repeats(system: System) -> System:
    """Leave out the exact equations that follow from others, as most of a small model's do."""
    covariance = _products(sparse.csr_array(system.terms.T))
    noisy = system.noise > _EXACT
    covariance[np.diag_indices_from(covariance)] += noisy
    _, order, rank, _ = lapack.dpstrf(covariance, LEAST_NOISE, lower=True, overwrite_a=True)
    return system.take(np.sort(order[:rank] - 1))


def _without_own_prior(
    best: np.ndarray, spread: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> Estimates:
    doubt = 1 / np.clip(1 / spread - 1 / variance, 1e-6, 1e8)
    return Estimates(best, best + (best - mean) * doubt / variance, doubt)


def _whitened(system: System) -> sparse.csr_array:
    return sparse.diags_array(1 / np.sqrt(system.noise)) @ system.terms


def _products(rows: sparse.csr_array) -> np.ndarray:
    """The lower triangle of rows.T @ rows. Rows with few entries are multiplied as they are."""
    width = rows.shape[1]
    few = SPARSE_COST * np.diff(rows.indptr).astype(float) ** 2 < float(width) ** 2
    products, size = np.zeros((width, width), order="F"), max(1, _CHUNK_VALUES // width)
    if few.any():
        thin = rows[few]
        columns = sparse.csr_array(thin.T)
        for start in range(0, width, size):
            block = columns[start : start + size] @ thin[:, start:]
            products.T[start : start + size, start:] = block.toarray()
    full = np.flatnonzero(~few)
    for start in range(0, len(full), size):
        block = rows[full[start : start + size]].toarray().T
        blas.dsyrk(1, block, beta=1, c=products, lower=True, overwrite_c=True)
    return products


def _root(matrix: np.ndarray) -> np.ndarray:
    root, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The equations have too little noise to be solved.")
    return root


def _leverage(terms: sparse.csr_array, root: np.ndarray) -> np.ndarray:
    """Each row's product with itself, through the inverse of the matrix with this root."""
    (records, width), entries = terms.shape, terms.nnz / terms.shape[0]
    if SPARSE_COST * entries**2 > width**2 or records < 2 * width:
        size = max(1, _CHUNK_VALUES // width)
        blocks = (terms[start : start + size].toarray().T for start in range(0, records, size))
        solved = (blas.dtrsm(1, root, one, lower=True, overwrite_b=True) for one in blocks)
        return np.concatenate([np.einsum("ij,ij->j", one, one) for one in solved])
    inverse = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    # Only the lower triangle is there, so each pair counts twice and the diagonal half as much.
    inverse[np.diag_indices_from(inverse)] /= 2
    leverage, by_equation = np.zeros(records), sparse.csr_array(terms.T)
    for start in range(0, width, _BAND):
        later = terms[:, start:]
        for own in _by_leaf(by_equation, start, min(width, start + _BAND)):
            held = slice(by_equation.indptr[own.start], by_equation.indptr[own.stop])
            values = by_equation.data[held].reshape(own.stop - own.start, -1)
            reached = by_equation.indices[held][: values.shape[1]]
            leverage[reached] += 2 * (later[reached] @ inverse[start:, own] * values.T).sum(axis=1)
    return leverage


def _by_leaf(equations: sparse.csr_array, start: int, stop: int) -> Iterator[slice]:
    """Each run of these equations that is over the same records."""
    each = np.split(equations.indices, equations.indptr[start : stop + 1])[1:-1]
    for _, run in groupby(each, key=np.ndarray.tobytes):
        end = start + len(list(run))
        yield slice(start, end)
        start = end
