"""The two training rows that each of a tree's split points lies halfway between."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.matching import column_of, pairs

# Later trees repeat the rows that these name.
_MOST_TREES = 100
# The two rows around a split point are looked for among this many of the nearest.
_NEAREST = 12


@dataclass(frozen=True)
class Forks:
    """One tree's splits. `passed` pairs each row of a matrix with each split on its way down.

    The `points` have the precision that the file gives them.
    """

    columns: np.ndarray
    points: np.ndarray
    passed: Callable[[Any], tuple[np.ndarray, np.ndarray]]


def halfway_points(trees: Iterable[Forks], convert: Callable[[Any], Any]) -> tuple[Held, ...]:
    """Each split point is listed twice, for the row below it and for the one above."""
    trees = list(islice(trees, _MOST_TREES))
    if not len(points := np.concatenate([[], *(one.points for one in trees)])):
        return ()
    what = "split points, each halfway between two rows' values"
    return (Held(what, np.repeat(points, 2), partial(_around, trees, convert)),)


def _around(trees: Sequence[Forks], convert: Callable[[Any], Any], candidates: Candidates) -> Any:
    """Marks the candidates whose value is one of the two, and is no other candidate's."""
    numbers = convert(candidates.rows)
    lone = _lone_cells(numbers, np.unique(np.concatenate([one.columns for one in trees])))
    records, places, start = [], [], 0
    for one in trees:
        record, split = one.passed(numbers)
        wanted = (np.diff(lone.indptr) > 0)[one.columns[split]]
        record, split = record[wanted], split[wanted]
        if len(record):
            columns, points = one.columns[split], one.points[split]
            gaps = np.ravel(np.asarray(numbers[record, columns], float)) - points
            found = _halfway(split, gaps, 2 * np.spacing(np.abs(points)))
            found = found[lone[record[found], columns[found]]] if len(found) else found
            records.append(record[found])
            places.append(start + 2 * split[found] + (gaps[found] > 0))
        start += 2 * len(one.points)
    return pairs(records, places, (numbers.shape[0], start))


def _lone_cells(numbers: Any, columns: np.ndarray) -> sparse.csc_array:
    """Marks the cells of these columns whose value is in no other row."""
    by_column, records = numbers.tocsc() if sparse.issparse(numbers) else numbers, []
    for at in columns:
        _, first, counts = np.unique(
            column_of(by_column, at), return_index=True, return_counts=True
        )
        records.append(first[counts == 1])
    places = [np.full(len(one), at) for one, at in zip(records, columns, strict=True)]
    return sparse.csc_array(pairs(records, places, numbers.shape), dtype=bool)


def _halfway(split: np.ndarray, gaps: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The entries that are equally far below and above their split, if just one pair is."""
    order = np.lexsort((gaps > 0, np.abs(gaps), split))
    split, gaps, slack = split[order], gaps[order], slack[order]
    near = np.arange(len(split)) - np.searchsorted(split, split) < _NEAREST
    opposite = (gaps[1:] * gaps[:-1] < 0) & (np.abs(gaps[1:] + gaps[:-1]) <= slack[1:])
    first = np.flatnonzero((split[1:] == split[:-1]) & opposite & near[1:])
    first = first[np.bincount(split[first])[split[first]] == 1]
    return order[np.concatenate([first, first + 1])]
