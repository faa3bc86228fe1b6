"""What one list of a file's values says of each record. Only the number of members is used."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Candidates

# No value is taken as proof: it may have come from a member who is not on the attacker's list.
_DOUBT = 1e-3
_CERTAIN = -np.log(_DOUBT)
# Counts are of these members if, for values this common, they are about the members' share.
_COMMON, _ABOUT = 10, 0.15
# A list lacks hardly any records if it lacks under this share of the many that it should.
_MANY, _HARDLY = 20, 0.1
# A mean's evidence is a normal approximation, which is not trusted beyond these log-odds.
_MOST_FROM_A_MEAN = 2.0


@dataclass(frozen=True)
class Matches:
    """Which records have which of a list's values.

    `has` marks each record's values, and `lacks` the records known to have one that it lacks.
    A `share` of the records are members. `outcomes` are the records' own, where the list has means.
    """

    held: Held
    has: sparse.csr_array
    lacks: np.ndarray | None
    share: float
    outcomes: np.ndarray | None = None

    @classmethod
    def of(cls, held: Held, candidates: Candidates, members: int) -> Self:
        count, found = len(candidates.labels), held.match(candidates)
        size = held.values.shape[0] if hasattr(held.values, "shape") else len(held.values)
        if sparse.issparse(found):
            marks = sparse.csr_array(found) != 0
            has = marks[:, :size]
            lacks = marks[:, size:].sum(axis=1) > 0 if marks.shape[1] > size else None
        else:
            places = np.reshape(found, (count, -1))
            record, column = np.nonzero(places >= 0)
            ones = np.ones(len(record), dtype=bool)
            has = sparse.csr_array((ones, (record, places[record, column])), (count, size))
            lacks = (places < 0).all(axis=1)
        outcomes = held.outcome_of(candidates) if held.outcome_of else None
        return cls(held, has.astype(float), lacks, members / count, outcomes)

    @property
    def size(self) -> int:
        return int(self.has.shape[1])

    @cached_property
    def holders(self) -> np.ndarray:
        """How many records have each value."""
        return np.bincount(self.has.indices, minlength=self.size)

    def named(self) -> np.ndarray:
        """The records that have a value which no other has."""
        return self.has @ (self.holders == 1) > 0

    @cached_property
    def is_of_both_groups(self) -> bool:
        """Whether it has nearly everybody's rare values, where it should lack the non-members'."""
        expected = self.named().sum() * (1 - self.share) / self.share
        lacking = np.inf if self.lacks is None else self.lacks.sum()
        return bool(expected >= _MANY and lacking < _HARDLY * expected)

    def log_odds(self) -> np.ndarray:
        """How much likelier the list is if a record is a member than if it is not."""
        log_odds = self.has @ self._weights() + self._by_outcomes()
        if self.held.complete and self.lacks is not None:
            log_odds[self.lacks] = -_CERTAIN
        return log_odds

    def _weights(self) -> np.ndarray:
        """A value is there because some member has it. So the fewer have it, the more it says."""
        holders, counts = self.holders.clip(1), self.held.counts
        if counts is None or not self._are_of_these_members(counts):
            nobody_else = (1 - self.share) ** (holders - 1) * (not self.is_of_both_groups)
            return -np.log1p(-(1 - _DOUBT) * nobody_else)
        # The file says how many of those who have it are members.
        chance = (counts / holders).clip(_DOUBT, 1 - _DOUBT)
        return logit(chance) - logit(self.share)

    def _are_of_these_members(self, counts: np.ndarray) -> bool:
        """They are not if it was fitted on more rows or fewer, such as on both groups."""
        common = self.holders >= _COMMON
        expected = self.share * self.holders[common].sum()
        return bool(abs(counts[common].sum() - expected) <= _ABOUT * expected)

    def _by_outcomes(self) -> np.ndarray | float:
        """A member pulls its value's mean outcome toward its own (Homer et al., 2008)."""
        if self.outcomes is None or self.held.outcomes is None:
            return 0.0
        holders = self.holders.clip(1)[:, None]
        mean = self.has.T @ self.outcomes / holders
        own = self.outcomes - self.has @ mean
        variance = self.has.T @ own**2 / holders + 1e-6 * self.outcomes.var(axis=0) + 1e-300
        pull = self.has @ ((self.held.outcomes - mean) / (variance * (1 - self.share)))
        return (own * pull).mean(axis=1).clip(-_MOST_FROM_A_MEAN, _MOST_FROM_A_MEAN)
