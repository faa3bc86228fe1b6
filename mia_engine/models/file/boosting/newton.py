"""Which leaves took a Newton step, and at what rate and penalties, from their splits' gains.

A split's gain follows from its two leaves' values and weights and those three settings. So the
gains show the settings that a file omits or misstates, and the leaves that were changed later.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.optimize import least_squares

from mia_engine.models.file.boosting.boosted import Tree

# The relative error of a step, if the settings were fitted, or written with six digits.
STEP_ERROR = 5e-6
_FORKS_TO_FIT = 40
# The fit starts from the best few of these penalties.
_STARTS = 3
_L2, _L1 = (0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0), (0.01, 0.3, 1.0, 3.0, 10.0, 100.0)
# Training may have been continued with other settings this many times.
_MOST_RULES = 4
_MOVED = (
    "Some of its leaves' values do not follow from their gradients, as under monotone constraints, "
    "smoothing or a refit. Only the values that could be checked were solved."
)


@dataclass(frozen=True)
class Rule:
    """The rate and the penalties that turn a leaf's sums into its value.

    Where XGBoost has `bounded` its steps, it leaves the L1 penalty out of the gains.
    """

    rate: float
    l2: float
    l1: float
    bounded: bool = False

    def __str__(self) -> str:
        l2, l1 = round(self.l2, 4), round(self.l1, 4)
        return f"a rate of {self.rate:.4g}, L2 of {l2:.4g} and L1 of {l1:.4g}"


@dataclass(frozen=True)
class Splits:
    """A tree's splits, each with its `gain` and its two `sides`: a leaf's place, or else -1.

    `more_l2` is what each leaf adds to the L2 penalty. The leaves that were `cut` stopped at a
    limit. Their values hold a `bias` besides their step. The gains may be off by a `tolerance`.
    """

    sides: np.ndarray
    gain: np.ndarray
    more_l2: np.ndarray
    cut: np.ndarray
    tolerance: float
    bias: float = 0.0


@dataclass(frozen=True)
class Stepped:
    """The `trees` with their steps, and the `rules` that fit them, of which some may be None.

    They are `whole` if every gain fits. Otherwise only leaves that a gain vouches for have steps.
    """

    trees: list[Tree]
    rules: list[Rule | None]
    whole: bool

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.whole else (_MOVED,)


@dataclass(frozen=True)
class _Forks:
    """The splits that end in two leaves, each a row."""

    tree: np.ndarray
    leaves: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    more_l2: np.ndarray
    gain: np.ndarray
    tolerance: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Tree], splits: Sequence[Splits]) -> Self:
        each = []
        for at, (tree, own) in enumerate(zip(trees, splits, strict=True)):
            weights = np.full(len(tree.values), np.nan) if tree.weights is None else tree.weights
            usable = ~own.cut & (tree.values != own.bias) & (weights > 0)
            kept = ((own.sides >= 0) & usable[own.sides]).all(axis=1)
            leaves = own.sides[kept]
            numbers = (tree.values[leaves] - own.bias, weights[leaves], own.more_l2[leaves])
            same = np.ones(len(leaves), int)
            each.append((at * same, leaves, *numbers, own.gain[kept], own.tolerance * same))
        return cls(*map(np.concatenate, zip(*each, strict=True)))

    def __len__(self) -> int:
        return len(self.tree)

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, one.name)[rows] for one in fields(self)))

    def gains(self, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
        """The gains that the leaves imply, times the rate's square, and those that are stated."""
        damped, pull = self.weights + self.more_l2 + rule.l2, rule.l1 * rule.rate
        children = (self.values**2 * damped).sum(axis=1)
        summed = (self.values * damped).sum(axis=1) + pull * np.sign(self.values).sum(axis=1)
        shrunk, whole = np.maximum(np.abs(summed) - pull, 0), self.weights.sum(axis=1) + rule.l2
        gain = children - shrunk**2 / whole
        if rule.bounded:
            gain += 2 * pull * (np.abs(self.values).sum(axis=1) - shrunk / whole)
        return gain / children, self.gain / children

    def misfit(self, rule: Rule) -> np.ndarray:
        implied, stated = self.gains(rule)
        return implied - stated * rule.rate**2

    def fit(self, rule: Rule) -> np.ndarray:
        """Marks the forks whose gains the rule gives."""
        return np.abs(self.misfit(rule)) < self.tolerance

    def with_best_rate(self, rule: Rule) -> Rule:
        for _ in range(8 if rule.l1 else 1):
            implied, stated = self.gains(rule)
            square = np.median(np.abs(implied) / np.maximum(stated, 1e-30))
            rule = replace(rule, rate=float(np.sqrt(square)) or 1.0)
        return rule


