"""The ROC curve, and the figures that are read off it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mia_engine.metrics.people import means, repeated


@dataclass(frozen=True)
class Roc:
    """Counts of the records at or above each threshold, from +inf down. Ties form one step."""

    thresholds: np.ndarray
    false_positives: np.ndarray
    true_positives: np.ndarray

    @classmethod
    def of(cls, member: ArrayLike, scores: ArrayLike) -> Self:
        member, scores = _checked(member, scores)
        order = np.argsort(-scores)
        ranked = scores[order]
        last_of_tie = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        caught = np.cumsum(member[order])[last_of_tie]
        return cls(
            np.append(np.inf, ranked[last_of_tie]),
            np.append(0, last_of_tie + 1 - caught),
            np.append(0, caught),
        )

    @property
    def members(self) -> int:
        return int(self.true_positives[-1])

    @property
    def non_members(self) -> int:
        return int(self.false_positives[-1])

    @property
    def auc(self) -> float:
        area = np.trapezoid(self.true_positives, self.false_positives)
        return float(area / self.members / self.non_members)

    @cached_property
    def caught(self) -> np.ndarray:
        """The most members caught with at most j false alarms, for j = 0 … non_members."""
        return self.true_positives[self._last_steps]

    @cached_property
    def caught_with_a_coin(self) -> np.ndarray:
        """As `caught`, for an attacker who also accuses part of the next tie, picked at random."""
        step = self._last_steps
        members, others = (
            np.diff(counts, append=counts[-1])[step]
            for counts in (self.true_positives, self.false_positives)
        )
        spare = np.arange(self.non_members + 1) - self.false_positives[step]
        return self.caught + np.ceil(members * (spare + 1) / (others + 1)).astype(int)

    @cached_property
    def _last_steps(self) -> np.ndarray:
        return np.searchsorted(self.false_positives, np.arange(self.non_members + 1), "right") - 1

    @cached_property
    def running_tpr(self) -> np.ndarray:
        """RTA up to j false alarms, for j = 0 … non_members."""
        return np.cumsum(self.caught) / np.arange(1, self.non_members + 2) / self.members

    def alarms_at(self, fpr: float) -> int | None:
        """The false alarms that a rate allows, or None if the sample cannot resolve the rate."""
        if not 0 <= fpr <= 1:
            raise ValueError(f"A false-positive rate lies between 0 and 1, not at {fpr}.")
        # 0.29 * 100 is 28.999… in floating point.
        alarms = int(fpr * self.non_members + 1e-9)
        return alarms if alarms or fpr == 0 else None

    def tpr_at(self, fpr: float) -> float | None:
        alarms = self.alarms_at(fpr)
        return None if alarms is None else float(self.caught[alarms] / self.members)

    def rta_at(self, fpr: float) -> float | None:
        alarms = self.alarms_at(fpr)
        return None if alarms is None else float(self.running_tpr[alarms])


def rta_by_chance(alarms: np.ndarray, non_members: int) -> np.ndarray:
    """The RTA that guessing gets up to a number of false alarms: about half of the FPR."""
    return (alarms / 2 + 1) / (non_members + 1)


def unit_ranks(scores: np.ndarray) -> np.ndarray:
    """Ranks scaled to lie between 0 and 1. Ties share their mean rank."""
    order = np.argsort(scores)
    ranked = scores[order]
    # NaN sorts last, and ties with its like.
    is_new = (ranked[1:] != ranked[:-1]) & (ranked[:-1] == ranked[:-1])
    edges = np.flatnonzero(np.concatenate([[True], is_new, [True]]))
    ranks = np.empty(len(scores))
    ranks[order] = np.repeat((edges[:-1] + edges[1:]) / 2 / max(1, len(scores)), np.diff(edges))
    return ranks


def random_halves(
    member: np.ndarray, rng: np.random.Generator, person: np.ndarray | None = None
) -> np.ndarray:
    """Give each record a half, 0 or 1, dealing members and non-members evenly, and people whole.

    Nothing else may be dealt evenly. If classes were, a chance excess of members in one class
    would show in both halves, and an attack fitted on one would seem to work on the other.
    """
    if (person := repeated(person)) is not None:
        share = means(member, person)
        # Non-members, then those on both sides, then members: each half gets some of each side.
        dealt = np.lexsort((rng.random(len(share)), np.ceil(share) + np.floor(share)))
        return np.asarray((np.argsort(dealt) % 2).astype(np.int8)[person])
    half = np.empty(len(member), dtype=np.int8)
    for group in (member, ~member):
        half[group] = rng.permutation(int(group.sum())) % 2
    return half


def _checked(member: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    flags, values = np.asarray(member), np.asarray(scores, dtype=np.float64)
    if flags.ndim != 1 or flags.shape != values.shape:
        raise ValueError("member and scores must be flat, and of one length.")
    if flags.dtype != bool and not np.isin(flags, (0, 1)).all():
        raise ValueError("member must hold only 1 and 0, or True and False.")
    if np.isnan(values).any():
        raise ValueError("scores must not hold NaN.")
    flags = flags.astype(bool)
    if flags.all() or not flags.any():
        raise ValueError("There must be both members and non-members.")
    return flags, values
