"""What the generators share: drawing donors, and keeping numbers in their column's form."""

import numpy as np

from mia_engine.data.encoded import Encoded

_MOST_DECIMALS = 6


def donors(groups: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of the `wanted` groups, a random row that is in it, or -1 if none is."""
    order = np.argsort(groups, kind="stable")
    start, end = (np.searchsorted(groups[order], wanted, side) for side in ("left", "right"))
    drawn = start + (rng.random(len(wanted)) * (end - start)).astype(int)
    return np.where(end > start, order[np.minimum(drawn, len(order) - 1)], -1)


def commonest(column: np.ndarray, most: int) -> np.ndarray:
    """Codes from 0, the commonest value first. Those beyond the first `most` share one."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable"))[codes], most)


def like_the_real(values: np.ndarray, real: Encoded) -> np.ndarray:
    """Keep made-up numbers within their column's range, and to its number of decimals."""
    for column in np.flatnonzero(~real.categorical):
        known = real.values[np.isfinite(real.values[:, column]), column]
        if not len(known):
            continue
        values[:, column] = np.clip(values[:, column], known.min(), known.max())
        for decimals in range(_MOST_DECIMALS + 1):
            if (known.round(decimals) == known).all():
                values[:, column] = values[:, column].round(decimals) + 0.0
                break
    return values
