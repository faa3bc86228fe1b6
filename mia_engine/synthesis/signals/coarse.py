"""Finding where a release is coarser than the real rows, so as to compare like with like.

Rounded numbers and pooled categories hide nothing from an attacker who does the same to a record.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.release import Release

Change = Callable[[np.ndarray], np.ndarray]

_DAY = 1 / 365.25
# Years, quarters, months, weeks and days, each with how far the calendar strays from even steps.
_CALENDAR = ((1, 2 * _DAY), (1 / 4, 4 * _DAY), (1 / 12, 4 * _DAY), (7 * _DAY, _DAY), (_DAY, 0))
_BY_CHANCE = 1e-4
_MOST_LEVELS = 1_000_000
# A category is a pool if it is so many standard deviations commoner than in the real rows.
_POOL_EXCESS = 4


@dataclass(frozen=True)
class Coarsening:
    """What was done to some columns of a release, by their places."""

    changes: Mapping[int, Change]

    @classmethod
    def of(cls, release: Release) -> Self:
        changes = {}
        for at, name in enumerate(release.names):
            real, made = release.real.values[:, at], release.synthetic.values[:, at]
            if release.real.categorical[at]:
                change = _pooling(real, made)
            else:
                real, made = real[np.isfinite(real)], made[np.isfinite(made)]
                change = _rounding(real, made, release.members, name in release.dates)
            if change:
                changes[at] = change
        return cls(changes)

    def applied(self, table: Encoded) -> Encoded:
        values = table.values.astype(float)
        for at, change in self.changes.items():
            values[:, at] = change(values[:, at])
        return replace(table, values=values)


def _pooling(real: np.ndarray, made: np.ndarray) -> Change | None:
    """Put the categories that the release lacks into the one that has swollen, if one has."""
    kept, counts = np.unique(made, return_counts=True)
    expected = _counts(real, kept) * len(made) / len(real)
    # A generator may draw one member's rare category many times, but never one that nobody has.
    variance = np.where(expected > 0, 2 * expected * (1 + len(made) / len(real)) + 4, 0.25)
    excess = (counts - expected) / np.sqrt(variance)
    pool, lost = excess.argmax(), np.isin(real, kept, invert=True).mean() * len(made)
    if excess[pool] < _POOL_EXCESS or not lost / 3 < counts[pool] - expected[pool] < 3 * lost:
        return None
    return partial(_pooled, kept=kept, pool=kept[pool])


def _pooled(codes: np.ndarray, kept: np.ndarray, pool: float) -> np.ndarray:
    return np.where(np.isin(codes, kept), codes, pool)


def _rounding(real: np.ndarray, made: np.ndarray, members: int, is_date: bool) -> Change | None:
    """The way of moving numbers to the release's levels that explains its counts best."""
    used, counts = np.unique(made, return_counts=True)
    if len(used) < 2 or len(np.unique(real)) < 3:
        return None
    levels = _even_levels(np.unique(real), used, is_date)
    if levels is None and _are_few(real, counts, min(members, len(made))):
        levels = used
    if levels is None:
        return None
    middles = (levels[1:] + levels[:-1]) / 2
    hair = 1e-9 * np.diff(levels).min()
    odd = np.round(levels[1:] / np.diff(levels)) % 2 == 1
    # To the nearest level, with halves to the even one or upward; then down; then up.
    edges = (middles + hair * (2 * odd - 1), middles - hair, levels[1:] - hair, levels[:-1] + hair)
    ways = [partial(_moved, edges=one, levels=levels) for one in edges]
    return max(ways, key=lambda way: counts @ np.log(_counts(way(real), used) + 0.5))


def _moved(numbers: np.ndarray, edges: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers), np.nan, levels[np.searchsorted(edges, numbers)])


def _even_levels(real: np.ndarray, used: np.ndarray, is_date: bool) -> np.ndarray | None:
    """The widest even grid on which the `used` values lie, and the distinct `real` ones do not."""
    gap = np.diff(used).min()
    round_steps = np.outer([1, 2, 2.5, 5], 10 ** (np.floor(np.log10(gap)) - np.arange(3))).ravel()
    steps = [(step, 0.0) for step in (gap, *round_steps)] + list(_CALENDAR if is_date else ())
    for step, stray in sorted(steps, reverse=True):
        span = (min(real[0], used[0]) - used[0]) / step, (max(real[-1], used[-1]) - used[0]) / step
        if step > gap * 1.001 + stray or span[1] - span[0] > _MOST_LEVELS:
            continue
        theirs, ours = (
            np.abs((one - used[0] + step / 2) % step - step / 2) <= stray + step / 200
            for one in (used, real)
        )
        if theirs.all() and max(ours.mean(), 0.01) ** (len(used) - 1) < _BY_CHANCE:
            first = int(np.floor(span[0]))
            levels = used[0] + step * np.arange(first, np.ceil(span[1]) + 1)
            levels[np.round((used - used[0]) / step).astype(int) - first] = used
            return levels
    return None


def _are_few(real: np.ndarray, counts: np.ndarray, rows: int) -> bool:
    """Whether the release has far fewer values than drawing them from its members would give."""
    held = np.unique(real, return_counts=True)[1]
    expected = (1 - np.exp(-held * rows / len(real) / 2)).sum()
    return bool(len(counts) < expected / 2 and (counts == 1).sum() < 0.05 * counts.sum())


def _counts(values: np.ndarray, of: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return np.searchsorted(ordered, of, "right") - np.searchsorted(ordered, of)
