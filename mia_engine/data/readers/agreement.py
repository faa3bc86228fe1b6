"""Comparing columns on a sample of a table's rows."""

import numpy as np
import pandas as pd

# With fewer rows than this, columns agree or differ by chance.
FEWEST_ROWS = 20
_MOST_ROWS = 2000


def some_rows(count: int) -> np.ndarray:
    """Places in random order, so that the file's own explains nothing."""
    return np.random.default_rng(0).permutation(count)[:_MOST_ROWS]


def concordance(one: np.ndarray, other: np.ndarray, groups: np.ndarray | None = None) -> float:
    """The correlation of ranks within groups, as a share of the most that their ties allow.

    It is 1 if a threshold on one gives the other, and NaN if either never varies.
    """
    groups = np.zeros(len(one), dtype=int) if groups is None else groups
    a, b = (centred_ranks(pd.Series(values), groups) for values in (one, other))
    most = a[np.lexsort((a, groups))] @ b[np.lexsort((b, groups))]
    return float(a @ b / most) if most > 1e-12 else np.nan


def centred_ranks(values: pd.Series | pd.DataFrame, groups: np.ndarray) -> np.ndarray:
    """Ranks within each group, from −0.5 to 0.5. An empty cell is 0."""
    ranks = values.groupby(groups).rank(pct=True)
    return np.asarray((ranks - ranks.groupby(groups).transform("mean")).fillna(0))
