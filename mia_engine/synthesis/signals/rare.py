"""Values, and small sets of values, that few real records hold and that turn up in a table.

For each set of columns, the release itself tells what share of its rows copy a member's values
there: such rows are never new, whereas a fresh person often is. That share and a value's rarity
give the log-odds that its count in a table adds to its holder's being a member.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.core.seeds import stream
from mia_engine.data.encoded import Encoded

_BINS = 20
_MOST_PAIRS = 250
# Sets of one to four values. The larger ones overlap, and so repeat each other's evidence.
_WEIGHTS = (1.0, 0.1, 0.05, 0.05)
# So many sets of each size are extended by a column, and so many of the results are kept.
_BEAM, _KEPT = 12, 40
_COPIED_BOUNDS = (0.03, 0.95)
# The weight of a set that picks out the same records as one of its values does alone.
_REDUNDANT = 0.15
# How nearly a count is Poisson, for each record that holds the values.
_SHAPE = 2.0
# The share of a generator's own draws that are taken to treat the columns as unrelated.
_UNRELATED = 0.3


@dataclass(frozen=True, eq=False)
class View:
    """One `column` as it is, or cut into bins at some `edges`."""

    column: int
    edges: np.ndarray | None = None

    def keys(self, table: Encoded) -> np.ndarray:
        """A number for each cell, such that sums over different cells all but never agree."""
        cells = table.values[:, self.column].astype(float)
        if self.edges is not None:
            cells = np.where(np.isnan(cells), np.nan, np.searchsorted(self.edges, cells, "right"))
        mixed = np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)
        for salt in stream(0, "cell keys", self.column).integers(2**63, size=3, dtype=np.uint64):
            mixed = (mixed ^ (mixed >> np.uint64(31)) ^ salt) * (salt | np.uint64(1))
        return mixed


@dataclass(frozen=True, eq=False)
class Tally:
    """The distinct `keys` that the real records have in some `views`, and each record's `group`.

    `held` counts each group's records. About the share `copied` of the release's rows took their
    values in these views from a member, give or take `error`.
    """

    views: tuple[int, ...]
    keys: pd.Index
    group: np.ndarray
    held: np.ndarray
    copied: float
    error: float

    @classmethod
    def of(cls, views: tuple[int, ...], real: np.ndarray, made: np.ndarray) -> Self:
        group, distinct = pd.factorize(real[list(views)].sum(axis=0))
        keys, held = pd.Index(distinct), np.bincount(group)
        new = (keys.get_indexer(made[list(views)].sum(axis=0)) < 0).sum()
        alone, rows = (held == 1).sum(), made.shape[1]
        expected = alone * rows / len(group)
        ratio = (new + 1) / (expected + 1)
        error = ratio * np.sqrt(
            (1 - new / rows) / (new + 1) + (1 - alone / len(group)) / (alone + 1)
        )
        return cls(views, keys, group.astype(np.int32), held, 1 - ratio, error)

    @property
    def alone(self) -> int:
        return int((self.held == 1).sum())

    @property
    def promise(self) -> float:
        """How much the release gives away here, as far as that is beyond chance."""
        return float((self.copied - self.error) * np.sqrt(self.alone))

    def counts(self, keys: np.ndarray) -> np.ndarray:
        """How many rows of a table are in each group, given its keys in every view."""
        found = self.keys.get_indexer(keys[list(self.views)].sum(axis=0))
        return np.bincount(found + 1, minlength=len(self.held) + 1)[1:]


@dataclass(frozen=True, eq=False)
class Odds:
    """Each group's log-odds, as a line in its count up to the `most` that is counted."""

    tally: Tally
    start: np.ndarray
    slope: np.ndarray
    most: np.ndarray

    def given(self, keys: np.ndarray) -> np.ndarray:
        counts = np.minimum(self.tally.counts(keys), self.most)
        return np.asarray((self.start + self.slope * counts)[self.tally.group])


