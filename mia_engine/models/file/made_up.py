"""The sums in the file of a student, which are over rows that were made up from its members."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Reading(NamedTuple):
    """Where some rows are counted: at their `leaves`, one in each tree.

    They also add their `moments` to sums over all rows, such as a scaler holds.
    """

    leaves: np.ndarray
    moments: np.ndarray


@dataclass(frozen=True)
class MadeUp:
    """Trees with so many `nodes` each, which were trained on this many made-up `rows`.

    `trained` reads a slice of those, of which the attacker is given only the totals. `mixed` makes
    up a row from each pair of candidates, as the repair does, and reads it.
    """

    nodes: Sequence[int]
    rows: int
    trained: Callable[[slice], Reading]
    mixed: Callable[[np.ndarray, np.ndarray, np.random.Generator], Reading]
