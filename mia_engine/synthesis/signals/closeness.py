"""How close a table comes to each real record, beside how close the other real records come."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.metrics.people import repeated
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.signals.agreement import Agreement
from mia_engine.synthesis.signals.dependence import Dependence

_NEIGHBOURS = 8
# Among common records, a copy with one cell changed can lie behind many strangers.
_CANDIDATES = 24
# How many of a person's own records the search can pass over.
_MOST_OWN = 40
# Added to a distance before its logarithm is taken.
_FLOOR = 0.001
# The cells of a row are not independent, so their odds are believed only so far.
_TRUST = 0.5
# How copies are altered is learnt from this share of the records, in so many turns.
_LIKELIEST, _TURNS = 0.01, 3
# The share of the records that are ranked by the odds of a copy before all else.
_SUSPECTS = 0.05


@dataclass(frozen=True, eq=False)
class Near:
    """Each record's neighbours in a table, by two measures, each with the closest first.

    `nearness` is −log of the distance, and `odds` are those of the row's being the record's copy.
    """

    nearness: np.ndarray
    odds: np.ndarray


@dataclass(frozen=True, eq=False)
class Closeness:
    """A table's rows `near` each record, and each record's nearest `others` among the real.

    A record's `claim` is how many of the rows it explains better than the other records do. Its
    `link` is its best odds, once the dependence between the row's cells is allowed for. The
    weights below are rounded from logistic regressions on tables made from three public datasets.
    """

    near: Near
    others: Near
    claim: np.ndarray
    link: np.ndarray

    @property
    def copied(self) -> np.ndarray:
        """The log-odds, but for a constant, that the table holds an altered copy of the record."""
        odds = self.link - self.near.odds[:, 1:4].mean(axis=1) / 8
        return np.asarray(0.2 * self._nearer + 0.45 * odds + 0.6 * np.minimum(self.claim, 1))

    @property
    def followed(self) -> np.ndarray:
        """The same for its having drawn the table's rows toward it, as a generator's members do."""
        odds = self.near.odds[:, 0] - self.others.odds[:, 1:4].mean(axis=1) / 4
        return np.asarray(0.3 * self._nearer + 0.05 * odds + 0.8 * np.minimum(self.claim, 3))

    @property
    def score(self) -> np.ndarray:
        copied = self.copied
        return self.followed + 2 * np.maximum(copied - np.quantile(copied, 1 - _SUSPECTS), 0)

    @property
    def _nearer(self) -> np.ndarray:
        return np.asarray(self.near.nearness[:, 0] - self.others.nearness.mean(axis=1))


@dataclass(frozen=True, eq=False)
class Crowd:
    """The real records, with each one's nearest `others`, and the measures that suit a release."""

    space: Space
    agreement: Agreement
    dependence: Dependence
    others: Near

    @classmethod
    def of(cls, real: Encoded, person: np.ndarray | None, synthetic: Encoded) -> Self:
        space, agreement, dependence = Space.of(real), Agreement.of(real), Dependence.of(real)
        distances, places = _nearest_others(space, real, person)
        nearness, degrees = _nearness(distances), agreement.degrees(real, places)
        distances, places = space.nearest(real, synthetic, _CANDIDATES)
        released, each = agreement.degrees(synthetic, places), np.arange(len(real))
        suspicion = _nearness(distances[:, 0]) - 0.6 * nearness.mean(axis=1)
        best = np.zeros(len(real), dtype=int)
        for _ in range(_TURNS):
            likeliest = suspicion >= np.quantile(suspicion, 1 - _LIKELIEST)
            agreement = agreement.taught(released[:, each, best][:, likeliest])
            others = Near(nearness, _highest_first(agreement.odds(degrees)))
            crowd, odds = cls(space, agreement, dependence, others), agreement.odds(released)
            best = odds.argmax(axis=1)
            suspicion = crowd._closeness(synthetic, distances, places, odds).copied
        return crowd

    @property
    def crowding(self) -> np.ndarray:
        """A few figures of how close each record's nearest other people are, the nearest first."""
        nearness, odds = self.others.nearness, self.others.odds
        columns = [nearness[:, 0], nearness.mean(axis=1), odds[:, 0], odds.mean(axis=1)]
        return np.column_stack(columns).astype(np.float32)

    def closeness(self, table: Encoded) -> Closeness:
        distances, places = self.space.nearest(self.agreement.real, table, _CANDIDATES)
        odds = self.agreement.odds(self.agreement.degrees(table, places))
        return self._closeness(table, distances, places, odds)

    def _closeness(
        self, table: Encoded, distances: np.ndarray, places: np.ndarray, odds: np.ndarray
    ) -> Closeness:
        link = (odds - self.dependence.within(table)[places]).max(axis=1)
        distances, places, odds = (one[:, :_NEIGHBOURS] for one in (distances, places, odds))
        best = np.full(len(table), -np.inf)
        np.maximum.at(best, places, odds)
        pull = np.exp(_TRUST * (odds - best[places]))
        rivals = np.bincount(places.ravel(), pull.ravel())[places]
        # A row may also be nobody's, and only as close as the nearest other person is.
        nobody = np.exp(_TRUST * np.minimum(self.others.odds[:, :1] - best[places], 100))
        claim = (pull / (rivals + nobody)).sum(axis=1)
        near = Near(_nearness(distances), _highest_first(odds))
        return Closeness(near, self.others, claim, link)


def _nearest_others(
    space: Space, real: Encoded, person: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A person's own records share their membership, and so are no yardstick for each other."""
    person = repeated(person)
    person = np.arange(len(real)) if person is None else person
    # Sorted, so that ties between neighbours do not fall by the order of the records.
    order = np.lexsort(real.values.T)
    own = min(_MOST_OWN, int(np.bincount(person).max()))
    distances, places = space.nearest(real, real.take(order), _NEIGHBOURS + own)
    places = order[places]
    is_own = person[places] == person[:, None]
    last = np.maximum(0, (~is_own).sum(axis=1, keepdims=True) - 1)
    others = np.argsort(is_own, axis=1, kind="stable")
    kept = np.take_along_axis(others, np.minimum(np.arange(_NEIGHBOURS), last), axis=1)
    kept[is_own.all(axis=1)] = -1
    return np.take_along_axis(distances, kept, axis=1), np.take_along_axis(places, kept, axis=1)


def _nearness(distances: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log(distances + _FLOOR))


def _highest_first(values: np.ndarray) -> np.ndarray:
    return -np.sort(-values, axis=1)
