"""What the records explain: a model of membership, fitted once for all the attacks of an audit."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from mia_engine.metrics.curve import unit_ranks
from mia_engine.review.drift.encoding import standardised
from mia_engine.review.drift.learners import Guesses, label_columns
from mia_engine.review.drift.sample import Sample

_MOST_FITTED = 50_000
_MOST_COMPARED = 10_000
_UNITS_FOR_A_COLUMN = 20
_MOST_COLUMNS = 12
_MOST_CLASSES = 10
_KNOTS = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Adjustment:
    """A logistic model of membership from each record's looks and ease, without the target.

    `chance` is each record's chance of being a member. `basis` spans what is allowed for, with each
    row times its `weight`, and is orthonormal. Its columns from `first_of_ease` on describe ease,
    and `ease_logit` is their part in the log-odds.
    """

    member: np.ndarray
    units: np.ndarray
    chance: np.ndarray
    basis: np.ndarray
    first_of_ease: int
    ease_logit: np.ndarray

    @classmethod
    def of(cls, sample: Sample, guesses: Guesses, rng: np.random.Generator) -> Self:
        units, rows = sample.units, rng.permutation(len(sample))[:_MOST_FITTED]
        smaller = min(
            int(np.count_nonzero(np.bincount(units[side])))
            for side in (sample.member, ~sample.member)
        )
        most = max(3, smaller // _UNITS_FOR_A_COLUMN)
        looks = _looks(sample, guesses, rows[:_MOST_COMPARED])[:most]
        ease, first = _ease(sample, guesses)[:most], 1 + len(looks)
        columns = standardised([np.zeros(len(sample)), *looks, *ease], len(sample))
        weights, intercept = _logistic(columns[rows], sample.member[rows])
        chance = expit(columns @ weights + intercept, dtype=float).clip(1e-4, 1 - 1e-4)
        ease_logit = columns[:, first:] @ weights[first:]
        columns[:, 0] = 1
        columns *= np.sqrt(chance * (1 - chance)).astype(np.float32)[:, None]
        before = orthonormal(columns[:, :first])
        basis = np.hstack([before, orthonormal(without(columns[:, first:], before))])
        return cls(sample.member, units, chance, basis, before.shape[1], ease_logit)

    @cached_property
    def weight(self) -> np.ndarray:
        """Largest for a record that could as well be in either group."""
        return np.asarray(np.sqrt(self.chance * (1 - self.chance)), dtype=np.float32)

    @cached_property
    def surprise(self) -> np.ndarray:
        """What the records leave unexplained of membership, in standard deviations."""
        residual = (self.member - self.chance) / self.weight
        return without(residual.astype(np.float32), self.basis)

    @property
    def freedom(self) -> float:
        """The share of the independent units that fitting the basis has not used up."""
        return float(max(0.1, 1 - self.basis.shape[1] / (self.units.max() + 1)))

    @cached_property
    def overlap(self) -> float:
        """From 1, where the records say nothing of membership, to 0, where they give it away."""
        unexplained = np.mean((self.member - self.chance) ** 2) / self.member.var()
        return float(min(1, unexplained / self.freedom))


def _looks(sample: Sample, guesses: Guesses, rows: np.ndarray) -> list[np.ndarray]:
    """What a record looks like, the most useful first."""
    encoding = guesses.encoding
    odds = logit(guesses.membership.clip(0.01, 0.99))
    labels = label_columns(sample)[:, :_MOST_CLASSES]
    shown = encoding.columns(rows)
    member = sample.member[rows]
    gaps = np.abs((member - member.mean()) @ shown) / (shown.std(axis=0) + 1e-6)
    chosen = np.argsort(-gaps, kind="stable")[:_MOST_COLUMNS]
    chunks = encoding.chunks(np.arange(len(sample)))
    differing = np.hstack([encoding.columns(chunk, chosen).T.copy() for chunk in chunks])
    return [
        *labels.T[:1],
        *odds.T,
        *encoding.summaries.values(),
        *labels.T[1:],
        *differing,
        *differing[:4] ** 2,
    ]


def _ease(sample: Sample, guesses: Guesses) -> list[np.ndarray]:
    """Splines of how easy a record is, the most useful first."""
    if guesses.ease is None:
        return []
    ranks = [unit_ranks(column) for column in guesses.ease.T]
    both = unit_ranks(np.sum(ranks, axis=0))
    columns = [*ranks, *((both - knot).clip(0) for knot in _KNOTS)]
    columns += [(rank - knot).clip(0) for knot in (0.9, 0.98) for rank in ranks]
    for label in label_columns(sample).T[:1]:
        columns += [label * rank for rank in ranks]
    return columns


def _logistic(columns: np.ndarray, member: np.ndarray) -> tuple[np.ndarray, float]:
    from sklearn.linear_model import LogisticRegression

    if member.all() or not member.any():
        return np.zeros(columns.shape[1], dtype=np.float32), 0.0
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(solver="newton-cholesky").fit(columns.astype(float), member)
    return model.coef_[0].astype(np.float32), float(model.intercept_[0])


def explained(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis explains of the columns.

    Here each column lies in one piece in memory, and a product of transposes keeps it so.
    """
    return np.asarray((columns.T @ basis @ basis.T).T)


def without(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What an orthonormal basis leaves unexplained of the columns."""
    return np.asarray(columns - explained(columns, basis))


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns' span, less the directions that are only rounding."""
    chunks = np.array_split(columns, 1 + len(columns) // _MOST_FITTED)
    gram = sum(chunk.T @ chunk for chunk in (one.astype(float) for one in chunks))
    sizes, axes = np.linalg.eigh(gram)
    kept = sizes > 1e-8 * len(columns)
    return np.asarray(((axes[:, kept] / np.sqrt(sizes[kept])).astype(np.float32).T @ columns.T).T)
