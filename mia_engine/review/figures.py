"""The figures that an answer may quote: which attacks count, and what the strongest finds."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.review.choice import best_of
from mia_engine.review.proof import Key, Proof, tested_people
from mia_engine.review.release import ON_THE_FILE, attacker_asked
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.groups import Group, Picked
from mia_engine.spec.review import Review

# The rates of false alarms at which a leak is quoted, the lowest that shows it being preferred.
QUOTED_RATES = (0.01, 0.1)


@dataclass(frozen=True)
class Figure:
    """One figure, with what guessing would give in its place.

    `found` is the share of members found, where `chance` is the rate of false alarms, and
    `at-most` is the same where only its upper bound is of interest. The next three are a test's
    own figure. It is of records, unless it is `of_people` or of one `group`.
    """

    kind: Literal["found", "at-most", "auc", "top-1%", "top-5%", "recited"]
    attack: str | None
    estimate: Estimate
    chance: float
    of_people: bool = False
    group: str = ""


def fewest_for(fpr: float) -> int:
    """The fewest non-members with which a rate of false alarms can be measured."""
    return math.ceil(1 / fpr)


@dataclass(frozen=True)
class Counted:
    """What some `attacks` of a result find at one rate of false alarms.

    Their lower bounds hold for all of them at once, those that have not ended included.
    """

    result: Result
    fpr: float
    attacks: tuple[str, ...]

    @classmethod
    def every_attack(cls, result: Result, fpr: float) -> Self:
        return cls(result, fpr, tuple(result.spec.attacks))

    @classmethod
    def under(cls, review: Review, result: Result) -> Self:
        """The attacks that are open to the review's attacker, given how the model is released."""

        attacker = attacker_asked(review, result)

        def counts(name: str) -> bool:
            if name in ON_THE_FILE and review.keeps_the_file:
                return False
            return attacker != "answers" or not result.spec.on_shadows(name)

        return cls(result, review.tolerance.fpr, tuple(filter(counts, result.spec.attacks)))

    def only(self, names: Collection[str]) -> Self:
        return replace(self, attacks=tuple(name for name in self.attacks if name in names))

    def at(self, fpr: float) -> Self:
        return replace(self, fpr=fpr)

    @property
    def working(self) -> list[str]:
        return [name for name in self.result.working if name in self.attacks]

    @cached_property
    def records(self) -> dict[str, Estimate]:
        """The share of members that each attack finds, where this rate can be measured."""
        result = self.result
        # Where the two sides differ, a leak is measured against non-members like the members.
        weighted = result.drift and result.drift.differ and Proof(result).shows_a_leak
        each = {
            name: one.weighted_tpr_at(self.fpr) if weighted else one.tpr_at(self.fpr)
            for name, one in result.working.items()
            if name in self.attacks
        }
        return {name: best_of(self._tried, one) for name, one in each.items() if one}

    @cached_property
    def people(self) -> dict[str, Estimate]:
        """The same for whole people. Where their tests are unsound, only the upper bounds hold."""
        people, sound = self.result.people_with_rows, tested_people(self.result)
        return {
            name: best_of(self._tried, found) if sound else found._replace(low=0)
            for name, one in (people.attacks if people else {}).items()
            if name in self.attacks and (found := one.tpr_at(self.fpr))
        }

    @cached_property
    def groups(self) -> list[tuple[Group, Picked]]:
        found = self.result.groups
        rows = [*found.rows, *found.of_sample] if found else []
        return [(row, one) for row in rows if (one := row.picked_at(self.fpr, self.attacks))]

    def groups_beyond(self, tpr: float) -> list[tuple[Group, Picked]]:
        """The groups whose figure is surely above this tolerance, the surest first."""
        beyond = [one for one in self.groups if one[1].at_least > tpr]
        return sorted(beyond, key=lambda one: -one[1].at_least)

    def groups_likely_beyond(self, tpr: float) -> list[tuple[Group, Picked]]:
        """Those that more non-members like their own would put beyond it, the surest first."""
        likely = [one for one in self.groups if one[1].likely_lead > tpr]
        return sorted(likely, key=lambda one: -one[1].likely_lead)

    def strongest(self, *, of_people: bool = False) -> Figure | None:
        """The highest figure. One that may be nothing at all yields to one that is not."""
        each = self.people if of_people else self.records
        name = max(each, key=lambda one: (each[one].low > 0, each[one].value), default=None)
        return Figure("found", name, each[name], self.fpr, of_people) if name else None

    def largest(self) -> Figure | None:
        """The strongest figure for records or, if it is larger, for whole people."""
        people = self.strongest(of_people=True) if tested_people(self.result) else None
        return larger(self.strongest(), people)

    @property
    def _tried(self) -> int:
        return sum(name not in self.result.not_run for name in self.attacks)


def larger(*figures: Figure | None) -> Figure | None:
    return max(filter(None, figures), key=lambda one: one.estimate.value, default=None)


def highest(found: Collection[Estimate]) -> Estimate:
    """The lower bounds hold for all at once, so each end of the highest is the highest end."""
    return Estimate(*(max(ends) for ends in zip(*found, strict=True)))


def clearest(result: Result, proven: Sequence[Key], *, of_people: bool = False) -> Figure:
    """The figure that shows a leak best, given the tests that `proved` it.

    That is the share found at the lowest rate of false alarms at which an attack clearly beats
    guessing, or else the figure of the surest test.
    """
    for rate in QUOTED_RATES:
        counted = Counted.every_attack(result, rate)
        each = counted.people if of_people else counted.records
        if clear := [name for name, _ in proven if name in each and each[name].low > rate]:
            name = max(clear, key=lambda one: each[one].value)
            return Figure("found", name, each[name], rate, of_people)
    if of_people and (people := result.people):
        name, test = min(proven, key=lambda key: people.attacks[key[0]].tests[key[1]].p_value)
        own, share = people.attacks[name].tests[test], people.members / people.judged
        found = Estimate(own.value, *own.interval)
    else:
        name, test = min(proven, key=lambda key: Proof(result).of_test(*key))
        scored = result.working[name].sample or result.facts
        found, share = figure_of_test(result, name, test), scored.members / scored.records
    found = best_of(len(result.working) + len(result.pending), found)
    if test == "auc":
        return Figure("auc", name, found, 0.5, of_people)
    return Figure("top-1%" if test == "top-1%" else "top-5%", name, found, share, of_people)


def figure_of_test(result: Result, name: str, test: str, *, adjusted: bool = False) -> Estimate:
    """A test's figure: the AUC, or the share of members at the top.

    It is `adjusted` on request, and always where the two sides differ.
    """
    attack = result.working[name]
    if attack.adjusted is None or not (adjusted or (result.drift and result.drift.differ)):
        return Estimate(attack.tests[test].value, *attack.tests[test].interval)
    chance, scale = 0.5, 1.0
    if test in TOP_SHARES:
        scored = attack.sample or result.facts
        chance = scored.members / scored.records
        scale = chance * (1 - chance) / TOP_SHARES[test]
    left = attack.adjusted.tests[test]
    return Estimate(
        *(min(1, max(0, chance + scale * one)) for one in (left.excess, *left.interval))
    )
