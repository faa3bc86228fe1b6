"""How far apart the rows of a mixed table are, and which rows are nearest to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.core.seeds import stream
from mia_engine.data.encoded import Encoded

# Up to so many pairs of rows, every pair is measured.
MOST_EXACT_PAIRS = 20_000_000
# Beyond that, the row found is at most 1 + _SLACK times as far as the nearest, in the search tree.
_SLACK = 3.0
_SPARE = 2
_AXES = 8
_BLOCK_PAIRS = 100_000
# Where an empty number lies: at least 1 from every other.
_EMPTY = -3.0


@dataclass(frozen=True, eq=False)
class Space:
    """A distance between rows: the mean, over `columns`, of a difference from 0 to 1.

    Categories differ by 0 or 1, and so does an empty cell from any other. Numbers differ by the
    share of the real records' distinct values (`levels`) that lies between them, so neither a long
    tail nor a heap of zeros swamps the rest.
    """

    columns: tuple[int, ...]
    categorical: np.ndarray
    levels: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, real: Encoded) -> Self:
        levels = tuple(np.unique(column[np.isfinite(column)]) for column in real.values.T)
        return cls(tuple(range(len(levels))), real.categorical, levels)

    def only(self, columns: Sequence[int] | np.ndarray) -> Self:
        """The same distance over some columns' places. It still takes whole rows."""
        return type(self)(tuple(map(int, columns)), self.categorical, self.levels)

    def between(self, first: Encoded, second: Encoded) -> np.ndarray:
        """The distance from each row of `first` to the row of `second` in the same place."""
        return np.minimum(np.abs(self.placed(first) - self.placed(second)), 1).mean(axis=1)

    def nearest(
        self, queries: Encoded, among: Encoded, k: int = 1, *, leave_out_self: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and places of each query's `k` nearest rows, the nearest first.

        With `leave_out_self`, the two tables are one. Where there are too few rows, the last one
        found is repeated. Large tables are searched approximately, but a row that differs in at
        most one cell, or is four times as near as any other, is always considered.
        """
        asked, rows = self.placed(queries), self.placed(among)
        wanted = min(k + leave_out_self, len(rows))
        if len(asked) * len(rows) <= MOST_EXACT_PAIRS:
            places = _by_every_pair(asked, rows, wanted)
        else:
            kinds = self.categorical[list(self.columns)]
            places = np.hstack([_by_tree(asked, rows, kinds, wanted), _one_cell_off(asked, rows)])
        places = np.sort(places, axis=1)
        distances = np.column_stack([_distances(asked, rows, one) for one in places.T])
        distances[:, 1:][places[:, 1:] == places[:, :-1]] = np.inf
        if leave_out_self:
            distances[places == np.arange(len(asked))[:, None]] = np.inf
        kept = np.minimum(np.arange(k), max(0, wanted - leave_out_self - 1))
        order = np.argsort(distances, axis=1, kind="stable")[:, kept]
        found = np.minimum(np.take_along_axis(distances, order, axis=1), 1.0)
        return found, np.take_along_axis(places, order, axis=1)

    def placed(self, table: Encoded) -> np.ndarray:
        """The rows as points, whose coordinates differ as the cells do, but for the cap at 1."""
        points = table.values[:, list(self.columns)].astype(float)
        for at, column in enumerate(self.columns):
            if not self.categorical[column]:
                points[:, at] = _positions(points[:, at], self.levels[column])
        return np.nan_to_num(points, nan=_EMPTY)


def _positions(numbers: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """0 for the lowest real value and 1 for the highest, and up to 1 more beyond either."""
    if len(levels) < 2:
        return np.sign(numbers - levels.sum())
    span = levels[-1] - levels[0]
    knots = np.concatenate([[levels[0] - span], levels, [levels[-1] + span]])
    return np.interp(numbers, knots, np.concatenate([[-1], np.linspace(0, 1, len(levels)), [2]]))


def _distances(asked: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    distances, found = np.full(len(asked), np.inf), places >= 0
    distances[found] = np.minimum(np.abs(asked[found] - rows[places[found]]), 1).mean(axis=1)
    return distances


def _by_every_pair(asked: np.ndarray, rows: np.ndarray, k: int) -> np.ndarray:
    columns = np.ascontiguousarray(rows.T, dtype=np.float32)
    places = np.empty((len(asked), k), dtype=np.intp)
    step = max(1, _BLOCK_PAIRS // len(rows))
    ones = np.ones((step, len(rows)), dtype=np.float32)
    for start in range(0, len(asked), step):
        block = asked[start : start + step].astype(np.float32)
        total = np.zeros((len(block), len(rows)), dtype=np.float32)
        gap = np.empty_like(total)
        for own, theirs in zip(block.T, columns, strict=True):
            np.abs(np.subtract(own[:, None], theirs, out=gap), out=gap)
            total += np.minimum(gap, ones[: len(block)], out=gap)
        for turn in range(k):
            places[start : start + step, turn] = nearest = total.argmin(axis=1)
            total[np.arange(len(block)), nearest] = np.inf
    return places


def _by_tree(asked: np.ndarray, rows: np.ndarray, categorical: np.ndarray, k: int) -> np.ndarray:
    from scipy.spatial import KDTree

    # A tree cannot split equal rows, so it holds no more of them than can be wanted.
    keys = _cell_hashes(rows).sum(axis=1)
    order = np.argsort(keys, kind="stable")
    kept = order[np.arange(len(rows)) - np.searchsorted(keys[order], keys[order]) < k]
    points = _spread(np.vstack([rows[kept], asked]), categorical)
    tree = KDTree(points[: len(kept)], leafsize=24, balanced_tree=False)
    count = min(k + _SPARE, len(kept))
    # Like queries in turn find their part of the tree still in the processor's cache.
    turns = np.lexsort(asked.T[np.argsort(categorical, kind="stable")])
    found = tree.query(points[len(kept) :][turns], count, eps=_SLACK, p=1)[1]
    return kept[found.reshape(len(asked), count)][np.argsort(turns)]


def _spread(points: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """Points whose city-block distance is about ours: each category takes one end of an axis."""
    parts = [np.maximum(points[:, ~categorical], -1.0)]
    for column in points[:, categorical].T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        rank = np.argsort(np.argsort(-counts, kind="stable"))[codes]
        lap, end = np.divmod(rank, 2 * _AXES)
        part = np.zeros((len(points), end.max() // 2 + 1))
        # Rarer categories share the ends, a little apart.
        part[np.arange(len(points)), end // 2] = (end % 2 - 0.5) * (1 - lap / (2 * lap.max() + 1))
        parts.append(part)
    return np.hstack(parts)


def _one_cell_off(asked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each query and column, a row that agrees in all other columns, or -1."""
    own, theirs = _cell_hashes(asked), _cell_hashes(rows)
    own, theirs = own.sum(axis=1)[:, None] - own, theirs.sum(axis=1)[:, None] - theirs
    places = np.empty(asked.shape, dtype=np.intp)
    for column, (wanted, keys) in enumerate(zip(own.T, theirs.T, strict=True)):
        distinct, first = np.unique(keys, return_index=True)
        at = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
        places[:, column] = np.where(distinct[at] == wanted, first[at], -1)
    return places


def _cell_hashes(points: np.ndarray) -> np.ndarray:
    """A number for each cell, such that sums over different cells all but never agree."""
    salts = stream(0, "cell hashes").integers(2**63, size=(3, points.shape[1]), dtype=np.uint64)
    mixed = np.ascontiguousarray(points + 0.0).view(np.uint64)
    for salt in salts:
        mixed = (mixed ^ (mixed >> np.uint64(31)) ^ salt) * (salt | np.uint64(1))
    return mixed