def with_steps(trees: Sequence[Tree], splits: Sequence[Splits], stated: Sequence[Rule]) -> Stepped:
    """Find each leaf's step. The rule that is `stated` for a tree is kept if its gains agree."""
    forks, rules = _Forks.of(trees, splits), list[Rule | None](stated)
    fitting = np.zeros(len(forks), bool)
    starts = np.searchsorted(forks.tree, np.arange(len(trees) + 1))
    spans = [slice(*starts[at : at + 2]) for at in range(len(trees))]
    for span, rule in zip(spans, stated, strict=True):
        fitting[span] = forks.take(span).fit(rule)
    for _ in range(_MOST_RULES):
        doubted = [at for at, one in enumerate(spans) if 2 * fitting[one].sum() < fitting[one].size]
        found = _fitted(forks.take(np.isin(forks.tree, doubted)), stated[0]) if doubted else None
        if found is None:
            break
        for at in doubted:
            rules[at], fitting[spans[at]] = _for_tree(forks.take(spans[at]), found)
    whole, as_stated, shown = bool(fitting.all()), rules == list(stated), []
    for at, (span, tree) in enumerate(zip(spans, trees, strict=True)):
        if not fitting[span].any() and not (whole and as_stated):
            rules[at] = None
        vouched = None if whole else forks.leaves[span][fitting[span]]
        shown.append(stepped(tree, splits[at], rules[at], vouched))
    return Stepped(shown, rules, whole)


def stepped(tree: Tree, splits: Splits, rule: Rule | None, only: np.ndarray | None = None) -> Tree:
    """The tree with the steps that this rule gives its leaves, or `only` some of them."""
    steps = np.full(len(tree.values), np.nan)
    if rule is None or not len(splits.gain):
        return replace(tree, steps=steps, penalty=steps)
    leaves = slice(None) if only is None else only
    steps[leaves] = (tree.values[leaves] - splits.bias) / rule.rate
    steps[splits.cut | (np.abs(steps) < 1e-9)] = np.nan
    penalty = (rule.l2 + splits.more_l2) * steps + rule.l1 * np.sign(steps)
    return replace(tree, steps=steps, penalty=penalty)


def vouched_for(tree: Tree, splits: Splits, rule: Rule) -> np.ndarray:
    """The leaves whose split has the gain that the rule gives it."""
    forks = _Forks.of([tree], [splits])
    return forks.leaves[forks.fit(rule)]


def _for_tree(forks: _Forks, rule: Rule) -> tuple[Rule, np.ndarray]:
    """The rule for one tree, which a schedule may have given a rate of its own."""
    fitting = forks.fit(rule)
    if fitting.any():
        return rule, fitting
    own = forks.with_best_rate(rule)
    agreeing = forks.fit(own)
    return (own, agreeing) if agreeing.sum() > max(1, len(forks) / 2) else (rule, fitting)


def _fitted(forks: _Forks, stated: Rule) -> Rule | None:
    """The simplest rule that gives the first of these gains, or else the one that gives most."""
    last = forks.tree[min(len(forks), _FORKS_TO_FIT) - 1]
    found: list[tuple[int, Rule]] = []
    for some in (forks.tree <= last, forks.tree == forks.tree[0]):
        own = forks.take(some)
        for free, bounded in ((0, False), (1, False), (2, False), (2, True))[: len(own) - 1]:
            rule = _least_misfit(own, replace(stated, bounded=bounded), free)
            count = int(own.fit(rule).sum())
            if count == len(own):
                # Where no split's gradient exceeds the L1 penalty, any larger one fits too.
                return None if own.fit(replace(rule, l1=2 * rule.l1 + 1)).all() else rule
            if count > free + 2:
                found.append((count, rule))
    return max(found, key=lambda one: one[0])[1] if found else None


def _least_misfit(forks: _Forks, stated: Rule, free: int) -> Rule:
    """Fits the rate, and the first `free` of the L2 and L1 penalties."""
    tried = product(_L2 if free else [stated.l2], _L1 if free > 1 else [stated.l1])
    rules = (forks.with_best_rate(replace(stated, l2=l2, l1=l1)) for l2, l1 in tried)
    starts = sorted(rules, key=lambda rule: np.median(np.abs(forks.misfit(rule))))
    for start in starts[:_STARTS]:
        if forks.fit(rule := _descended(forks, start, free)).mean() > 0.5:
            break
    return rule


def _descended(forks: _Forks, start: Rule, free: int) -> Rule:
    names = ("rate", "l2", "l1")[: free + 1]

    def as_rule(chosen: np.ndarray) -> Rule:
        return replace(start, **dict(zip(names, np.abs(chosen).tolist(), strict=True)))

    chosen = np.array([getattr(start, name) for name in names])
    # Leaves that a constraint has moved must not pull the fit, so it narrows step by step.
    for scale in (1.0, 1e-2, 1e-4, 1e-6):
        options = {"loss": "cauchy", "f_scale": scale, "x_scale": "jac", "gtol": None}
        found = least_squares(
            lambda one: forks.misfit(as_rule(one)), chosen, max_nfev=30, **options
        )
        chosen = found.x
    return as_rule(chosen)
