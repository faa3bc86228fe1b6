"""How much likelier a row is than its cells would be if the columns were unrelated.

Two strangers who share a job often share an education too. Without this, each such pair of cells
would count twice toward one's being a copy of the other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators.network import structure

_MOST_LEVELS = 40
_FEWEST_TO_BIN, _BINS = 21, 10
_ROWS_FOR_STRUCTURE = 5000
# Taken off each count, since a copy's own record is among those counted.
_DISCOUNT = 0.7
# So many made-up records in each group follow the column's margin.
_PRIOR_RECORDS = 5
# No row is taken to be odder than all but this share of the real ones.
_ODDEST = 0.002


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's commonest `values`, or the lower edges of its bins."""

    values: np.ndarray
    are_edges: bool

    @classmethod
    def of(cls, column: np.ndarray, categorical: bool) -> Self:
        values, counts = np.unique(column, return_counts=True)
        if categorical or len(values) < _FEWEST_TO_BIN:
            return cls(np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]), False)
        return cls(np.unique(np.sort(column)[np.arange(_BINS) * len(column) // _BINS]), True)

    def codes(self, column: np.ndarray) -> np.ndarray:
        after = np.searchsorted(self.values, column, "right")
        return after if self.are_edges else after * (after > np.searchsorted(self.values, column))


@dataclass(frozen=True, eq=False)
class Dependence:
    """Chow and Liu's tree. Each of its `links` is two columns, with their cells' log-ratios."""

    levels: tuple[Levels, ...]
    links: tuple[tuple[int, int, np.ndarray], ...]
    least: float

    @classmethod
    def of(cls, real: Encoded) -> Self:
        levels = tuple(map(Levels.of, real.values.T, real.categorical))
        codes = np.array(list(map(Levels.codes, levels, real.values.T)))
        sample = codes[:, np.lexsort(codes)[:: 1 + len(real) // _ROWS_FOR_STRUCTURE]]
        links = tuple(
            (parent, child, _log_ratios(codes[parent], codes[child]))
            for child, parents in structure(sample, 1)
            for parent in parents
        )
        return cls(levels, links, np.quantile(cls(levels, links, -np.inf).within(real), _ODDEST))

    def within(self, table: Encoded) -> np.ndarray:
        """The log of that ratio, for each row."""
        codes, total = list(map(Levels.codes, self.levels, table.values.T)), np.zeros(len(table))
        for parent, child, ratios in self.links:
            total += ratios[codes[parent], codes[child]]
        return np.maximum(total, self.least)


def _log_ratios(parent: np.ndarray, child: np.ndarray) -> np.ndarray:
    counts = np.zeros((_MOST_LEVELS + 1, _MOST_LEVELS + 1))
    np.add.at(counts, (parent, child), 1)
    both, parents, children = (
        np.maximum(one - _DISCOUNT, 0) for one in (counts, counts.sum(axis=1), counts.sum(axis=0))
    )
    margin = (children + 0.5) / len(child)
    return np.asarray(
        np.log((both / margin + _PRIOR_RECORDS) / (parents[:, None] + _PRIOR_RECORDS))
    )
