"""What some shadows show of each record's separation, and how noisy that is.

`phi` and `member` have a row for each shadow and a column for each record. A higher φ is a closer
fit. Each record must be IN for two shadows, and OUT for two.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Records are compared with others that the shadows fit about as well. Those that they fit worst
# gain most from being trained on, so the classes are finest there.
_CLASS_EDGES = (0.01, 0.03, 0.1, 0.25, 0.5)
_SMALLEST_CLASS = 20
# A record's variance leans toward its class's, with the weight of this many shadows.
BORROWED = 3
_CELLS_AT_ONCE = 2**19
_SHUFFLED_RECORDS = 16_000
# Differences below this share of a signal's size are rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Moments:
    """For each record: μ_in − μ_out, σ_in² + σ_out², and its mean over all shadows."""

    gap: np.ndarray
    variance: np.ndarray
    mean: np.ndarray

    @classmethod
    def of(cls, phi: np.ndarray, member: np.ndarray) -> Self:
        inside, outside, residuals = _fitted(phi, member)
        ins = member.sum(axis=0)
        squares = residuals**2
        within = np.einsum("ij,ij->j", squares, member)
        variance = within / (ins - 1) + (squares.sum(axis=0) - within) / (len(phi) - ins - 1)
        rounding = (_ROUNDING * (np.abs(inside) + np.abs(outside))) ** 2 + 1e-200
        return cls(inside - outside, np.maximum(variance, rounding), phi.mean(axis=0))


@dataclass(frozen=True)
class Separations:
    """`plain` is each record's separation as measured, and `steadied` that with borrowed variance.

    A record is `tied` if its signal takes few values, as a tree's does. `ins` and `outs` count its
    shadows. Shadows that divide the records between them err in opposite ways, which multiplies the
    variance of a gap by `inflation`. `by_chance` has both figures with the membership shuffled.
    """

    plain: np.ndarray
    steadied: np.ndarray
    classes: np.ndarray
    tied: np.ndarray
    ins: np.ndarray
    outs: np.ndarray
    inflation: float
    by_chance: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, phi: np.ndarray, member: np.ndarray, rng: np.random.Generator) -> Self:
        shadows, count = phi.shape
        step = max(1, _CELLS_AT_ONCE // shadows)
        blocks = [slice(start, start + step) for start in range(0, count, step)]
        parts = [vars(Moments.of(phi[:, one], member[:, one])).values() for one in blocks]
        moments = Moments(*map(np.concatenate, zip(*parts, strict=True)))
        classes, ins = _classes(moments.mean), member.sum(axis=0)
        typical = np.zeros(count)
        for one in np.unique(classes):
            typical[classes == one] = np.median(moments.variance[classes == one])

        drawn = min(_SHUFFLED_RECORDS, max(2000, step))
        own, other = np.resize(rng.permutation(count), drawn), rng.integers(count, size=drawn)
        some, theirs = phi[:, own], member[:, other]
        inflation = _inflation(some, member[:, own], theirs, moments.variance[own])
        freedom = degrees_of_freedom(ins, shadows - ins, inflation)
        plain, steadied = _both(moments, typical, freedom)
        shuffled = _both(Moments.of(some, theirs), typical[own], freedom[other])
        # A record that has drawn its own membership again shows nothing of chance.
        differs = (theirs != member[:, own]).any(axis=0)
        kept = differs | ~differs.any()
        by_chance = shuffled[0][kept], shuffled[1][kept]
        tied = np.concatenate([_is_tied(phi[:, one]) for one in blocks])
        return cls(plain, steadied, classes, tied, ins, shadows - ins, inflation, by_chance)

    @property
    def fitted_worst(self) -> np.ndarray:
        """About the tenth of the records that the shadows fit worst, in whole classes."""
        reached = np.bincount(self.classes).cumsum() / len(self.classes)
        return np.asarray(reached[self.classes] <= 0.11)


def degrees_of_freedom(ins: np.ndarray, outs: np.ndarray, inflation: float) -> np.ndarray:
    """Those of σ_in² + σ_out². Two shadows that mirror each other count as one."""
    return np.asarray(4 / (1 / (ins - 1) + 1 / (outs - 1)) / (1 + (inflation - 1) ** 2))


def counted_auc(phi: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Each record's AUC by comparing every IN with every OUT, which assumes no bell curve."""
    aucs = []
    for values, inside in zip(phi.T, member.T, strict=True):
        gaps = values[inside, None] - values[~inside]
        aucs.append(0.5 + np.sign(gaps.round(12)).mean() / 2)
    return np.array(aucs)


def _fitted(phi: np.ndarray, member: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each record's mean IN, its mean OUT, and what those leave of each signal."""
    ins, moved = member.sum(axis=0), phi - phi[0]
    within = np.einsum("ij,ij->j", moved, member)
    inside, outside = within / ins, (moved.sum(axis=0) - within) / (len(phi) - ins)
    return inside + phi[0], outside + phi[0], moved - outside - member * (inside - outside)


def _both(
    moments: Moments, typical: np.ndarray, freedom: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    steadied = (freedom * moments.variance + BORROWED * typical) / (freedom + BORROWED)
    return moments.gap / np.sqrt(moments.variance), moments.gap / np.sqrt(steadied)


def _classes(mean: np.ndarray) -> np.ndarray:
    shares = [one for one in _CLASS_EDGES if one * len(mean) >= _SMALLEST_CLASS]
    return np.searchsorted(np.quantile(mean, shares), mean).astype(np.int8)


def _inflation(phi: np.ndarray, own: np.ndarray, other: np.ndarray, variance: np.ndarray) -> float:
    """Split each record's residuals by another's membership, and see how large a gap that gives."""
    residuals = _fitted(phi, own)[2] / np.sqrt(variance)
    ins = other.sum(axis=0)
    weights = np.where(other, 1 / ins, -1 / (len(other) - ins))
    seen = (np.einsum("ij,ij->j", weights, residuals) ** 2).sum()
    if_independent = (weights**2).sum(axis=0) @ (residuals**2).mean(axis=0)
    return float(np.clip(seen / if_independent, 1, 2)) if if_independent else 1.0


def _is_tied(phi: np.ndarray) -> np.ndarray:
    ordered = np.sort(phi, axis=0)
    repeats = np.diff(ordered, axis=0) <= _ROUNDING * np.abs(ordered[1:])
    return np.asarray(2 * repeats.sum(axis=0) >= len(phi))
