"""Singling out: a description that fits one synthetic row is tried on a group of real records.

It succeeds if it fits exactly one of them. That depends on the group's size, so the groups that
are compared must be equally large.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.risks.rates import Rate

ATTACKS = 500
COLUMNS = 3
# So many descriptions are drawn at most. In a large table, fewer of them fit just one row.
_TRIES, _TRIES_A_ROW, _BATCH = 20_000, 5, 1000
_FIRST_ROWS, _MOST_CELLS = 64, 1_000_000
# An empty number lies below every other, and no open range reaches down to it.
_EMPTY, _LOWEST = -np.inf, -np.finfo(float).max


@dataclass(frozen=True, eq=False)
class Descriptions:
    """A row of conditions for each: the cell in `column` lies from `low` to `high`."""

    column: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __len__(self) -> int:
        return len(self.column)

    def take(self, some: np.ndarray | slice) -> Self:
        return type(self)(self.column[some], self.low[some], self.high[some])

    def singled_out(self, cells: np.ndarray) -> np.ndarray:
        """The place of the one row that each fits, or -1. `cells` has a row for each column."""
        fits, place = np.zeros(len(self), dtype=int), np.full(len(self), -1)
        start = 0
        # Most descriptions soon fit two rows, and need not be tried on the rest.
        while start < cells.shape[1] and len(left := np.flatnonzero(fits < 2)):
            stop = start + max(_FIRST_ROWS, min(start, _MOST_CELLS // len(left)))
            fitting = self.take(left)._fit(cells[:, start:stop])
            counts = fitting.sum(axis=1)
            fits[left] += counts
            place[left[counts > 0]] = start + fitting.argmax(axis=1)[counts > 0]
            start = stop
        return np.where(fits == 1, place, -1)

    def _fit(self, cells: np.ndarray) -> np.ndarray:
        fitting = np.ones((len(self), cells.shape[1]), dtype=bool)
        for column, low, high in zip(self.column.T, self.low.T, self.high.T, strict=True):
            own = cells[column]
            fitting &= (own >= low[:, None]) & (own <= high[:, None])
        return fitting


def by_one_column(synthetic: Encoded, rng: np.random.Generator) -> Descriptions:
    """Values that occur once, and "at most the lowest" or "at least the highest" if that does."""
    found = []
    for column, cells in enumerate(_cells(synthetic)):
        values, counts = np.unique(cells, return_counts=True)
        found.append(np.column_stack([np.full(len(values), column), values, values])[counts == 1])
        values, counts = values[values > _EMPTY], counts[values > _EMPTY]
        if not synthetic.categorical[column] and len(values):
            ends = np.array([[column, _LOWEST, values[0]], [column, values[-1], np.inf]])
            found.append(ends[counts[[0, -1]] == 1])
    every = np.vstack(found)
    chosen = every[rng.permutation(len(every))[:ATTACKS]]
    return Descriptions(chosen[:, :1].astype(int), chosen[:, 1:2], chosen[:, 2:])


def by_several_columns(synthetic: Encoded, rng: np.random.Generator) -> Descriptions:
    """A few cells of a random row: each category, and each number "or further from the median"."""
    cells = _cells(synthetic)
    medians = np.array([np.median(one[one > _EMPTY]) if one.max() > _EMPTY else 0 for one in cells])
    seen: set[bytes] = set()
    found = []
    for _ in range(max(_TRIES, _TRIES_A_ROW * len(synthetic)) // _BATCH):
        column = np.sort(rng.random((_BATCH, len(cells))).argsort(axis=1)[:, :COLUMNS], axis=1)
        value = cells[column, rng.integers(len(synthetic), size=(_BATCH, 1))]
        is_open, above = ~synthetic.categorical[column] & (value > _EMPTY), value > medians[column]
        low = np.where(is_open & ~above, _LOWEST, value)
        high = np.where(is_open & above, np.inf, value)
        fits_one = Descriptions(column, low, high).singled_out(cells) >= 0
        for one in np.stack([column, low, high], axis=1)[fits_one]:
            if (key := one.tobytes()) not in seen:
                seen.add(key)
                found.append(one)
        if len(found) >= ATTACKS:
            break
    chosen = np.array(found[:ATTACKS]).reshape(-1, 3, column.shape[1])
    return Descriptions(chosen[:, 0].astype(int), chosen[:, 1], chosen[:, 2])


def success(descriptions: Descriptions, group: Encoded, person: np.ndarray | None) -> Rate:
    """An outlier fits many descriptions, whose successes then count as one in the interval."""
    places = descriptions.singled_out(_cells(group))
    places = places[places >= 0]
    each = np.bincount(places if person is None else person[places])
    return Rate(len(places), len(descriptions), max(1.0, float(each @ each) / max(1, len(places))))


def _cells(table: Encoded) -> np.ndarray:
    return np.ascontiguousarray(np.where(np.isnan(table.values), _EMPTY, table.values).T)
