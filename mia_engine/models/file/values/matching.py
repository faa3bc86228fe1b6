"""Finding the records that have the categories or the numbers that a file holds."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates

# The two records around a quantile are looked for among this many on each side of it.
_NEIGHBOURS = 5
_BY_CHANCE = 1e-3


def column_of(rows: Any, at: int) -> Any:
    """One column of a table, an array, a list or a sparse matrix."""
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[:, at]
    if sparse.issparse(rows):
        return rows.tocsc()[:, [at]].toarray()[:, 0]
    cells = np.asarray(rows, dtype=object if isinstance(rows, list) else None)
    return cells.reshape(len(cells), -1)[:, at]


def category_places(cells: Any, categories: Iterable[Any]) -> np.ndarray:
    """Each cell's place among the categories, or -1. All kinds of empty cell are one category."""
    known = {_key(one): place for place, one in enumerate(categories)}
    codes, distinct = pd.factorize(pd.Series(cells), use_na_sentinel=False)
    return np.array([known.get(_key(one), -1) for one in distinct], dtype=int)[codes]


def categories_held(what: str, categories: Sequence[Any], at: int, *, complete: bool) -> Held:
    """The categories of the column at this place."""

    def match(candidates: Candidates) -> np.ndarray:
        return category_places(column_of(candidates.rows, at), categories)

    return Held(what, categories, match, complete)


def number_places(cells: Any, numbers: np.ndarray, steps: int = 1) -> np.ndarray:
    """Each cell's place among some numbers that were taken from its column, or -1.

    A median or a quantile may lie between two rows' cells, at a whole number of `steps` from each.
    Then both have its place.
    """
    cells = pd.Series(cells).to_numpy(dtype=float, na_value=np.nan)
    places = _number_places(cells, numbers, steps)
    if steps == 1:
        return places
    # The model may have been trained on these cells in single precision.
    with np.errstate(over="ignore"):
        single = _number_places(cells.astype(np.float32).astype(float), numbers, steps)
    return max(places, single, key=lambda one: len(np.unique(one)))


def _number_places(cells: np.ndarray, numbers: np.ndarray, steps: int) -> np.ndarray:
    distinct, codes = np.unique(cells, return_inverse=True)
    places, finite = np.full(len(distinct), -1), np.flatnonzero(np.isfinite(distinct))
    kept = np.flatnonzero(np.isfinite(numbers))
    if len(finite) and len(kept):
        found, of = _sources(distinct[finite], np.asarray(numbers, dtype=float)[kept], steps)
        places[finite[found]] = kept[of]
    return places[codes]


def numbers_held(
    what: str,
    columns: Sequence[np.ndarray],
    steps: int = 1,
    cells: Callable[[Any], Any] = lambda rows: rows,
) -> Held:
    """Some numbers for each column, such as its extremes. `cells` may first change the rows."""
    columns = [np.unique(np.asarray(one, dtype=float)) for one in columns]
    columns = [one[np.isfinite(one)] for one in columns]
    starts = np.cumsum([0, *map(len, columns)])

    def match(candidates: Candidates) -> sparse.csr_array:
        rows, records, values = cells(candidates.rows), [], []
        rows = rows.tocsc() if sparse.issparse(rows) else rows
        for at, numbers in enumerate(columns):
            if len(numbers):
                whose, own = _cells_of(rows, at)
                places = number_places(own, numbers, steps)
                records.append(whose[places >= 0])
                values.append(starts[at] + places[places >= 0])
        return pairs(records, values, (len(candidates.labels), starts[-1]))

    return Held(what, np.concatenate([[], *columns]), match)


def split_by_column(columns: np.ndarray, values: np.ndarray, count: int) -> list[np.ndarray]:
    """The `values` in each of this many columns, given the column of each."""
    order = np.argsort(columns)
    return np.split(values[order], np.searchsorted(columns[order], np.arange(1, count)))


def pairs(records: list[np.ndarray], values: list[np.ndarray], shape: tuple[int, int]) -> Any:
    """A sparse matrix that marks which records have which values."""
    rows, columns = (np.concatenate([np.empty(0, int), *one]) for one in (records, values))
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _cells_of(rows: Any, at: int) -> tuple[np.ndarray, Any]:
    """A column's cells, and whose they are. A sparse matrix's zeros are left out."""
    if not sparse.issparse(rows):
        cells = column_of(rows, at)
        return np.arange(len(cells)), cells
    span = slice(rows.indptr[at], rows.indptr[at + 1])
    return rows.indices[span], rows.data[span]


def _key(cell: Any) -> Any:
    if isinstance(cell, np.datetime64):
        cell = pd.Timestamp(cell)
    return None if pd.isna(cell) is True else cell


def _sources(cells: np.ndarray, numbers: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Places among these sorted cells, each with the place of a number that came from it."""
    spread, last = cells.std(), len(cells) - 1
    above = np.searchsorted(cells, numbers).clip(max=last)
    below = (above - 1).clip(0)
    nearest = np.where(numbers - cells[below] < cells[above] - numbers, below, above)
    is_single = (numbers.astype(np.float32) == numbers).all()
    error = (2e-7 if is_single else 1e-15) * (np.abs(numbers) + spread)
    is_cell = np.abs(cells[nearest] - numbers) <= 10 * error + 1e-7 * np.abs(numbers)
    found, of = [nearest[is_cell]], [np.flatnonzero(is_cell)]
    left = np.flatnonzero(~is_cell)
    reaches = sorted(np.ndindex(_NEIGHBOURS, _NEIGHBOURS), key=sum) if steps > 1 else []
    for down, up in reaches:
        low, high = (below[left] - down).clip(0), (above[left] + up).clip(max=last)
        with np.errstate(divide="ignore", invalid="ignore"):
            step = (cells[high] - cells[low]) / steps
            taken = (numbers[left] - cells[low]) / step
            # The share of the way is rounded too, and the more so in a long column.
            slack = 2 * error[left] / step + 1e-15 * steps * len(cells)
            fits = (np.abs(taken - taken.round()) <= slack) & (slack < _BY_CHANCE * 100 / steps)
        fits &= (taken > 0) & (taken < steps)
        found += [low[fits], high[fits]]
        of += [left[fits]] * 2
        left = left[~fits]
    return np.concatenate(found), np.concatenate(of)
