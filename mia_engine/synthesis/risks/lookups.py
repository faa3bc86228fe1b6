"""Linking and inference: the attacker looks up the synthetic row nearest to part of a record."""

from dataclasses import dataclass

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.neighbours import Space

# A guess at a number is right within this share of itself, and of the column's range.
TOLERANCE = 0.05
# Differences are whole steps, so taking one out of a sum leaves no trace that could break a tie.
_STEPS = 4096
_CELLS_AT_ONCE = 300_000


@dataclass(frozen=True, eq=False)
class Lookups:
    """For each target: whether both halves of its columns lead to the same synthetic row, and
    for each column whether the row nearest in all the others has its value.
    """

    linked: np.ndarray
    inferred: np.ndarray


def first_half(columns: int) -> int:
    """How many of the columns, from the first on, make the first half."""
    return (columns + 1) // 2


def look_up(space: Space, targets: Encoded, synthetic: Encoded) -> Lookups:
    """Every synthetic row is searched, once for all columns. The first of a tie is taken."""
    asked, rows = (
        np.ascontiguousarray(np.round(space.placed(one) * _STEPS).T, dtype=np.float32)
        for one in (targets, synthetic)
    )
    linked = np.empty(len(targets), dtype=bool)
    nearest = np.empty(targets.values.shape, dtype=np.intp)
    half, step = first_half(len(rows)), max(1, _CELLS_AT_ONCE // rows.size)
    most = np.full(len(synthetic), _STEPS, dtype=np.float32)
    for start in range(0, len(targets), step):
        some = slice(start, start + step)
        gaps = asked[:, some, None] - rows[:, None, :]
        np.minimum(np.abs(gaps, out=gaps), most, out=gaps)
        first, second = gaps[:half].sum(axis=0), gaps[half:].sum(axis=0)
        linked[some] = first.argmin(axis=1) == second.argmin(axis=1)
        nearest[some] = np.subtract(first + second, gaps, out=gaps).argmin(axis=2).T
    guesses = np.take_along_axis(synthetic.values, nearest, axis=0)
    return Lookups(linked, _are_right(guesses, targets.values, space))


def _are_right(guesses: np.ndarray, secrets: np.ndarray, space: Space) -> np.ndarray:
    """Without the bound by the range, any guess at a year or a date would be right."""
    ranges = np.array([np.ptp(one) if len(one) else 0.0 for one in space.levels])
    allowed = TOLERANCE * np.minimum(np.abs(guesses), np.where(space.categorical, 0, ranges))
    both_empty = np.isnan(guesses) & np.isnan(secrets)
    return np.asarray((np.abs(guesses - secrets) <= allowed) | both_empty)
