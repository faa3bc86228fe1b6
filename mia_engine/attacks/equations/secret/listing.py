"""Each member, listed once for each value that the secret may have."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from mia_engine.attacks.attribute.secret import Secret
from mia_engine.data.records import Records
from mia_engine.metrics.people import random_folds
from mia_engine.models.file.sums import Candidates

# A column with more different numbers than this gets some of them as stand-ins.
_MOST_NUMBERS = 16
_FOLDS = 9


@dataclass(frozen=True)
class Listing:
    """The values of the secret to try for each member.

    The `donors` are records whose cells are tried. A range of numbers has several.
    `shares` say how much of its own range each stands for. Unless the listing `is_exact`, some
    members' own cells are not among them.
    """

    records: Records
    secret: Secret
    donors: np.ndarray
    shares: np.ndarray
    is_exact: bool

    @classmethod
    def of(cls, records: Records, secret: Secret) -> Self:
        if secret.numbers is None:
            return cls(records, secret, secret.donors, np.ones(len(secret.donors)), True)
        codes = pd.factorize(secret.numbers, sort=True, use_na_sentinel=False)[0]
        is_exact = codes.max() < _MOST_NUMBERS
        # A label enters most sums in a straight line, so that a few numbers can make any other.
        each = 1 if secret.is_label else _MOST_NUMBERS // len(secret.values)
        donors, shares = [], []
        for value in range(len(secret.values)):
            rows = np.flatnonzero(secret.truth == value)
            if not is_exact:
                ranked = rows[np.argsort(codes[rows], kind="stable")]
                rows = ranked[((np.arange(each) + 0.5) / each * len(rows)).astype(int)]
            _, first, counts = np.unique(codes[rows], return_index=True, return_counts=True)
            donors.append(rows[first])
            shares.append(counts / len(rows))
        return cls(records, secret, np.concatenate(donors), np.concatenate(shares), bool(is_exact))

    @property
    def members(self) -> np.ndarray:
        return np.flatnonzero(self.records.member)

    @property
    def values(self) -> np.ndarray:
        """The secret's value, or its range, for each donor."""
        return self.secret.truth[self.donors]

    def by_value(self, logs: np.ndarray) -> np.ndarray:
        """From a column of log-likelihoods for each donor, to one for each value."""
        each = (self.values == value for value in range(len(self.secret.values)))
        return np.column_stack([logsumexp(logs[:, at], axis=1, b=self.shares[at]) for at in each])

    def folds(self, rng: np.random.Generator) -> np.ndarray:
        """A fold for each member, which a person's records share."""
        person = self.records.people_of(self.members)
        person = np.arange(len(self.members)) if person is None else person
        return random_folds(person, _FOLDS, rng)

    def candidates(self, rows: np.ndarray, donors: np.ndarray | int) -> Candidates:
        """These records, each with the secret of its own donor, or all with that of one."""
        records, donors = self.records, np.full(len(rows), donors)
        inputs = records.inputs.take(rows)
        labels = records.labels.astype(float if records.task.regresses else int)
        if self.secret.is_label:
            return Candidates(inputs, labels[donors])
        taken = np.tile(records.features.columns == self.secret.column, (len(rows), 1))
        inputs = inputs.with_cells_of(records.inputs.take(donors), taken)
        return Candidates(inputs, labels[rows])
