"""The two extremes: a copula keeps only margins and correlations, and copies keep whole rows."""

import numpy as np
from scipy.special import ndtr, ndtri

from mia_engine.data.encoded import Encoded
from mia_engine.metrics.curve import unit_ranks

_QUANTILES = 50


def from_copula(real: Encoded, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw correlated normal numbers, and read each off its column's distribution."""
    normal = np.column_stack([ndtri(unit_ranks(column)) for column in real.values.T])
    normal -= normal.mean(axis=0)
    normal /= np.maximum(normal.std(axis=0), 1e-9)
    correlation = normal.T @ normal / len(real)
    np.fill_diagonal(correlation, 1 + 1e-6)
    shares = ndtr(rng.standard_normal((size, len(correlation))) @ np.linalg.cholesky(correlation).T)
    values = np.empty(shares.shape)
    for at, (column, share) in enumerate(zip(real.values.T, shares.T, strict=True)):
        values[:, at] = np.sort(column)[np.minimum(share * len(real), len(real) - 1).astype(int)]
        known = column[np.isfinite(column)]
        if not real.categorical[at] and len(np.unique(known)) > _QUANTILES:
            knots, filled = np.linspace(0, 1, _QUANTILES), np.isfinite(values[:, at])
            among_known = share[filled] * len(real) / len(known)
            values[filled, at] = np.interp(among_known, knots, np.quantile(known, knots))
    return values


def noisy_copies(real: Encoded, size: int, rng: np.random.Generator, noise: float) -> np.ndarray:
    """Copy the rows in a random order, as often as `size` needs, and disturb each cell."""
    values = real.values[np.resize(rng.permutation(len(real)), size)].astype(float)
    for at, column in enumerate(real.values.T):
        if real.categorical[at]:
            redrawn = rng.random(size) < noise
            values[redrawn, at] = rng.choice(column, redrawn.sum())
        elif np.isfinite(column).any():
            values[:, at] += noise * column[np.isfinite(column)].std() * rng.standard_normal(size)
    return values
