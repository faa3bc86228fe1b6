"""How close a table comes to each real record, beside how close the other real records come.

Closeness is measured twice. One measure is the plain distance. The other is a match's surprise:
the sum, over the cells, of −log of the share of real records that agree at least as well. So a rare
value that is shared, or nearly shared, counts for more than a common one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.metrics.people import repeated
from mia_engine.synthesis.neighbours import Space

_NEIGHBOURS = 8
# How many of a person's own records the search can pass over.
_MOST_OWN = 40
# Added to a distance before its logarithm is taken.
_FLOOR = 0.004
_SHARPNESS = 0.7


@dataclass(frozen=True, eq=False)
class Near:
    """For each record, the `distances` to its neighbours in a table, and their `surprises`.

    Both have the closest first. Its `claim` is how many of the table's rows it explains better than
    the other records do.
    """

    distances: np.ndarray
    surprises: np.ndarray
    claim: np.ndarray


@dataclass(frozen=True, eq=False)
class Crowd:
    """The real records, with the `distances` and `surprises` of each one's nearest other people."""

    real: Encoded
    space: Space
    distances: np.ndarray
    surprises: np.ndarray

    @classmethod
    def of(cls, real: Encoded, person: np.ndarray | None) -> Self:
        space, person = Space.of(real), repeated(person)
        person = np.arange(len(real)) if person is None else person
        # Sorted, so that ties between neighbours do not fall by the order of the records.
        order = np.lexsort(real.values.T)
        own = min(_MOST_OWN, int(np.bincount(person).max()))
        distances, places = space.nearest(real, real.take(order), _NEIGHBOURS + own)
        places = order[places]
        is_own = person[places] == person[:, None]
        others = np.argsort(is_own, axis=1, kind="stable")
        last = np.maximum(0, (~is_own).sum(axis=1, keepdims=True) - 1)
        kept = np.take_along_axis(others, np.minimum(np.arange(_NEIGHBOURS), last), axis=1)
        kept[is_own.all(axis=1)] = -1
        distances, places = (np.take_along_axis(one, kept, axis=1) for one in (distances, places))
        return cls(real, space, distances, -np.sort(-_surprises(real, real, places), axis=1))

    @property
    def crowding(self) -> np.ndarray:
        """A few figures of how close each record's nearest other people are, the nearest first."""
        nearness = -logged(self.distances)
        columns = [nearness[:, 0], nearness.mean(axis=1), self.surprises[:, :3].mean(axis=1)]
        return np.column_stack(columns).astype(np.float32)

    def near(self, table: Encoded) -> Near:
        distances, places = self.space.nearest(self.real, table, _NEIGHBOURS)
        surprises = _surprises(self.real, table, places)
        best = np.full(len(table), -np.inf)
        np.maximum.at(best, places, surprises)
        pull = np.exp(_SHARPNESS * (surprises - best[places]))
        rivals = np.bincount(places.ravel(), pull.ravel())[places]
        usual = np.exp(_SHARPNESS * np.minimum(self.surprises[:, :1] - best[places], 50))
        claim = (pull / (rivals + usual)).sum(axis=1)
        return Near(distances, -np.sort(-surprises, axis=1), claim)

    def closeness(self, near: Near) -> np.ndarray:
        """How much closer a table comes to each record than the nearest other people do."""
        nearer = logged(self.distances[:, :3]).mean(axis=1) - logged(near.distances[:, 0])
        rarer = near.surprises[:, 0] - self.surprises[:, :3].mean(axis=1)
        return np.asarray(3 * nearer + rarer + np.minimum(near.claim, 1.5))


def logged(distances: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(distances + _FLOOR))


def _surprises(real: Encoded, table: Encoded, places: np.ndarray) -> np.ndarray:
    """Of the match between each record and the table's rows at its `places`."""
    total = np.zeros(places.shape)
    for own, theirs, categorical in zip(
        real.values.T, table.values.T, real.categorical, strict=True
    ):
        ordered = np.sort(own)
        low, high = (np.searchsorted(ordered, own, side)[:, None] for side in ("left", "right"))
        if categorical:
            as_close = np.where(theirs[places] == own[:, None], high - low, len(own))
        else:
            below, above = (np.searchsorted(ordered, theirs, s)[places] for s in ("left", "right"))
            between = np.maximum(high, above) - np.minimum(low, below)
            # As many again lie as close on the record's other side.
            as_close = np.minimum(2 * between - (high - low), len(own))
            as_close[np.isnan(theirs)[places] != np.isnan(own)[:, None]] = len(own)
        total -= np.log(as_close / len(own))
    return total
