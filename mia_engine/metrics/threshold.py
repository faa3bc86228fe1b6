"""What happens once a threshold turns scores into accusations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import (
    INDEPENDENT,
    Effects,
    Interval,
    difference_interval,
    share_interval,
)
from mia_engine.metrics.people import design_effect, of_rows


@dataclass(frozen=True)
class Accusations:
    """Who is caught, and who is wrongly accused. `effects` widen the intervals for people."""

    caught: int
    members: int
    wrongly_accused: int
    non_members: int
    effects: Effects = INDEPENDENT

    @classmethod
    def of(cls, member: np.ndarray, accused: np.ndarray, person: np.ndarray | None = None) -> Self:
        return cls(
            int(accused[member].sum()),
            int(member.sum()),
            int(accused[~member].sum()),
            int((~member).sum()),
            (
                design_effect(accused[member], of_rows(person, member)),
                design_effect(accused[~member], of_rows(person, ~member)),
            ),
        )

    @property
    def tpr(self) -> float:
        return self.caught / self.members

    @property
    def fpr(self) -> float:
        return self.wrongly_accused / self.non_members

    @property
    def advantage(self) -> float:
        return self.tpr - self.fpr

    @property
    def independent(self) -> tuple[float, float, float, float]:
        """The four counts, as the numbers of independent records that they are worth."""
        inside, outside = self.effects
        return (
            self.caught / inside,
            self.members / inside,
            self.wrongly_accused / outside,
            self.non_members / outside,
        )

    def advantage_interval(self, alpha: float = 0.05) -> Interval:
        return difference_interval(*self.independent, alpha)

    def precision(self, prior: float) -> tuple[float, Interval] | None:
        """How often an accusation is right, if `prior` is the share of members among suspects."""
        if not self.caught + self.wrongly_accused:
            return None
        at = partial(precision_at, prior)
        tpr_low, tpr_high = share_interval(*self.independent[:2], 0.025)
        fpr_low, fpr_high = share_interval(*self.independent[2:], 0.025)
        return at(self.tpr, self.fpr), (at(tpr_low, fpr_high), at(tpr_high, fpr_low))


def precision_at(prior: float, tpr: float, fpr: float) -> float:
    """The share of accusations that are right, if `prior` of the suspects are members."""
    return prior * tpr / (prior * tpr + (1 - prior) * fpr)


def rule_advantage(
    member: np.ndarray,
    accused: np.ndarray,
    parts: Sequence[np.ndarray],
    person: np.ndarray | None = None,
) -> tuple[float, Interval]:
    """TPR − FPR. Parts whose rules were fitted on each other are bounded apart."""
    each = [Accusations.of(member[part], accused[part], of_rows(person, part)) for part in parts]
    low, high = np.mean([one.advantage_interval(0.05 / len(parts)) for one in each], axis=0)
    return Accusations.of(member, accused).advantage, (float(low), float(high))


def held_out_advantage(
    member: np.ndarray, scores: np.ndarray, half: np.ndarray, person: np.ndarray | None = None
) -> tuple[float, Interval]:
    """TPR − FPR, with each half judged at the threshold that is best for the other.

    The maximum over thresholds would be above 0 even on noise.
    """
    accused = np.empty(len(member), dtype=bool)
    for judged in (half == 0, half == 1):
        roc = Roc.of(member[~judged], scores[~judged])
        gains = roc.true_positives / roc.members - roc.false_positives / roc.non_members
        # Accusing everyone gains nothing, so the last step counts only if it is the only one.
        best = 1 + int(np.argmax(gains[1 : max(2, len(gains) - 1)]))
        # Midway to the next score: ranked within its own half, a tie may lie a little lower.
        accused[judged] = scores[judged] >= roc.thresholds[best : best + 2].mean()
    return rule_advantage(member, accused, [half == 0, half == 1], person)


def held_out_decision(
    member: np.ndarray, scores: np.ndarray, half: np.ndarray, tolerated_fpr: float
) -> Accusations:
    """Accuse those above the score that the other half's non-members pass at the tolerated rate."""
    accused = np.empty(len(member), dtype=bool)
    for judged in (half == 0, half == 1):
        known = np.sort(scores[~judged & ~member])[::-1]
        # A new non-member passes the k-th highest of n with probability k / (n + 1).
        rank = int(tolerated_fpr * (len(known) + 1) + 1e-9)
        accused[judged] = scores[judged] > (known[rank - 1] if rank else np.inf)
    return Accusations.of(member, accused)


def above_threshold(member: np.ndarray, scores: np.ndarray, fpr: float) -> np.ndarray:
    """The records that the TPR at this rate of false alarms counts as picked out."""
    others = scores[~member]
    spared = len(others) - 1 - int(fpr * len(others) + 1e-9)
    return scores > np.partition(others, spared)[spared]


def rates_stopped_by_ties(
    member: np.ndarray, scores: np.ndarray, rates: Sequence[float]
) -> dict[float, float]:
    """The share of false alarms reached, where a tie stops a tenth or more short of a rate."""
    others, stopped = int((~member).sum()), {}
    for rate in rates:
        allowed = int(rate * others + 1e-9)
        alarms = int(above_threshold(member, scores, rate)[~member].sum())
        if allowed and alarms <= 0.9 * allowed:
            stopped[rate] = alarms / others
    return stopped


def threshold_for_share(scores: np.ndarray, share: float) -> float:
    """The lowest score among the highest-scoring `share` of the records."""
    accused = round(share * len(scores))
    return float(np.partition(scores, -accused)[-accused]) if accused else np.inf
