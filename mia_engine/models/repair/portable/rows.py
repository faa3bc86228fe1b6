"""What the repairs do to the training rows."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# A value is rare if fewer people have it.
FEW = 10
# A column's rare numbers are gathered into at most this many round ones.
RANGES = 32
# Each member lends cells to twice this many made-up rows.
ROWS_A_MEMBER = 4
FOLDS = 5


def in_order(rows: Any, labels: Any, people: Any) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Sort the rows by their content, so that their order in a file changes nothing."""
    rows, labels = trimmed(pd.DataFrame(rows).reset_index(drop=True)), np.asarray(labels)
    order = np.lexsort((np.unique(labels, return_inverse=True)[1], row_keys(rows)))
    people = np.arange(len(rows)) if people is None else np.asarray(people)[order]
    return rows.iloc[order].reset_index(drop=True), labels[order], pd.factorize(people)[0]


def row_keys(rows: pd.DataFrame) -> np.ndarray:
    """A number for each row, equal where the rows are."""
    plain = rows.apply(lambda one: one.astype(float if one.dtype.kind in "biuf" else str))
    return pd.util.hash_pandas_object(plain, index=False).to_numpy()


def trimmed(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the categories that no row has, since a model's file lists them all."""
    rows = rows.copy()
    for name in rows.select_dtypes("category"):
        # In pandas' own order, so that a column with nothing pooled keeps its codes.
        used = rows[name].dropna().astype(object).astype("category").cat.categories
        rows[name] = rows[name].cat.set_categories(used)
    return rows


def as_given(rows: pd.DataFrame) -> Any:
    """The rows as an array, if their columns have no names."""
    return rows.to_numpy() if list(rows.columns) == list(range(rows.shape[1])) else rows


def coarsened(rows: pd.DataFrame, people: np.ndarray, pool: Any, few: int = FEW) -> pd.DataFrame:
    """Move each rare number to a round one nearby, and call each rare category `pool`."""
    rows = rows.copy()
    for name, cells in rows.items():
        holders = pd.Series(people).groupby(cells.to_numpy()).transform("nunique")
        rare = (holders < few).to_numpy()
        if cells.dtype.kind in "iuf":
            rows[name] = snapped(cells, grid_of(cells, rare, people, few))
        elif cells.dtype.kind == "M":
            rows[name] = cells.mask(rare, cells.dt.to_period("Y").dt.start_time)
        elif cells.dtype.kind != "b" and rare.any():
            pooled = cells.astype(object).mask(rare, pool)
            rows[name] = pooled.astype("category") if cells.dtype == "category" else pooled
    return trimmed(rows)


def grid_of(cells: pd.Series, rare: np.ndarray, people: np.ndarray, few: int) -> np.ndarray:
    """The column's common numbers, and a round one for each range of its rare ones."""
    values = cells.to_numpy(float, na_value=np.nan)
    grid = set(values[~rare & np.isfinite(values)])
    each = pd.DataFrame({"value": values, "person": people})[rare & np.isfinite(values)]
    ranges = min(RANGES, each["person"].nunique() // few)
    for block in np.array_split(np.sort(each["value"].to_numpy()), ranges) if ranges else ():
        places = -int(np.floor(np.log10(np.ptp(block) or 1)))
        grid.add(round(block.mean(), places if cells.dtype.kind == "f" else min(places, 0)))
    return np.array(sorted(grid or {0.0}))


def snapped(cells: pd.Series, grid: np.ndarray) -> pd.Series:
    """Each number as the nearest in the grid."""
    values = cells.to_numpy(float, na_value=np.nan)
    nearest = grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, values)]
    return pd.Series(nearest, cells.index).mask(np.isnan(values)).astype(cells.dtype)


def mixed(
    rows: pd.DataFrame, first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Made-up rows, which take each cell from one of two rows, by the toss of a coin."""
    taken = {name: np.where(rng.random(len(first)) < 0.5, first, second) for name in rows}
    return pd.DataFrame({name: rows[name].array[at] for name, at in taken.items()})


def made_up(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Rows that are spread like these, to which each of these gives as much as any other."""
    first = np.tile(np.arange(len(rows)), ROWS_A_MEMBER)
    return mixed(rows, first, rng.permutation(first), rng)


def folds_of(rows: pd.DataFrame, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row. One person's rows stay together, and so do rows that are equal."""
    count, alike = len(rows), pd.factorize(row_keys(rows))[0]
    links = coo_array((np.ones(count), (people, count + alike)), shape=(2 * count, 2 * count))
    bunch = pd.factorize(connected_components(links, directed=False)[1][people])[0]
    return rng.permutation(bunch.max() + 1)[bunch] % FOLDS


def taught(
    rows: pd.DataFrame, said: np.ndarray, labels: np.ndarray, soft: bool, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """The rows, labels and weights that pass on what a teacher `said` of these rows.

    With `soft`, a row stands once for each class, weighted by its probability. Without, it draws
    one class.
    """
    if said.ndim == 1:
        return rows, said, None
    classes, said = np.unique(labels), said / said.sum(axis=1, keepdims=True)
    if soft:
        copies = pd.concat([rows] * len(classes), ignore_index=True)
        return copies, classes.repeat(len(rows)), said.T.ravel()
    places = (said.cumsum(axis=1)[:, :-1] < rng.random((len(said), 1))).sum(axis=1)
    for lacking in np.setdiff1d(np.arange(len(classes)), places):
        places[said[:, lacking].argmax()] = lacking
    return rows, classes[places], None
