"""How far apart the rows of a mixed table are, and which rows are nearest to each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from mia_engine.core.seeds import stream
from mia_engine.data.encoded import Encoded

# Up to so many rows, each is measured. More are dealt into the leaves of several trees.
MOST_EXACT_ROWS = 2500
_LEAF = 250
# Each tree splits on two of four groups of columns, so any two columns are both spared by one.
_GROUPS = 4
_BLOCK_PAIRS = 100_000
_NONE = np.iinfo(np.uint64).max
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
        return _apart(self.placed(first), self.placed(second))

    def nearest(
        self, queries: Encoded, among: Encoded, k: int = 1, *, leave_out_self: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and places of each query's `k` nearest rows, the nearest first.

        With `leave_out_self`, the two tables are one. Where there are too few rows, the last one
        found is repeated. Among many rows the search is approximate, but it never overlooks an
        exact copy, and all but never one that differs in two cells, or slightly in every number.
        """
        asked, rows = self.placed(queries), self.placed(among)
        wanted = min(k + leave_out_self, len(rows))
        if len(rows) <= MOST_EXACT_ROWS or len(asked) <= _LEAF:
            places = _by_every_pair(asked, rows, wanted)[1]
        else:
            places = _by_forest(asked, rows, self.categorical[list(self.columns)], wanted)
        distances = np.column_stack([_apart(asked, rows[one]) for one in places.T])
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


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(np.minimum(np.abs(first - second), 1).mean(axis=1))


def _by_every_pair(asked: np.ndarray, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The summed differences to each query's `k` nearest rows, and their places."""
    columns = np.ascontiguousarray(rows.T, dtype=np.float32)
    sums, places = np.empty((len(asked), k), np.float32), np.empty((len(asked), k), np.intp)
    step = max(1, min(len(asked), _BLOCK_PAIRS // len(rows)))
    ones = np.ones((step, len(rows)), dtype=np.float32)
    for start in range(0, len(asked), step):
        block = asked[start : start + step].astype(np.float32)
        total = np.zeros((len(block), len(rows)), dtype=np.float32)
        gap, each = np.empty_like(total), np.arange(len(block))
        for own, theirs in zip(block.T, columns, strict=True):
            np.abs(np.subtract(own[:, None], theirs, out=gap), out=gap)
            total += np.minimum(gap, ones[: len(block)], out=gap)
        for turn in range(k):
            places[start : start + step, turn] = nearest = total.argmin(axis=1)
            sums[start : start + step, turn] = total[each, nearest]
            total[each, nearest] = np.inf
    return sums, places


def _by_forest(asked: np.ndarray, rows: np.ndarray, categorical: np.ndarray, k: int) -> np.ndarray:
    """The places of the `k` nearest among the rows that share a leaf with each query."""
    # A sum's bits and then a place: sorting these ranks the rows, and brings repeats together.
    best = np.full((len(asked), 2 * k), _NONE, dtype=np.uint64)
    # Numbers, which are altered most often, are spread evenly over the groups.
    group = np.argsort(np.argsort(categorical, kind="stable")) % _GROUPS
    both = np.vstack([rows, asked]).astype(np.float32)
    for pair in combinations(range(_GROUPS), 2):
        rng = stream(0, "neighbours", *pair)
        keys = np.ascontiguousarray(both.T)
        for column in np.flatnonzero(categorical):
            codes = np.unique(keys[column], return_inverse=True)[1]
            keys[column] = rng.permutation(codes.max() + 1)[codes]
        for held, own in _leaves(keys, len(rows), np.isin(group, pair), max(_LEAF, 4 * k), rng):
            sums, at = _by_every_pair(both[own], both[held], min(k, len(held)))
            found = sums.view(np.uint32).astype(np.uint64) << 32 | held[at].astype(np.uint64)
            best[own - len(rows), k : k + at.shape[1]] = found
        best.sort(axis=1)
        best[:, 1:][best[:, 1:] == best[:, :-1]] = _NONE
        best.sort(axis=1)
    best = np.where(best[:, :k] == _NONE, best[:, :1], best[:, :k])
    return (best & 0xFFFFFFFF).astype(np.intp)


def _leaves(
    keys: np.ndarray, rows: int, preferred: np.ndarray, most: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows and the queries in each leaf of a random tree. `keys` has the rows first."""
    waiting = [(np.arange(rows), np.arange(rows, keys.shape[1]))]
    while waiting:
        held, own = waiting.pop()
        split = _split(keys, held, preferred, rng) if len(held) > most else None
        if split is not None:
            column, edge = split
            low, own_low = keys[column, held] <= edge, keys[column, own] <= edge
            waiting += [(held[low], own[own_low]), (held[~low], own[~own_low])]
        elif len(own):
            yield held[:most], own


def _split(
    keys: np.ndarray, held: np.ndarray, preferred: np.ndarray, rng: np.random.Generator
) -> tuple[int, float] | None:
    """A column in which these rows differ much, and an edge near its middle. None if all agree."""
    sample = keys[:, held[rng.integers(len(held), size=64)]]
    spread = np.minimum(np.abs(np.diff(sample, axis=1)), 1).mean(axis=1)
    if not spread.any():
        spread = np.ptp(keys[:, held], axis=1)
    if not spread.any():
        return None
    weight = spread * preferred if spread[preferred].any() else spread
    column = int((weight * rng.uniform(0.5, 1, len(weight))).argmax())
    values = keys[column, held]
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    below, above = values[values < middle], values[values > middle]
    low, high = (below.max(), middle) if len(below) > len(above) else (middle, above.min())
    edge = (low + high) / 2
    return column, edge if edge < high else low
