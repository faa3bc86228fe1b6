"""Whether a model knows the categories and words that its own members hold.

It need not know them all. A student, or a private model with a public list, lacks rare ones.
"""

import numpy as np
import pandas as pd

# A model that was trained on any records like these has met a value that so many members hold.
_COMMON = 12
# Unknown cells up to this share are too few to hide a leak.
FEW = 0.01
# A small vocabulary leaves out most words, but not nearly all.
_NEARLY_ALL = 0.95


def cannot_be_by_design(shares: np.ndarray, cells: pd.Series | None, *, words: bool) -> bool:
    """`shares` are of each member's cell that is unknown, and `cells` are the column itself."""
    own = ~np.isnan(shares)
    if not own.any() or (unknown := shares[own].mean()) <= FEW:
        return False
    if words or unknown > _NEARLY_ALL:
        return bool(unknown > _NEARLY_ALL)
    if cells is None:
        return bool(unknown > 0.5)
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    holders = np.bincount(codes[own], minlength=codes.max() + 1)
    if (shares[own] * (holders[codes[own]] >= _COMMON)).mean() > FEW:
        return True
    # A model that was taught on as many other records would know the values that repeat.
    repeats = own & (holders[codes] > 2)
    if repeats.sum() >= 3 * _COMMON and shares[repeats].mean() > 0.5:
        return True
    beyond = own & is_beyond_ascii(cells)
    return bool(beyond.sum() >= _COMMON and shares[beyond].mean() > _NEARLY_ALL)


def is_beyond_ascii(cells: pd.Series) -> np.ndarray:
    """Which cells hold letters that depend on a file's encoding."""
    return np.array([isinstance(one, str) and not one.isascii() for one in cells], dtype=bool)
