"""Made-up tables for the tests of copies, risks and usefulness."""

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.release import Release


def rows(count: int, columns: int, seed: int, values: int = 8) -> np.ndarray:
    """Whole numbers below `values`. Each cell repeats its left neighbour half of the time."""
    rng = np.random.default_rng(seed)
    cells = rng.integers(values, size=(count, columns)).astype(float)
    for at in range(1, columns):
        cells[:, at] = np.where(rng.random(count) < 0.5, cells[:, at - 1], cells[:, at])
    return cells


def release(
    real: np.ndarray,
    synthetic: np.ndarray,
    members: int,
    numbers: tuple[int, ...] = (),
    person: np.ndarray | None = None,
) -> tuple[Release, np.ndarray]:
    """The members come first. The columns are c0, c1 and so on: categories, but for some."""
    places = np.arange(real.shape[1])
    tables = (Encoded(one, ~np.isin(places, numbers)) for one in (real, synthetic))
    names = tuple(f"c{at}" for at in places)
    return Release(*tables, names, members, person), np.arange(len(real)) < members
