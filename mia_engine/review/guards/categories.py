"""Whether a model knows the categories and words that its own members hold.

It need not know them all. A student, which was taught on other records, lacks some rare ones.
"""

from typing import Literal

import numpy as np
import pandas as pd

from mia_engine.models.adapters.adapter import Unknown

# A model that was trained on any records like these has met a value that so many members hold.
_COMMON = 12
# Unknown cells up to this share are too few to hide a leak.
_FEW = 0.01
# A short list of categories or words leaves out most, but not nearly all.
_NEARLY_ALL = 0.95

Knowing = Literal["knows", "lacks-some", "in-doubt", "misread"]


def knowing(found: Unknown, cells: pd.Series | None, member: np.ndarray) -> Knowing:
    """`cells` are the column itself, unless it is made inside the model."""
    filled = ~np.isnan(found.shares)
    shares, others = found.shares[filled & member], found.shares[filled & ~member]
    if not len(shares) or shares.mean() <= _FEW:
        return "knows"
    if shares.mean() > _NEARLY_ALL:
        return "misread"
    if cells is not None and not found.words:
        own = cells[filled & member]
        beyond = shares[is_beyond_ascii(own)]
        if len(beyond) >= _COMMON and beyond.mean() > _NEARLY_ALL:
            return "misread"
        if not found.pruned and _lacks_common_values(shares, own):
            return "misread"
    if found.pruned:
        return "knows"
    # It knows its members' values better than others', so it is no student, and should know all.
    error = np.sqrt(shares.var() / len(shares) + others.var() / len(others)) if len(others) else 1
    knows_its_own = len(others) and others.mean() - shares.mean() > 3 * error
    return "in-doubt" if knows_its_own or shares.mean() > 0.5 else "lacks-some"


def is_beyond_ascii(cells: pd.Series) -> np.ndarray:
    """Which cells hold letters that depend on a file's encoding."""
    return np.array([isinstance(one, str) and not one.isascii() for one in cells], dtype=bool)


def _lacks_common_values(shares: np.ndarray, cells: pd.Series) -> bool:
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return bool((shares * (np.bincount(codes)[codes] >= _COMMON)).mean() > _FEW)
