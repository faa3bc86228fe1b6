"""Policy, kept apart from evidence: is the leak within what the reviewer will tolerate?"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scipy.special import bdtrc

from mia_engine.core.wording import percent, percent_with, round_to_two_digits
from mia_engine.review import attackers, notes
from mia_engine.review.choice import best_of
from mia_engine.review.doubts import first_doubt
from mia_engine.review.result import Attacker, Result, Standing, ToleranceFinding
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.groups import Group, Picked
from mia_engine.shadows.settings import MOST_GUESSED_FROM

_HOPELESS = 100
_ALARMS_SPARED = 0.1
_FEW_DIVIDED = 0.01
# Where guessing would find this many members, finding none means that the top scores are tied.
_FOUND_BY_GUESSING = 5
# A group is mentioned if, taken alone, it would be beyond the tolerance at this level.
_SUSPECT = 0.01
_AGAINST = {
    "any": "",
    "answers": ", by an attacker with no shadow models",
    "recipe": ", by an attacker who knows how the model was trained",
}


def standing(
    result: Result, tpr: float, fpr: float, attacker: Attacker = "any"
) -> ToleranceFinding:
    """Where a result stands against a tolerance. What it holds for that one is not judged again."""
    stored = result.tolerance
    if stored and (stored.tpr, stored.fpr, stored.attacker) == (tpr, fpr, attacker):
        return stored
    return judge_tolerance(result, tpr, fpr, attacker)


def judge_tolerance(
    result: Result, tpr: float, fpr: float, attacker: Attacker = "any"
) -> ToleranceFinding:
    """`beyond` if an attack surely finds more, overall or in one group.

    `within` if every attack surely finds less, and nothing that was asked for is left unseen.
    """
    return _Judgement(result, tpr, fpr, attacker).finding()


def members_found(
    result: Result, fpr: float, attacker: Attacker = "any", only: Collection[str] | None = None
) -> dict[str, Estimate]:
    """What each attack that counts finds, with lower bounds that hold for all of them at once."""
    names = attackers.open_to(attacker, result, result.working if only is None else only)
    count = len(names) + len(attackers.open_to(attacker, result, () if only else result.pending))
    # Where the groups differ, a leak is measured against non-members who resemble the members.
    weighted = result.drift and result.drift.differ and result.verdict.level == "leak"
    each = {
        name: one.weighted_tpr_at(fpr) if weighted else one.tpr_at(fpr)
        for name, one in result.working.items()
        if name in names
    }
    return {name: best_of(count, one) for name, one in each.items() if one}


@dataclass(frozen=True)
class _Judgement:
    result: Result
    tpr: float
    fpr: float
    attacker: Attacker

    @cached_property
    def found(self) -> dict[str, Estimate]:
        return members_found(self.result, self.fpr, self.attacker)

    @cached_property
    def groups(self) -> list[tuple[Group, Picked]]:
        found = self.result.groups
        rows = [*found.rows, *found.of_sample] if found else []
        counted = attackers.open_to(self.attacker, self.result, self.result.working)
        each = (
            row.picked_at(self.fpr, counted if self.attacker == "answers" else None) for row in rows
        )
        return [(row, picked) for row, picked in zip(rows, each, strict=True) if picked]

    def finding(self) -> ToleranceFinding:
        result, tpr = self.result, self.tpr
        if not self.found:
            return self.answer("undecided", self.why_no_figure())
        name = max(self.found, key=lambda one: self.found[one].value)
        strongest, widest = self.found[name], max(self.found.values(), key=lambda one: one.high)
        summary = [
            f"The strongest attack finds {percent_with(strongest.value, strongest.interval)}.",
            notes.on_tie(result, name, self.fpr),
        ]
        # A result of the first release has no weighted figures to allow for a shift.
        allowed_for = result.drift or not result.warns_of("distribution-shift")
        surely = any(one.low > tpr for one in self.found.values())
        if result.verdict.level == "leak" and surely and allowed_for:
            if strongest.low <= tpr:
                summary.append(f"Another surely finds more than {percent(tpr)}.")
            return self.answer("beyond", *summary)
        if worst := self.group_beyond():
            row, sentence = worst
            if result.groups_can_be_judged:
                return self.answer("beyond", *summary, sentence, group=row.group)
            doubt = "That may come from how members and non-members differ, and not from the model."
            return self.answer("undecided", *summary, sentence, doubt)
        if tpr <= self.fpr:
            hopeless = f"Guessing alone finds {percent(self.fpr)}, so no model can be within that."
            return self.answer("undecided", *summary, hopeless)
        if strongest.high <= tpr < widest.high:
            summary.append(f"Another may find up to {percent(widest.high)}.")
        if unseen := self.unseen():
            return self.answer("undecided", *summary, unseen)
        if widest.high <= tpr:
            return self.within(*summary)
        if widest.value == 0 and self.fpr * result.facts.members >= _FOUND_BY_GUESSING:
            return self.answer(
                "undecided",
                summary[0],
                "Its highest scores are tied, and an attacker who picks among them by lot may "
                "find more. Judge it at a higher rate of false alarms.",
            )
        if strongest.value <= tpr:
            name = max(self.found, key=lambda one: self.found[one].high)
        needed, remedy = _to_settle(result, name, self.found[name], tpr)
        return self.answer("undecided", *summary, remedy, records_needed=needed)

    def answer(self, where: Standing, *sentences: str, **more: Any) -> ToleranceFinding:
        rule = f"at most {percent(self.tpr)} of members found at {percent(self.fpr)} false alarms"
        return ToleranceFinding(
            tpr=self.tpr,
            fpr=self.fpr,
            attacker=self.attacker,
            rule=rule + _AGAINST[self.attacker],
            standing=where,
            summary=" ".join(filter(None, sentences)),
            **{"records_needed": None, **more},
        )

    def why_no_figure(self) -> str:
        result = self.result
        if not result.working:
            return "No attack has given a result."
        if not attackers.open_to(self.attacker, result, result.working):
            return "No attack without shadow models has given a result. Add one, such as loss."
        kind = "non-members" if result.groups_are_alike else "non-members who resemble the members"
        return f"Measuring it takes at least {math.ceil(3 / self.fpr):,} {kind}."

    def group_beyond(self) -> tuple[Group, str] | None:
        """The group that is most surely beyond the tolerance, if any is, and that in words."""
        beyond = [(row, picked) for row, picked in self.groups if picked.at_least > self.tpr]
        if not beyond:
            return None
        row, picked = max(beyond, key=lambda one: one[1].at_least)
        names = {one.group for one, _ in beyond}
        others = f" Other groups beyond it: {len(names) - 1:,}." if len(names) > 1 else ""
        return row, (
            f"But in one group ({notes.name_of(row)}), {picked.members:,} of {row.members:,} "
            f"members are picked out, against {picked.non_members:,} of {row.non_members:,} "
            f"non-members: a lead of at least {percent(picked.at_least)}.{others}"
        )

    def unseen(self) -> str:
        """Why the figures cannot show the leak to be within the tolerance, however low."""
        result = self.result
        if doubt := first_doubt(result):
            return doubt
        if result.verdict.level == "inconclusive" or result.pending:
            return "The audit itself must be settled first."
        if not result.groups_are_alike:
            return "Members and non-members differ, which may hide more."
        if result.may_share_people:
            return "The rows seem to share people, which widens that. Name their column."
        if result.people and result.people.on_both_sides > _FEW_DIVIDED * result.people.total:
            return "People with rows on both sides may hide more. Split by person."
        if missing := attackers.open_to(self.attacker, result, result.missing):
            return f"{notes.on_missing(result, missing)} Make it run, or leave it out."
        if result.verdict.recited:
            return "But the model recites training texts, which this tolerance does not measure."
        if result.groups is None:
            return "The groups have not been compared yet."
        if not attackers.open_to(self.attacker, result, result.scored_all):
            return (
                "The attacks scored only a sample of the records, which may miss a small group. "
                "Add one that scores them all, such as loss."
            )
        twins = sum(one.share for one in result.warnings if one.code == "duplicates")
        # An attack accuses these as often as it does members, which uses up its false alarms.
        if twins * self.tpr > _ALARMS_SPARED * self.fpr:
            return "Records in both groups may hide more. Remove them."
        if self.attacker == "recipe" and (played := attackers.strength(result)) != "recipe":
            whom, remedy = attackers.WEAKER[played]
            return f"That holds only for {whom}. {remedy}"
        return ""

    def within(self, *summary: str) -> ToleranceFinding:
        played, limits = attackers.strength(self.result, self.attacker), []
        if played != "recipe":
            limits.append(f"This holds only for {attackers.WEAKER[played][0]}.")
        if self.result.groups and not self.result.groups.is_complete:
            limits.append("An earlier release made this run: no group was held to the tolerance.")
        if len(self.result.scored_all) < len(self.result.working):
            limits.append("The shadow attacks held the groups to it on a sample of the records.")
        if suspects := [one for one in self.groups if self.is_suspect(*one)]:
            row, picked = min(suspects, key=lambda one: self.chance_of(*one))
            limits.append(
                f"It is not settled for one group ({notes.name_of(row)}), where "
                f"{picked.members:,} of {row.members:,} members stand above the threshold."
            )
        return self.answer("within", *summary, *limits, holds_for=played)

    def is_suspect(self, row: Group, picked: Picked) -> bool:
        seen_beyond = row.flagged and (picked.excess or 0) > self.tpr
        return seen_beyond or self.chance_of(row, picked) < _SUSPECT

    def chance_of(self, row: Group, picked: Picked) -> float:
        """The chance of so many members picked out, in a group that is just at the tolerance."""
        alarms = max(self.fpr, picked.non_members / max(1, row.non_members))
        return float(bdtrc(picked.members - 1, row.members, min(1, self.tpr + alarms)))


def _to_settle(result: Result, name: str, figure: Estimate, tpr: float) -> tuple[int | None, str]:
    """How many records would decide it, and that as a sentence.

    An interval shrinks as the square root of the records, if the figure itself stays put.
    """
    value, low, high = figure
    margin = value - low if value > tpr else high - value
    factor = max(1.2, (margin / max(abs(value - tpr), 1e-9)) ** 2)
    sample = result.working[name].sample
    records = (sample or result.facts).records
    remedy = "That is too near the tolerance for more records to settle it."
    needed = None
    if factor <= _HOPELESS:
        needed = int(round_to_two_digits(records * factor))
        remedy = f"About {needed:,} records, in place of {records:,}, should settle it."
    guessed = result.warns_of("guessed-recipe") and attackers.needs_shadows(result, name)
    if needed and (sample or (guessed and needed > MOST_GUESSED_FROM)):
        remedy = (
            f"That takes about {needed:,} records, and shadows by a guess use at most "
            f"{MOST_GUESSED_FROM:,}. Give the model's recipe, or your own shadows, as well."
        )
    if 0 < (shadows := result.shadows.total) < 64:
        remedy += f" With 64 shadows in place of {shadows}, a stronger attack may settle it too."
    return needed, remedy
