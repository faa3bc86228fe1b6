"""Signs that the rows of a file of outputs share people, though its features may not show them."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from mia_engine.data.people import MOST_ROWS
from mia_engine.metrics.curve import unit_ranks

# In standard errors. Independent rows pass it about once in 1,000 files.
_CLEAR = 3.3
# In a shorter run of rows, a trend looks like a bunch.
_SHORTEST = 4 * MOST_ROWS


def in_bunches(
    member: np.ndarray, classes: np.ndarray, loss: np.ndarray, rng: np.random.Generator
) -> bool:
    """Whether rows that stand together have like losses, or rows of like loss share a side.

    What a class or a leak explains is taken out first.
    """
    ranks = pd.Series(unit_ranks(loss))
    ranks = (ranks - ranks.groupby([classes, member]).transform("mean")).to_numpy()
    by_loss = np.lexsort((rng.random(len(loss)), -loss, classes))
    in_classes = np.split(member[by_loss] * 1.0, np.flatnonzero(np.diff(classes[by_loss])) + 1)
    sides = np.concatenate([one - isotonic_regression(one).x for one in in_classes])
    return max(_nearness(ranks[member], ranks[~member]), _nearness(sides)) > _CLEAR


def _nearness(*runs: np.ndarray) -> float:
    """How much more each value resembles the next than one too far on to be the same person's.

    Sorting, or any slow trend, raises both alike.
    """
    lead = squares = 0.0
    for run in (one for one in runs if len(one) >= _SHORTEST):
        near, far = run[:-MOST_ROWS] * run[1 : 1 - MOST_ROWS], run[:-MOST_ROWS] * run[MOST_ROWS:]
        lead += float((near - far).sum())
        squares += float(near @ near + far @ far)
    return lead / max(squares, 1e-12) ** 0.5
