"""The odds that a row is an altered copy of a record, from how their cells agree.

This is Fellegi and Sunter's rule for linking records. Each cell agrees to some degree, and that
counts by how often a copy agrees so, against how many of the real records do. So a rare value that
is shared, or nearly shared, counts for more than a common one.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mia_engine.data.encoded import Encoded

# The degrees of agreement: numbers within so many standard deviations, and last, none at all.
_WITHIN = np.array([0, 0.002, 0.01, 0.03, 0.1, 0.3])
_DEGREES = len(_WITHIN) + 1
# How often a copy's cell is at each degree, before any copies have been seen.
_OF_NUMBERS = (0.45, 0.05, 0.08, 0.14, 0.15, 0.08, 0.05)
_OF_CATEGORIES = (0.94, 0, 0, 0, 0, 0, 0.06)
# That belief weighs as much as so many copies.
_PRIOR_COPIES = 6


@dataclass(frozen=True, eq=False)
class Agreement:
    """`reach` bounds each column's degrees, and `copied` has the share of copies at each.

    `rarity` is, for each column, record and degree, −log of the share of real records there.
    """

    real: Encoded
    reach: np.ndarray
    rarity: np.ndarray
    prior: np.ndarray
    copied: np.ndarray

    @classmethod
    def of(cls, real: Encoded) -> Self:
        reach = np.zeros((len(real.categorical), len(_WITHIN)))
        rarity = np.empty((len(reach), len(real), _DEGREES), dtype=np.float32)
        prior = np.where(real.categorical[:, None], _OF_CATEGORIES, _OF_NUMBERS)
        for at, column in enumerate(real.values.T):
            values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
            if not real.categorical[at] and np.isfinite(column).any():
                reach[at] = _WITHIN * np.sort(column[np.isfinite(column)]).std()
            below = np.append(0, np.cumsum(counts))
            within = (
                below[np.searchsorted(values, values[:, None] + reach[at], "right")]
                - below[np.searchsorted(values, values[:, None] - reach[at])]
            )
            held = np.diff(within, prepend=0, append=len(real))
            rarity[at] = np.log(len(real) / (held + 0.5))[codes]
            # Whole numbers, for one, cannot differ by a little.
            prior[at] *= held.any(axis=0)
        prior /= prior.sum(axis=1, keepdims=True)
        return cls(real, reach, rarity, prior, prior)

    def degrees(self, table: Encoded, places: np.ndarray) -> np.ndarray:
        """For each column, how each record agrees with the table's rows at its `places`."""
        degrees = np.zeros((len(self.reach), *places.shape), dtype=np.int8)
        for at, (own, theirs) in enumerate(zip(self.real.values.T, table.values.T, strict=True)):
            theirs = np.ascontiguousarray(theirs)[places]
            apart = np.abs(theirs - own[:, None])
            apart[np.isnan(theirs) & np.isnan(own[:, None])] = 0
            for bound in self.reach[at]:
                degrees[at] += ~(apart <= bound)
        return degrees

    def odds(self, degrees: np.ndarray) -> np.ndarray:
        """The log-odds of each of those rows' being a copy of its record."""
        # A degree that no two real records have is as likely for a copy as for any row.
        copied = np.log(np.maximum(self.copied, 0.5 / len(self.real)), dtype=np.float32)
        total = np.zeros(degrees.shape[1:])
        for rarity, usual, degree in zip(self.rarity, copied, degrees, strict=True):
            total += np.take_along_axis(rarity + usual, degree, axis=1)
        return total

    def taught(self, copies: np.ndarray) -> Self:
        """The same, expecting copies to be like those whose degrees are these columns."""
        seen = (copies[:, :, None] == np.arange(_DEGREES)).sum(axis=1)
        copied = (seen + _PRIOR_COPIES * self.prior) / (copies.shape[1] + _PRIOR_COPIES)
        return replace(self, copied=copied)