@dataclass(frozen=True, eq=False)
class RareValues:
    """The sets of values to look for. `rarity` is −log of each view's share, for each record."""

    views: tuple[View, ...]
    odds: tuple[Odds, ...]
    rarity: np.ndarray

    @classmethod
    def of(cls, real: Encoded, synthetic: Encoded, members: int) -> Self:
        views = tuple(_views(real))
        ours, theirs = (np.array([view.keys(one) for view in views]) for one in (real, synthetic))
        tallies = _tallies(views, ours, theirs)
        held = np.array([one.held[one.group] for one in tallies[: len(views)]])
        rarity = np.log(len(real) / held)
        odds = (_odds(one, rarity, len(synthetic), members) for one in tallies)
        return cls(views, tuple(odds), rarity)

    def by_size(self, table: Encoded) -> np.ndarray:
        """A row for each record: its log-odds from single values, from pairs, and so on."""
        sums = np.zeros((len(_WEIGHTS), self.rarity.shape[1]))
        for views, odds in self._each(table):
            sums[len(views) - 1] += odds
        return sums.T

    def by_column(self, table: Encoded) -> np.ndarray:
        """The same total, with each set's part shared among its columns by their values' rarity."""
        sums = np.zeros(table.values.shape[1:] + self.rarity.shape[1:])
        for views, odds in self._each(table):
            weights = self.rarity[list(views)] ** 2 + 1e-9
            for view, share in zip(views, weights / weights.sum(axis=0), strict=True):
                sums[self.views[view].column] += share * odds
        return sums.T

    def _each(self, table: Encoded) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
        keys = np.array([view.keys(table) for view in self.views])
        return ((one.tally.views, one.given(keys)) for one in self.odds)


def _views(real: Encoded) -> Iterator[View]:
    for at, column in enumerate(real.values.T):
        yield View(at)
        levels = np.unique(column[np.isfinite(column)])
        if not real.categorical[at] and len(levels) > 2 * _BINS:
            yield View(at, np.linspace(levels[0], levels[-1], _BINS + 1)[1:-1])


def _tallies(views: tuple[View, ...], real: np.ndarray, made: np.ndarray) -> list[Tally]:
    """Each view alone, then pairs, then the larger sets that the release seems to copy."""

    def are_apart(some: tuple[int, ...]) -> bool:
        return len({views[one].column for one in some}) == len(some)

    found = [Tally.of((one,), real, made) for one in range(len(views))]
    pairs = sorted(
        filter(are_apart, combinations(range(len(views)), 2)),
        key=lambda pair: -len(found[pair[0]].held) * len(found[pair[1]].held),
    )
    last = [Tally.of(pair, real, made) for pair in pairs[:_MOST_PAIRS]]
    found += last
    for _ in range(2, len(_WEIGHTS)):
        # Where most records are alone already, another column adds nothing.
        unsettled = [one for one in last if one.alone < real.shape[1] / 2]
        stems = sorted(unsettled, key=lambda one: -one.promise)[:_BEAM]
        fresh = [at for at in range(len(views)) if found[at].alone < real.shape[1] / 2]
        grown = {tuple(sorted((*one.views, at))) for one in stems for at in fresh}
        tried = (Tally.of(one, real, made) for one in sorted(filter(are_apart, grown)))
        last = nlargest(_KEPT, (one for one in tried if one.promise > 0), lambda one: one.promise)
        found += last
    return found


def _odds(tally: Tally, rarity: np.ndarray, size: int, members: int) -> Odds:
    """A count is negative binomial, and a member adds to its mean."""
    records, held, views = len(tally.group), tally.held, list(tally.views)
    share, each = min(members / records, 0.9), size / members
    copied = float(np.clip(tally.copied - tally.error, *_COPIED_BOUNDS))
    one = np.empty(len(held), dtype=int)
    one[tally.group] = np.arange(records)
    # How many records a fresh sample would have in the group; for one alone, by Good and Turing.
    usual = np.maximum(held - 1, min(1, (2 * (held == 2).sum() + 1) / (tally.alone + 1)))
    weight = np.full(len(held), _WEIGHTS[len(views) - 1])
    if len(views) > 1:
        apart = rarity[np.array(views)[:, None], one]
        unrelated = records * np.exp(-apart.sum(axis=0))
        usual = (1 - _UNRELATED) * usual + _UNRELATED * unrelated
        rarest = records * np.exp(-apart.max(axis=0))
        weight[rarest < held + 0.5] *= _REDUNDANT
    out = each * share * (copied * (held - 1) + (1 - copied) * usual)
    inside = out + each * copied
    shape = _SHAPE * held
    damping = np.log((inside + shape) / (out + shape))
    slope, start = np.log(inside / out) - damping, -shape * damping
    most = np.ceil(inside + np.sqrt(inside) * np.minimum(held - 1, 2))
    return Odds(
        tally, *(part.astype(np.float32) for part in (weight * start, weight * slope, most))
    )
