"""How many of a model's trees to solve, and in which way, so that time and memory stay bounded."""

from collections.abc import Iterable

import numpy as np

from mia_engine.attacks.equations import least_squares
from mia_engine.attacks.equations.least_squares import Step
from mia_engine.attacks.equations.system import System

# The most rows of a matrix that is inverted.
_MOST_RECORDS = 6_000
_MOST_EQUATIONS = 9_500
# So few equations are always solved together.
_FEW = 2_500
# What iteration costs for each term, in dense multiplications.
_ITERATION_COST = 250_000
# Iteration settles only where the equations have this much noise.
_NOISY = 0.03
# An exact inverse of so few trees' equations finds less than iteration on all of them.
_FEW_TREES = 25
_MOST_TERMS = 30_000_000
_MOST_PAIRS = 4e9
# The multiplications that the rounds may take together.
_WORK = 2e11
_MOST_ROUNDS = 16


def first_trees(trees: Iterable[System], *, quickly: bool = False) -> list[System]:
    """As many of the trees' equations as can be solved together."""
    taken, equations, exact, terms = list[System](), 0, 0, 0
    for tree in trees:
        equations, terms = equations + len(tree), terms + tree.terms.nnz
        exact += int((tree.noise < _NOISY).sum())
        records, share = tree.terms.shape[1], 0.4 if quickly else 1
        if 2 * exact < equations:
            full = terms > share * _most_to_iterate(records)
        elif records <= _MOST_RECORDS:
            full = exact > max(3 * records, _FEW)
        elif equations / (len(taken) + 1) * _FEW_TREES > _MOST_EQUATIONS:
            full = terms > share * _most_to_iterate(records)
        else:
            full = equations > share * _MOST_EQUATIONS or terms > share * _most_to_invert(records)
        if full and taken:
            break
        taken.append(tree)
    return taken


def _most_to_iterate(records: int) -> float:
    """How many terms the equations may have in all."""
    return np.clip(200 * records, _MOST_TERMS / 4, _MOST_TERMS)


def _most_to_invert(records: int) -> float:
    """The same, where the time goes with the pairs of each record's terms."""
    return min(_MOST_TERMS, np.sqrt(_MOST_PAIRS * records))


def way_to_solve(system: System) -> tuple[Step, int, bool]:
    """The quickest way, how many rounds it may have, and whether it is by iteration."""
    equations, records = system.terms.shape
    # A few equations are added to those of the trees.
    invertible = records <= _MOST_RECORDS or equations <= 1.25 * _MOST_EQUATIONS
    if not invertible or _iterates_sooner(system):
        noisy = System(system.terms, system.totals, np.maximum(system.noise, _NOISY))
        return least_squares.by_iteration(noisy, np.random.default_rng(0)), 3, True
    if records <= min(_MOST_RECORDS, 1.3 * equations):
        return least_squares.by_records(system), _rounds(records**3 / 3), False
    if records <= _MOST_RECORDS:
        system = least_squares.without_repeats(system)
    return least_squares.by_equations(system), _rounds(len(system) ** 2 * records), False


def _iterates_sooner(system: System) -> bool:
    side, longer = sorted(system.terms.shape)
    dense = side**2 * (min(longer, 3 * side) + 3 * side)
    return _ITERATION_COST * system.terms.nnz < dense and np.quantile(system.noise, 0.01) >= _NOISY


def _rounds(work: float) -> int:
    return int(np.clip(_WORK / work, 2, _MOST_ROUNDS))
