"""Exact and near copies of real records in a synthetic table, counted against chance.

A synthetic row is a near copy of a record if it is at most half as far from that record as from
any other person's.
"""

import numpy as np

from mia_engine.synthesis.copies.matching import Matching
from mia_engine.synthesis.release import Release


def copied(release: Release) -> tuple[np.ndarray, np.ndarray]:
    """Marks the records that have an exact copy, and those that have an exact or a near one."""
    matching = Matching.of(release)
    exact, near = matching.by_synthetic
    return exact.times[matching.row] > 0, near.times[matching.row] > 0
