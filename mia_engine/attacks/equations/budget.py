"""How many of a model's trees to solve, and in which way, so that time and memory stay bounded.

The ways are those of `least_squares`: inverting a matrix with a row for each record, or one with a
row for each equation, or else iteration, which suits any size but needs noisy equations.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from mia_engine.attacks.equations import least_squares
from mia_engine.attacks.equations.least_squares import Step
from mia_engine.attacks.equations.system import System

# The most rows of a matrix that is inverted.
_MOST_RECORDS = 6_000
_MOST_EQUATIONS = 9_500
# Room for the equations that are added to those of the trees.
_ROOM = 1.25
# Exact equations beyond this many for each record add nothing, but a few are always taken.
_EXACT_PER_RECORD, _FEW_EQUATIONS = 3, 2_500
# An exact inverse of so few trees' equations finds less than iteration on all of them.
_FEW_TREES = 25
# The most terms in all the equations, for each record in an iteration, and pairs of one record's.
_MOST_TERMS, _TERMS_PER_RECORD, _MOST_PAIRS = 30_000_000, 200, 4e9
# The share of the limits that a quick solution has.
_QUICK_SHARE = 0.4
# Iteration settles only where the equations have this much noise. Those with less count as exact.
_NOISY = 0.03
# What iteration costs for each term, in dense multiplications.
_ITERATION_COST = 250_000
# With more records than this for each equation, the equations' matrix is the quicker to invert.
_RECORDS_PER_EQUATION = 1.3
# The multiplications that the rounds may take together.
_WORK = 2e11
_FEWEST_ROUNDS, _MOST_ROUNDS, _ITERATED_ROUNDS = 2, 16, 3


@dataclass(frozen=True)
class Way:
    """How to take each round's `step`, and how many `rounds` there is time for."""

    step: Step
    rounds: int
    iterates: bool = False


@dataclass(frozen=True)
class _Size:
    """How large some trees' equations are together, and how many of them are `exact`."""

    trees: int = 0
    records: int = 0
    equations: int = 0
    exact: int = 0
    terms: int = 0

    def plus(self, tree: System) -> Self:
        return type(self)(
            self.trees + 1,
            tree.terms.shape[1],
            self.equations + len(tree),
            self.exact + int((tree.noise < _NOISY).sum()),
            self.terms + tree.terms.nnz,
        )

    def is_too_large(self, share: float) -> bool:
        """Whether it is beyond this `share` of the limits of the way that would solve it."""
        is_mostly_exact = 2 * self.exact >= self.equations
        if is_mostly_exact and self.records <= _MOST_RECORDS:
            return self.exact > max(_EXACT_PER_RECORD * self.records, _FEW_EQUATIONS)
        if is_mostly_exact and self.equations / self.trees * _FEW_TREES <= _MOST_EQUATIONS:
            most_terms = min(_MOST_TERMS, np.sqrt(_MOST_PAIRS * self.records))
            return self.equations > share * _MOST_EQUATIONS or self.terms > share * most_terms
        most_to_iterate = np.clip(_TERMS_PER_RECORD * self.records, _MOST_TERMS / 4, _MOST_TERMS)
        return self.terms > share * most_to_iterate


def first_trees(trees: Iterable[System], *, quickly: bool = False) -> list[System]:
    """As many of the trees' equations as can be solved together, and at least one tree's."""
    taken, size = list[System](), _Size()
    for tree in trees:
        size = size.plus(tree)
        if taken and size.is_too_large(_QUICK_SHARE if quickly else 1):
            break
        taken.append(tree)
    return taken


def way_to_solve(system: System) -> Way:
    """The quickest way that suits these equations."""
    equations, records = system.terms.shape
    can_invert = records <= _MOST_RECORDS or equations <= _ROOM * _MOST_EQUATIONS
    if not can_invert or _iterates_sooner(system):
        noisy = System(system.terms, system.totals, np.maximum(system.noise, _NOISY))
        step = least_squares.by_iteration(noisy, np.random.default_rng(0))
        return Way(step, _ITERATED_ROUNDS, iterates=True)
    if records <= min(_MOST_RECORDS, _RECORDS_PER_EQUATION * equations):
        return Way(least_squares.by_records(system), _rounds(records**3 / 3))
    if records <= _MOST_RECORDS:
        system = least_squares.without_repeats(system)
    return Way(least_squares.by_equations(system), _rounds(len(system) ** 2 * records))


def _iterates_sooner(system: System) -> bool:
    """Whether iteration would cost less than an inverse, with nearly every equation noisy."""
    side, longer = sorted(system.terms.shape)
    dense = side**2 * (min(longer, 3 * side) + 3 * side)
    return _ITERATION_COST * system.terms.nnz < dense and np.quantile(system.noise, 0.01) >= _NOISY


def _rounds(work: float) -> int:
    """How many rounds there is time for, if each takes this many multiplications."""
    return int(np.clip(_WORK / work, _FEWEST_ROUNDS, _MOST_ROUNDS))
