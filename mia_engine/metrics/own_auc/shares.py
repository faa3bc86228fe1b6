"""Bounds on the share of records whose own AUC is above a level.

Counting the measured figures would add those that noise has lifted. So this takes every spread of
true separations that could have given the measured ones, and finds the least and the most that any
has above the level. Each end is a linear programme.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import block_diag
from scipy.special import bdtrc, ndtri

from mia_engine.metrics.intervals import share_interval
from mia_engine.metrics.own_auc.noise import Noise
from mia_engine.metrics.own_auc.separation import Separations

_ALPHA, _ALPHA_OF_THE_WORST = 0.04, 0.01
# The measured separations are counted above each of these, and above some multiples of the error.
_CUTS = (0.0, 0.4, 0.8, 1.25, 1.75, 2.5, 4.0)
_IN_ERRORS = (-2, -1, 1, 2, 3)
# The true separations that are tried, besides those of the levels.
_TRIED = (0.0, 0.05, 0.12, 0.45, 1.15, 1.45, 2.0, 3.0, 4.0, 6.0, 12.0)
# Any record's noise may be this much less or more than is typical.
_NOISE = (0.85, 1.1)
_MANY_TIES = 0.05
# Tied signals give lumpy counts. Where all are tied, each count may be off by this share.
_LUMPS = 0.15
# Beyond this many records, the bell curve's own error is larger than that of the counts.
_MOST_TRUSTED = 20_000


def share_bounds(found: Separations, levels: Sequence[float], independent: int) -> np.ndarray:
    """A row for each level, with the ends of a 95% interval. They hold for all levels at once.

    The records count as this many `independent` ones.
    """
    spreads, bars = _Spreads.of(found, levels, independent), ndtri(np.array(levels))
    # A spread with records exactly at a level may have them just under it, or just over.
    surely, maybe = spreads.true > bars[:, None], spreads.true >= bars[:, None]
    everyone = np.ones(len(found.plain), dtype=bool)
    low, rest = np.split(spreads.least(np.vstack([surely, ~maybe]), everyone, _ALPHA), 2)
    # Among the records that are fitted worst, the exposed ones are not lost in a crowd.
    worst = found.fitted_worst
    if worst.any() and found.tied[worst].mean() <= _MANY_TIES:
        among = worst.mean() * spreads.least(surely, worst, _ALPHA_OF_THE_WORST)
        low = np.maximum(low, among)
    return np.sort(np.column_stack([low, 1 - rest]).clip(0, 1))


@dataclass(frozen=True)
class _Spreads:
    """`table` has a column for each `true` separation: its chance of measuring above each cut."""

    found: Separations
    cuts: np.ndarray
    true: np.ndarray
    table: np.ndarray
    weight: float

    @classmethod
    def of(cls, found: Separations, levels: Sequence[float], independent: int) -> "_Spreads":
        kinds, kind = Noise.kinds(found)
        error, mix = kinds[int(np.median(kind))].error, np.bincount(kind) / len(kind)
        cuts = np.unique([*_CUTS, *(error * one for one in _IN_ERRORS)]) + 1e-6
        true = np.unique([*_TRIED, *ndtri(np.array(levels))])
        columns = [_above(found.by_chance[0], cuts)]
        for factor in _NOISE:
            each = [Noise(one.error * factor, one.freedom).below(cuts, true) for one in kinds]
            columns.append(1 - np.tensordot(mix, each, 1))
        if found.tied.mean() > _MANY_TIES:
            columns.append(_two_valued(cuts, true, int(np.median(found.outs))))
        every = np.append(0, np.tile(true, len(columns) - 1))
        return cls(found, cuts, every, np.column_stack(columns), independent / len(kind))

    def least(self, counted: np.ndarray, among: np.ndarray, alpha: float) -> np.ndarray:
        """For each row of `counted`, the least share of those records that its columns hold."""
        seen = _above(self.found.plain[among], self.cuts)
        slack = _LUMPS * self.found.tied[among].mean() * np.minimum(seen, 1 - seen)
        count = min(self.weight * among.sum(), _MOST_TRUSTED)
        rows = np.vstack([self.table.round(7), np.ones(len(self.true))])
        rows = block_diag([rows] * len(counted))
        # Where no spread fits the counts, they are trusted less until one does.
        while count >= 1:
            ends = [share_interval(one * count, count, alpha / len(seen)) for one in seen]
            widened = np.transpose(ends) + np.outer([-1, 1], slack)
            low, high = (np.tile(np.append(end, 1), len(counted)) for end in widened)
            limits, cost = LinearConstraint(rows, low, high), counted.ravel().astype(float)
            if (solved := milp(cost, constraints=limits, options={"presolve": False})).success:
                return np.asarray((solved.x.reshape(counted.shape) * counted).sum(axis=1))
            count /= 4
        return np.zeros(len(counted))


def _above(separations: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.array([(separations > cut).mean() for cut in cuts])


def _two_valued(cuts: np.ndarray, true: np.ndarray, outs: int) -> np.ndarray:
    """The same table for a tree: right on a record whenever it is IN, and at times wrong if OUT."""
    wrong = np.arange(outs)
    measured = np.sqrt(wrong * (outs - 1) / (outs * (outs - wrong)))
    most_below = np.searchsorted(measured, cuts, "right") - 1
    return np.asarray(bdtrc(most_below[:, None], outs, true**2 / (1 + true**2)))
