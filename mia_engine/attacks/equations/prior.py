"""What the attacker believes of a candidate before reading the file."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.models.file.sums import Replay


@dataclass(frozen=True)
class Prior:
    """How likely a candidate is to be in the sums, and how much else is in them.

    This `share` of the candidates trained the model, and `missing` rows for each candidate too.
    Those other rows add to the sums much as the candidates would, so each candidate's 0 or 1 is
    blurred by a noise, with a mean of `missing` and a variance of `blur`.
    """

    share: float
    missing: float = 0.0

    @classmethod
    def of(cls, replay: Replay, candidates: int, members: int, unlisted: int = 0) -> Self:
        """For a list with so many `members`. A file that shows its size is believed over that."""
        listed, whole = members * replay.share, (members + unlisted) * replay.share
        trained_on = replay.trained_on or whole
        listed *= min(1, trained_on / whole)
        share = np.clip(listed / candidates, 1e-4, 1 - 1e-4)
        return cls(float(share), max(0, trained_on - listed) / candidates)

    def less(self, lost: float) -> Self:
        """The same, if this share of the listed members' rows are not the ones trained on."""
        return type(self)(self.share * (1 - lost), self.missing + self.share * lost)

    @property
    def blur(self) -> float:
        return self.missing * (1 + self.missing)

    @property
    def mean(self) -> float:
        return self.share + self.missing

    @property
    def variance(self) -> float:
        return self.share * (1 - self.share) + self.blur
