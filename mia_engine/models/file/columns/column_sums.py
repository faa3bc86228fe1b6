"""Sums down the columns of a matrix, as linear models and naive Bayes hold, in batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from mia_engine.models.file.sums import Batch, kinds_of

# Up to this many sums are one batch.
_FEW_SUMS = 500
MOST_SUMS = 20_000
_MOST_BATCHES = 2_000
_MOST_COLUMNS = 100_000


def most_equations(records: int) -> int:
    """How many sums a part may give, if each has a term for every record."""
    return min(3_000, 24_000_000 // records)


@dataclass(frozen=True)
class Layout:
    """Which columns' sums are given, in `groups` of one batch each.

    Many columns are mostly zeros. Those that no row fills together are the leaves of one batch, and
    the rarest come first, since they say most of each row that has them.
    """

    groups: list[np.ndarray]
    packed: bool
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, rows: sparse.csc_array, each: int, full: np.ndarray | None = None) -> Self:
        """For so many sums of `each` column. Every row adds to the `full` ones, even with a 0."""
        size, filled = rows.shape[0], np.diff(rows.indptr)
        full = np.zeros(len(filled), bool) if full is None else full
        order = np.argsort(np.where(full, size + 1, filled), kind="stable")
        order = order[filled[order] > 0]
        if len(order) * each <= _FEW_SUMS:
            return cls([np.sort(order)], packed=False)
        taken, groups = np.zeros((size, _MOST_BATCHES + 1), bool), list[list[int]]()
        for at in order[:_MOST_COLUMNS]:
            own = slice(None) if full[at] else rows.indices[rows.indptr[at] : rows.indptr[at + 1]]
            free = int(taken[own, : len(groups) + 1].any(axis=0).argmin())
            if free == _MOST_BATCHES:
                break
            if free == len(groups):
                groups.append([])
            groups[free].append(at)
            taken[own, free] = True
        ends = np.cumsum([len(one) for one in groups])
        kept = max(1, int(np.searchsorted(ends * each, MOST_SUMS, "right")))
        note = f"Its equations are those of {ends[kept - 1]:,} of its {len(order):,} columns."
        notes = (note,) if ends[kept - 1] < len(order) else ()
        return cls([np.array(one) for one in groups[:kept]], True, notes)

    def batches(
        self,
        rows: sparse.csc_array,
        factors: np.ndarray,
        totals: np.ndarray,
        rounding: np.ndarray,
        added: np.ndarray | None = None,
        weights: np.ndarray | float = 1.0,
    ) -> Iterator[Batch]:
        """The members' cells in a column, times each column of `factors`, add up to its `totals`.

        Those have a row for each of the rows' columns, as have `rounding` and `added`. A member
        also adds its weight times the latter.
        """
        size, weights = rows.shape[0], np.reshape(weights, (-1, 1))
        for group in self.groups:
            own, wanted, error = rows[:, group], totals[group], rounding[group]
            more = None if added is None or not added[group].any() else added[group].ravel()
            if self.packed and more is None:
                leaf, cells = np.full(size, len(group)), own.sum(axis=1)
                leaf[own.indices] = np.repeat(np.arange(len(group)), np.diff(own.indptr))
                terms, rest = cells[:, None] * factors, np.full(factors.shape[1], np.nan)
                wanted, error = np.vstack([wanted, rest]), np.vstack([error, np.ones_like(rest)])
            else:
                leaf, wanted, error = (
                    np.zeros(size, int),
                    wanted.reshape(1, -1),
                    error.reshape(1, -1),
                )
                terms = (own.toarray()[:, :, None] * factors[:, None]).reshape(size, -1)
                terms = terms if more is None else terms + weights * more
            yield Batch(leaf, terms, wanted, error, kinds_of(value=terms.shape[1]))
