"""The audited records as plain arrays: all that the checks on a split may see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Sample:
    """Features and labels, and nothing that came from the target.

    `values` has NaN for a gap, and codes in its `categorical` columns. With an `image` shape, it
    holds flattened pixels, and `sizes` may have the originals' heights and widths. `labels` are
    class codes, or values for `regression`. Rows that share a `person` code are not independent.
    """

    member: np.ndarray
    values: np.ndarray
    categorical: np.ndarray
    labels: np.ndarray | None = None
    regression: bool = False
    image: tuple[int, int, int] | None = None
    texts: np.ndarray | None = None
    person: np.ndarray | None = None
    sizes: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.member)

    @cached_property
    def units(self) -> np.ndarray:
        """A code from 0 for each independent unit: a person, or else a record."""
        if self.person is None:
            return np.arange(len(self))
        return np.asarray(np.unique(self.person, return_inverse=True)[1])

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Deal whole units into folds, members and non-members evenly."""
        units = self.units
        share = np.bincount(units, self.member) / np.bincount(units)
        fold = np.empty(len(share), dtype=np.int8)
        shuffled = np.argsort(rng.random(len(share)))
        fold[shuffled[np.argsort(share[shuffled], kind="stable")]] = np.arange(len(share)) % count
        return fold[units]
