"""Finding the records that are among the whole rows that a file holds."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates

# Rows are compared along this many random directions, within this share of each column's spread.
_DIRECTIONS, _ROW_TOLERANCE = 6, 1e-4


def row_places(rows: Any, stored: Any) -> np.ndarray:
    """Each row's place among the stored ones, or -1. Single precision's rounding is allowed for."""
    rows, stored = _as_numbers(rows), _as_numbers(stored)
    directions = _directions(stored)
    return _nearest(rows @ directions, stored @ directions)


def rows_held(
    what: str, stored: Any, labels: np.ndarray | None = None, *, complete: bool = False
) -> Held:
    """Whole training rows, with their `labels` as the candidates have them, if those are kept."""
    numbers = _as_numbers(stored)
    directions = _directions(numbers)
    points = numbers @ directions
    kept = None if labels is None else np.ravel(labels).astype(float)
    if kept is not None and len(kept) != len(points):
        kept = None
    keys = points[:, 0] if kept is None else points[:, 0] + np.pi * kept
    _, first, counts = np.unique(keys.round(12), return_index=True, return_counts=True)
    outcomes = None if kept is None else kept[first, None]
    match = partial(_match_rows, directions, points[first], outcomes)
    values = stored.iloc[first] if isinstance(stored, pd.DataFrame) else _by_row(stored)[first]
    counted = counts if complete else None
    return Held(what, values, match, complete, outcomes, counts=counted, rows=True)


def _by_row(rows: Any) -> Any:
    return sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)


def _as_numbers(rows: Any) -> Any:
    """The rows as a matrix. Text becomes a hash of it, and an empty cell an odd number."""
    if sparse.issparse(rows):
        matrix = sparse.csr_array(rows, dtype=float, copy=True)
        np.nan_to_num(matrix.data, copy=False, nan=-np.e, posinf=np.e, neginf=-np.pi)
        return matrix
    if not isinstance(rows, pd.DataFrame):
        rows = np.asarray(rows)
        rows = pd.DataFrame(rows.reshape(len(rows), -1)).infer_objects()
    table = rows.copy(deep=False)
    for at in np.flatnonzero([kind.kind not in "biuf" for kind in table.dtypes]):
        table.isetitem(at, _numbered(table.iloc[:, at]))
    numbers = table.to_numpy(dtype=float, na_value=np.nan, copy=True)
    return np.nan_to_num(numbers, copy=False, nan=-np.e, posinf=np.e, neginf=-np.pi)


def _numbered(column: pd.Series) -> np.ndarray:
    """scikit-learn takes categories and texts that spell numbers as those numbers."""
    codes, distinct = pd.factorize(column)
    texts = np.array(list(map(str, distinct)), dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    numbers = np.where(np.isnan(numbers), pd.util.hash_array(texts) / 2.0**64, numbers)
    return np.append(numbers, np.nan)[codes]


def _directions(stored: Any) -> np.ndarray:
    """Random directions, along which a column counts the less, the more it may be rounded."""
    mean = np.asarray(stored.mean(axis=0)).ravel()
    squares = np.asarray((stored * stored).mean(axis=0)).ravel()
    scale = np.sqrt((squares - mean**2).clip(0)) + 0.01 * np.abs(mean)
    scale[scale == 0] = 1
    drawn = np.random.default_rng(0).normal(size=(len(scale), _DIRECTIONS))
    return drawn / (scale * np.sqrt(len(scale) * _DIRECTIONS))[:, None]


def _match_rows(
    directions: np.ndarray, points: np.ndarray, labels: np.ndarray | None, candidates: Candidates
) -> np.ndarray:
    own = _as_numbers(candidates.rows) @ directions
    places = _nearest(own, points)
    if labels is None:
        return places
    scale = labels.std() + 0.01 * np.abs(labels).mean() or 1
    both = _nearest(
        np.column_stack([own, candidates.labels / scale]), np.hstack([points, labels / scale])
    )
    # Labels that are not the ones it was taught must not hide the rows.
    return both if len(np.unique(both)) >= len(np.unique(places)) else places


def _nearest(points: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """A stored row was one record, so it goes to the nearest point and that point's twins only."""
    _, first = np.unique(stored.sum(axis=1), return_index=True)
    tree = KDTree(stored[first], balanced_tree=False, compact_nodes=False)
    distances, places = tree.query(points, distance_upper_bound=_ROW_TOLERANCE)
    least = np.full(len(first) + 1, np.inf)
    np.minimum.at(least, places, distances)
    found = np.isfinite(distances) & (distances <= least[places] + 1e-12)
    return np.where(found, np.append(first, -1)[places], -1)
