"""Which real rows are copied, by synthetic rows or by each other, and how telling that is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.data.encoded import Encoded
from mia_engine.data.withheld import people_holding
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.release import Release

# A near copy is at most this share as far from its record as from any other person's.
NEAR = 0.5
# So many more neighbours are searched, at most, to get past one person's other rows.
_MOST_OWN_ROWS = 10
_MOST_LEVELS, _ROWS_A_LEVEL = 20, 20


@dataclass(frozen=True, eq=False)
class Matches:
    """How many `times` each distinct real row is copied, and how closely at best.

    The `ratio` is the copy's distance from it, over that from the next real row. The `surprise` is
    the logarithm of how much less likely a row is to come so close, cell by cell,
    than to come as close as the next real row does.
    """

    times: np.ndarray
    ratio: np.ndarray
    surprise: np.ndarray


@dataclass(frozen=True, eq=False)
class Matching:
    """The real records' `distinct` rows, with one `owner` for each and the count of its `holders`.

    `row` has each record's place among them, and `same` each synthetic row's, or -1.
    """

    synthetic: Encoded
    distinct: Encoded
    row: np.ndarray
    same: np.ndarray
    owner: np.ndarray
    holders: np.ndarray

    @classmethod
    def of(cls, release: Release) -> Self:
        real, records = release.real, len(release.real)
        codes = np.zeros(records + len(release.synthetic), dtype=np.int64)
        for own, made in zip(real.values.T, release.synthetic.values.T, strict=True):
            cells = pd.factorize(np.concatenate([own, made]) + 0.0, use_na_sentinel=False)[0]
            codes = pd.factorize(codes * len(codes) + cells)[0]
        first = np.unique(codes[:records], return_index=True)[1]
        # A search may favour early rows, and the members often come first.
        first = first[np.lexsort(real.values[first].T)]
        places = np.full(len(codes), -1)
        places[codes[first]] = np.arange(len(first))
        row, same = places[codes[:records]], places[codes[records:]]
        owner = first if release.person is None else release.person[first]
        holders = people_holding(row, len(first), release.person)
        return cls(release.synthetic, real.take(first), row, same, owner, holders)

    @cached_property
    def by_synthetic(self) -> tuple[Matches, Matches]:
        """The exact copies in the synthetic table, and those that are exact or near."""
        times = np.bincount(self.same[self.same >= 0], minlength=len(self.distinct))
        exact, rest = self._exact(times), self.synthetic.take(self.same < 0)
        if not len(rest):
            return exact, exact
        found = self._space.nearest(rest, self.distinct, self._neighbours)
        return exact, self._with_near(exact, rest, *found, are_real=False)

    @cached_property
    def by_each_other(self) -> tuple[Matches, Matches]:
        """The same, with other people's real rows in the place of the synthetic ones."""
        exact = self._exact(self.holders - 1)
        return exact, self._with_near(exact, self.distinct, *self._among_real, are_real=True)

    @cached_property
    def isolation(self) -> np.ndarray:
        """The surprise that an exact copy of each distinct row would be.

        It goes by the two nearest rows of other people, and by the likelier of those.
        """
        points, places = self._points, self._among_real[1]
        others_first = np.argsort(self.owner[places] == self.owner[:, None], axis=1, kind="stable")
        places = np.take_along_axis(places, others_first, axis=1)
        best = np.max([self._rarity(points, points[one]) for one in places.T[:2]], axis=0)
        return np.asarray(self._rarity(points, points) - best)

    def ratios_to(self, member: np.ndarray) -> np.ndarray:
        """Each synthetic row's distance from the nearest real row, over the next person's.

        It is infinite unless one of the records in `member` has that nearest row.
        """
        distances, places = self._space.nearest(self.synthetic, self.distinct, self._neighbours)
        others = self.owner[places] != self.owner[places[:, :1]]
        second = np.where(others.any(axis=1), others.argmax(axis=1), places.shape[1] - 1)
        following, exact = distances[np.arange(len(places)), second], self.same >= 0
        ratios = np.where(following > 0, distances[:, 0] / np.maximum(following, 1e-300), np.inf)
        held = np.bincount(self.row[member], minlength=len(self.distinct)) > 0
        ratios[exact], places[exact, 0] = 0, self.same[exact]
        return np.where(held[places[:, 0]], ratios, np.inf)

    def _exact(self, times: np.ndarray) -> Matches:
        return Matches(times, np.where(times, 0, np.inf), np.where(times, self.isolation, -np.inf))

    def _with_near(
        self,
        exact: Matches,
        asked: Encoded,
        distances: np.ndarray,
        places: np.ndarray,
        *,
        are_real: bool,
    ) -> Matches:
        owners, every = self.owner[places], np.arange(len(asked))
        allowed = owners != self.owner[:, None] if are_real else np.ones(places.shape, dtype=bool)
        first = allowed.argmax(axis=1)
        others = allowed & (owners != owners[every, first][:, None])
        # If nobody else was found, they lie at least as far as the last row that was.
        second = np.where(others.any(axis=1), others.argmax(axis=1), places.shape[1] - 1)
        nearest, following = distances[every, first], distances[every, second]
        near = allowed.any(axis=1) & (nearest <= NEAR * following) & (following > 0)
        points = self._space.placed(asked.take(near))
        copied, next_row = places[every, first][near], places[every, second][near]
        surprises = self._rarity(points, self._points[copied], counted=are_real)
        surprises -= self._rarity(points, self._points[next_row], counted=are_real)
        ratio, surprise = exact.ratio.copy(), exact.surprise.copy()
        np.minimum.at(ratio, copied, nearest[near] / following[near])
        np.maximum.at(surprise, copied, surprises)
        return Matches(exact.times + np.bincount(copied, minlength=len(ratio)), ratio, surprise)

    def _rarity(self, points: np.ndarray, others: np.ndarray, counted: bool = True) -> np.ndarray:
        """−log of the share of rows that are as close to each point as its other is, in every cell,
        if columns were independent. A point weighs half a row, even if `counted` among the real.
        """
        total = np.zeros(len(points))
        for own, other, cells in zip(points.T, others.T, self._sorted, strict=True):
            gap = np.abs(own - other) + 1e-12
            within = np.searchsorted(cells, own + gap, "right") - np.searchsorted(cells, own - gap)
            total -= np.log(np.where(gap < 1, (within - counted + 0.5) / len(cells), 1.0))
        return total

    @cached_property
    def _space(self) -> Space:
        """With every value as a level, real rows would be evenly spaced, and never near."""
        space = Space.of(self.distinct)
        marks = np.linspace(0, 1, min(_MOST_LEVELS, 2 + len(self.distinct) // _ROWS_A_LEVEL))
        levels = (_thinned(one, marks) for one in space.levels)
        return replace(space, levels=tuple(levels))

    @cached_property
    def _points(self) -> np.ndarray:
        return self._space.placed(self.distinct)

    @cached_property
    def _sorted(self) -> np.ndarray:
        return np.sort(np.ascontiguousarray(self._points.T), axis=1)

    @cached_property
    def _neighbours(self) -> int:
        return 2 + min(_MOST_OWN_ROWS, 2 * (int(np.bincount(self.owner).max()) - 1))

    @cached_property
    def _among_real(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.distinct
        return self._space.nearest(rows, rows, self._neighbours, leave_out_self=True)


def _thinned(levels: np.ndarray, marks: np.ndarray) -> np.ndarray:
    return np.quantile(levels, marks) if len(levels) > len(marks) else levels
