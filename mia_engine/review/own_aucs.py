"""The own AUC of each of a run's records, and of each person, as they are stored."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

Arrays = dict[str, np.ndarray]

_OF_PEOPLE = "person_"


@dataclass(frozen=True)
class Figures:
    """Each one's AUC, the ends of its interval, and its separation before that was shrunk.

    All are NaN for those who were not measured.
    """

    auc: np.ndarray
    low: np.ndarray
    high: np.ndarray
    separation: np.ndarray

    def worst_first(self, most: int | None = None) -> np.ndarray:
        """The places of those who were measured, or of the `most` worst."""
        places = np.flatnonzero(np.isfinite(self.auc))
        if most and most < len(places):
            aucs = self.auc[places]
            places = places[aucs >= np.partition(aucs, -most)[-most]]
        return places[np.lexsort((-self.separation[places], -self.auc[places]))][:most]

    def at(self, places: np.ndarray) -> Self:
        return type(self)(*(one[places] for one in vars(self).values()))

    def placed(self, places: np.ndarray, count: int) -> Self:
        """The same figures, at these places among `count`."""
        every = np.full((len(vars(self)), count), np.nan, dtype=np.float32)
        every[:, places] = list(vars(self).values())
        return type(self)(*every)


@dataclass(frozen=True)
class OwnFigures:
    """`records` are in the run's order, and `people` in that of their codes.

    A record's label is `surprising` if the first half of the shadows get it wrong without it.
    `later_gap` is how much better the other half fit it when they have it.
    """

    records: Figures
    surprising: np.ndarray
    later_gap: np.ndarray
    people: Figures | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def figures(prefix: str) -> Figures:
            return Figures(*(arrays[prefix + one.name] for one in fields(Figures)))

        people = figures(_OF_PEOPLE) if f"{_OF_PEOPLE}auc" in arrays else None
        return cls(figures(""), arrays["surprising"], arrays["later_gap"], people)

    def to_arrays(self) -> Arrays:
        people = vars(self.people) if self.people else {}
        of_people = {_OF_PEOPLE + name: one for name, one in people.items()}
        by_halves = {"surprising": self.surprising, "later_gap": self.later_gap}
        return vars(self.records) | by_halves | of_people
