"""A synthetic table beside the real records, and the shadow tables that stand in for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mia_engine.data.encoded import Encoded

# Makes a synthetic table from the real records at some places, with a seed.
Maker = Callable[[np.ndarray, int], Encoded]


@dataclass(frozen=True, eq=False)
class Release:
    """What an attacker holds: the `synthetic` table, and `real` records that may have made it.

    Both have the columns `names`, with one code for each category. An empty cell is NaN in a column
    of numbers, and -1 in a column of categories. Each of the `dates` is a year with a fraction.
    The table was made from so many `members`. `person` has a code for whose each real record is.
    """

    real: Encoded
    synthetic: Encoded
    names: tuple[str, ...]
    members: int
    person: np.ndarray | None = None
    dates: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class ShadowTables:
    """Synthetic tables whose members are known: a row of `member` for each, over the records.

    So many of the tables were `reused` from the cache.
    """

    member: np.ndarray
    tables: Sequence[Encoded]
    reused: int = 0
