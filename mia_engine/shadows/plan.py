"""Who is in which shadow. The plan knows the number of members, and never who they are."""

import math

import numpy as np

from mia_engine.core.seeds import stream


def shadow_membership(records: int, members: int, count: int, seed: int) -> np.ndarray:
    """A row for each shadow, marking the audited records that it trains on.

    Each record is IN for at least two shadows, and OUT for at least two. Asking for more shadows
    only adds rows, so the cache serves the first ones, unless those two had to be made room for.
    """
    if abs(2 * members - records) <= 1:
        return _complementary_halves(records, members, count, seed)
    smaller = max(min(members, records - members), math.ceil(2 * records / count))
    if 2 * smaller >= records:
        return _complementary_halves(records, records // 2, count, seed)
    dealt = _dealt_evenly(records, smaller, count, seed)
    return dealt if 2 * members < records else ~dealt


def has_two_a_side(member: np.ndarray) -> bool:
    """Whether each record is IN for two of these shadows, and OUT for two."""
    inside = member.sum(axis=0)
    return bool(inside.min() >= 2 and inside.max() <= len(member) - 2)


def share_trained_on(share: float, count: int) -> float:
    """About what share of the records each of `count` shadows has, if the target has `share`."""
    return min(max(share, 2 / count), 1 - 2 / count)


def _complementary_halves(records: int, size: int, count: int, seed: int) -> np.ndarray:
    halves = [
        stream(seed, "shadow pair", pair).permutation(records) < size for pair in range(count // 2)
    ]
    return np.array([side for half in halves for side in (half, ~half)])


def _dealt_evenly(records: int, size: int, count: int, seed: int) -> np.ndarray:
    """Each shadow takes the `size` records that have been taken least often so far."""
    taken = np.zeros((count, records), dtype=bool)
    times = np.zeros(records)
    for shadow in range(count):
        queue = np.argsort(times + stream(seed, "shadow turn", shadow).random(records))
        taken[shadow, queue[:size]] = True
        times += taken[shadow]
    return taken
