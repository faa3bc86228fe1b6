"""Whether a file's sums are the members'. This sees who they are, so nothing is tuned by it."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Self

import numpy as np

from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.solver import Solution
from mia_engine.attacks.equations.system import Leaves, Noise
from mia_engine.models.file.sums import Kind, Replay

_MOST_TREES = 100
# What a sum may be off by, as a variance, and still count as exact, or as read.
_EXACT, _NEAR = 1e-4, 0.01
# Sums hold unless they are off by this many times the variance that is allowed.
_OFF = 4
# The median square of a standard normal variable.
_MEDIAN_SQUARE = 0.455
# The share of the file's training rows that the train file may lack.
_FEW = 0.02
# A lead of this many standard errors is no chance.
_SURE = 3
_NAMES = {"count": "counts", "weight": "weights", "value": "values"}


@dataclass(frozen=True)
class Fit:
    """How well the members make up a part's sums.

    `squares` are what they leave of each sum, and `allowed` what its noise would leave. Other
    records would leave `by_chance`. The `lead` is how far the equations put the members ahead of
    the rest: 1 if the model was trained on them, and 0 if not.
    """

    kinds: np.ndarray
    squares: np.ndarray
    allowed: np.ndarray
    by_chance: float
    lead: float
    lead_error: float
    trained_on: float | None
    expected: float

    @classmethod
    def of(cls, replay: Replay, solution: Solution, member: np.ndarray) -> Self:
        prior = Prior.of(replay, len(member), int(member.sum()))
        used = prior.share / member.mean()
        kinds, squares, allowed = list[Kind](), [], []
        for batch in islice(replay.batches(solution.choice), min(solution.trees, _MOST_TREES)):
            leaves = Leaves.of(batch)
            usable = leaves.usable
            kinds += [leaves.kinds[at] for at in np.nonzero(usable)[1]]
            squares.append(leaves.left_by(used * member + prior.missing)[usable] ** 2)
            allowed.append(np.diagonal(leaves.errors(prior, Noise()), axis1=1, axis2=2)[usable])
        held_back = max(0, prior.share * (1 - used))
        estimate, weight = solution.first.estimate, 1 / (solution.first.doubt + prior.variance)
        means = [np.average(estimate[side], weights=weight[side]) for side in (member, ~member)]
        scatter = np.mean(weight * (estimate - np.average(estimate, weights=weight)) ** 2)
        error = np.sqrt(scatter * sum(1 / weight[side].sum() for side in (member, ~member)))
        return cls(
            np.array(kinds),
            np.concatenate(squares),
            np.concatenate(allowed) + prior.blur + held_back,
            prior.share * (1 - prior.share) + prior.variance,
            float(means[0] - means[1]) / used,
            float(error) / used,
            replay.trained_on,
            member.sum() * replay.share,
        )

    @property
    def fits(self) -> Literal["yes", "partly", "no", "unknown"]:
        leads = self.lead > _SURE * self.lead_error
        if not self._off(_EXACT) and (leads or np.median(self.allowed) < _NEAR):
            return "partly" if abs(self._surplus) > _FEW else "yes"
        # Values alone may be off because we replay them wrongly, so they must show more.
        miscounted = not leads and set(self._off(_NEAR)) - {"value"}
        if self.lead + _SURE * self.lead_error < (0.9 if miscounted else 0.25):
            return "no"
        return "partly" if leads else "unknown"

    @property
    def unexplained(self) -> float:
        """What is left beyond the noise, as a share of what other records would leave."""
        weight = 1 / (self.allowed + self.by_chance) ** 2
        excess = np.minimum(self.squares, 25 * (self.allowed + self.by_chance)) - self.allowed
        return max(0.0, float(np.average(excess, weights=weight)) / self.by_chance)

    def figures(self) -> dict[str, Any]:
        size = None if self.trained_on is None else round(self.trained_on)
        return {"fits": self.fits, "unexplained": self.unexplained, "trained_on": size}

    @property
    def shortfall(self) -> str:
        """Why a real attacker could find more in these sums than we did, if there is a reason."""
        if self.fits == "no":
            return "Its sums are over other rows than the members, and those rows were not tested."
        if self._surplus > _FEW:
            return (
                f"It was trained on {self.trained_on:,.0f} rows, where the train file gives "
                f"{self.expected:,.0f}. An attacker whose list has them all finds more."
            )
        if off := self._off(_NEAR):
            return (
                f"Its {' and '.join(_NAMES[kind] for kind in off)} are not the members' sums. It "
                "may have been trained on other rows or labels, or with weights or an offset."
            )
        return ""

    @property
    def _surplus(self) -> float:
        return self.trained_on / self.expected - 1 if self.trained_on else 0.0

    def _off(self, slack: float) -> list[str]:
        """The kinds of sum that do not hold. A handful of sums may be far off by chance."""
        ratios = self.squares / (self.allowed + slack) / _MEDIAN_SQUARE
        each = {kind: ratios[self.kinds == kind] for kind in _NAMES if kind in self.kinds}
        return [kind for kind, one in each.items() if np.median(one) > _OFF + 16 / len(one)]
