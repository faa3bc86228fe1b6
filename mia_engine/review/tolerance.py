"""Policy, kept apart from evidence: is the leak within what the reviewer will tolerate?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scipy.special import bdtrc

from mia_engine.core.wording import percent, percent_with
from mia_engine.review import attackers, notes, shortage
from mia_engine.review.figures import Counted, Figure
from mia_engine.review.findings import Finding, Out, ruling_out
from mia_engine.review.own_bound import Said, own_rule
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result import Standing, ToleranceFinding
from mia_engine.review.result.groups import Group, Picked
from mia_engine.review.settling import past_a_tie, to_settle
from mia_engine.spec.review import Review
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.words import OF_A_MODEL, Words

_WORSE = ("within", "undecided", "beyond")
# Where guessing would find this many members, finding none means that the top scores are tied.
_FOUND_BY_GUESSING = 5
# A group is mentioned if, taken alone, it would be beyond the tolerance at this level.
_SUSPECT = 0.01
_AGAINST = {
    "any": "",
    "answers": ", by an attacker with no {0.shadows}",
    "recipe": ", by an attacker who knows {0.recipe}",
}


def rule_of(limit: ToleranceSettings, words: Words = OF_A_MODEL) -> str:
    found = f"at most {percent(limit.tpr)} of members found at {percent(limit.fpr)} false alarms"
    rules = (
        [found + _AGAINST[limit.attacker].format(words)] if limit.tpr or not limit.own_share else []
    )
    return ", and ".join([*rules, own_rule(limit)] if limit.own_share else rules)


def with_own_bound(
    found: ToleranceFinding | None, own: Said, counted: Counted, review: Review
) -> ToleranceFinding:
    """The standing against both parts of a tolerance, which is the worse of the two.

    `found` is that against the members found, if they are bounded too.
    """
    if found is None:
        attacker = attackers.attacker_under(review, counted.result)
        policy = review.tolerance.model_copy(update={"attacker": attacker})
        found = ToleranceFinding(
            **policy.model_dump(),
            rule=rule_of(policy, counted.result.spec.subject.words),
            standing="within",
            summary="",
            records_needed=None,
            holds_for=attackers.strength(counted) if own.standing == "within" else None,
        )
    standing = max(found.standing, own.standing, key=_WORSE.index)
    parts = ((found.standing, found.remedy), (own.standing, own.remedy))
    remedy = " ".join(dict.fromkeys(one for part, one in parts if one and part == standing))
    said = found.summary.removesuffix(found.remedy).strip()
    # One doubt may leave both undecided, and is said once.
    more = [one for one in re.split(r"(?<=\.) ", own.sentences.strip()) if one not in said]
    return found.replace(
        standing=standing,
        own_standing=own.standing,
        summary=" ".join(filter(None, (said, *more, remedy))),
        remedy=remedy,
        holds_for=found.holds_for if standing == "within" else None,
        records_needed=found.records_needed if standing == "undecided" else None,
    )


@dataclass(frozen=True)
class Judgement:
    """What is `counted` against a review's tolerance, under the `findings` that bear on it.

    Figures that are not `reliable` show nothing, and only one that `shows_a_leak` can be beyond.
    """

    counted: Counted
    review: Review
    findings: Sequence[Finding]
    reliable: bool
    shows_a_leak: bool

    @property
    def tpr(self) -> float:
        return self.review.tolerance.tpr

    def standing(self) -> ToleranceFinding:
        """`beyond` if an attack surely finds more: of the records, the people, or one group.

        `within` if every attack surely finds less, and no finding rules that out.
        """
        counted, result = self.counted, self.counted.result
        if self.review.release == "published" and result.target and result.target.stores_rows:
            return self._answer(
                "beyond",
                "The model’s file holds training rows outright, and would be published.",
                remedy="Share its answers only, or use another kind of model.",
            )
        doubt = ruling_out(Out.WITHIN, self.findings)
        if not (figure := counted.largest()):
            if doubt and not counted.working and doubt.code != "weak-attacks":
                return self._undecided(doubt.brief or doubt.sentence, remedy=doubt.remedy)
            return self._without_a_figure()
        said = self._on_figures(figure)
        each = [*counted.records.values(), *counted.people.values()]
        # A result of the first release has no weighted figures to allow for a shift.
        allowed_for = result.drift or not result.warns_of("distribution-shift")
        if self.shows_a_leak and allowed_for and any(one.low > self.tpr for one in each):
            if figure.estimate.low <= self.tpr:
                said.append(f"Another surely finds more than {percent(self.tpr)}.")
            return self._answer("beyond", *said)
        if beyond := counted.groups_beyond(self.tpr):
            said.append(self._on_groups(beyond))
            explained = any(one.code == "group-differs" for one in self.findings)
            if self.reliable and result.groups_can_be_judged and not explained:
                return self._answer("beyond", *said, group=beyond[0][0].group)
        if self.tpr <= counted.fpr:
            hopeless = f"Guessing alone finds {percent(counted.fpr)}, so nothing can be within it."
            remedy = "Raise the tolerance, or lower its rate of false alarms."
            return self._undecided(*said, hopeless, remedy=remedy)
        if figure.estimate.high <= self.tpr < (most := max(one.high for one in each)):
            whose = (
                "" if any(one.high == most for one in counted.records.values()) else " of people"
            )
            said.append(f"Another may find up to {percent(most)}{whose}.")
        if doubt is None:
            return self._by_the_intervals(said)
        if doubt.code == "weak-attacks" and figure.estimate.value > self.tpr:
            # It seems beyond already, so a weaker attacker would not make it within.
            return self._by_the_intervals([*said, doubt.reason])
        shown = said if self.reliable else []
        why = doubt.brief or doubt.sentence
        return self._undecided(*shown, why, remedy=doubt.remedy, needed=doubt.records_needed)

    def _by_the_intervals(self, said: list[str]) -> ToleranceFinding:
        counted, result = self.counted, self.counted.result
        if not counted.records:
            return self._without_a_figure()
        for of_people, each in ((False, counted.records), (True, counted.people)):
            widest = max(each, key=lambda name: each[name].high, default=None)
            if widest is None or each[widest].high <= self.tpr:
                continue
            tied = counted.fpr * result.facts.members >= _FOUND_BY_GUESSING and not of_people
            if tied and each[widest].value == 0:
                return self._undecided(
                    said[0],
                    "Its highest scores are tied, and an attacker who picks among them by lot may "
                    "find more.",
                    remedy=past_a_tie(counted.fpr),
                )
            strongest = max(each, key=lambda name: each[name].value)
            name = strongest if each[strongest].value > self.tpr else widest
            figure = Figure("found", name, each[name], counted.fpr, of_people)
            needed, remedy = to_settle(result, figure, self.tpr)
            return self._undecided(*said, remedy=remedy, needed=needed)
        if result.people_with_rows and not counted.people:
            why = shortage.why_no_figure_of_people(counted)
            return self._undecided(*said, why.sentence, remedy=why.remedy)
        if exposed := counted.groups_likely_beyond(self.tpr):
            return self._undecided(
                *said,
                f"{notes.in_one_group(*exposed[0])}.",
                "That is likely beyond the tolerance, but not surely.",
                remedy=notes.MORE_OF_THE_GROUP,
            )
        return self._within(said)

    def _within(self, said: list[str]) -> ToleranceFinding:
        result, played = self.counted.result, attackers.strength(self.counted)
        if played != "recipe":
            has_a_file = self.review.release == "published" and not result.synthetic
            untold = ", as its file does not say" if has_a_file else ""
            said.append(f"This holds only for {attackers.weaker_attacker(self.counted)}{untold}.")
        if len(result.scored_all) < len(result.working):
            said.append("The shadow attacks held the groups to it on a sample of the records.")
        if suspects := [one for one in self.counted.groups if self._is_suspect(*one)]:
            row, picked = min(suspects, key=lambda one: self._chance_of(*one))
            said.append(notes.on_unsettled_group(row, picked))
        return self._answer("within", *said, holds_for=played)

    def _without_a_figure(self) -> ToleranceFinding:
        why = shortage.why_no_figure(self.counted)
        return self._undecided(why.sentence, remedy=why.remedy)

    def _on_figures(self, largest: Figure) -> list[str]:
        counted, result = self.counted, self.counted.result

        def share(figure: Figure) -> str:
            return percent_with(figure.estimate.value, figure.estimate.interval)

        finds = f"The strongest attack finds {share(largest)}"
        if largest.of_people and (records := counted.strongest()):
            finds += f" of whole people, and {share(records)} of single records"
        if largest.attack in ON_THE_FILE and largest.estimate.low > counted.fpr:
            finds += ", by reading the model’s file"
        return [f"{finds}.", notes.on_roughness(result, largest), notes.on_tie(result, largest)]

    def _on_groups(self, beyond: list[tuple[Group, Picked]]) -> str:
        (row, picked), names = beyond[0], {one.group for one, _ in beyond}
        others = f" Other groups beyond it: {len(names) - 1:,}." if len(names) > 1 else ""
        return f"{notes.on_lead(row, picked)}{others}"

    def _undecided(self, *sentences: str, **more: Any) -> ToleranceFinding:
        return self._answer("undecided", *sentences, **more)

    def _answer(
        self,
        where: Standing,
        *sentences: str,
        remedy: str = "",
        needed: int | None = None,
        **more: Any,
    ) -> ToleranceFinding:
        result, review = self.counted.result, self.review
        if review.keeps_the_file and ON_THE_FILE & result.spec.attacks.keys():
            sentences += ("Attacks on the model’s file are not counted, as it is not released.",)
        if where == "undecided":
            unread = (one for one in self.findings if one.code == "file-unread" and not one.slight)
            sentences += tuple(one.sentence for one in unread if one.sentence not in sentences)
        attacker = attackers.attacker_under(review, result)
        policy = review.policy().model_copy(update={"attacker": attacker})
        return ToleranceFinding(
            **policy.model_dump(),
            rule=rule_of(policy, result.spec.subject.words),
            standing=where,
            summary=" ".join(filter(None, (*sentences, remedy))),
            remedy=remedy,
            records_needed=needed,
            **more,
        )

    def _is_suspect(self, row: Group, picked: Picked) -> bool:
        seen_beyond = row.is_flagged_by(self.counted.attacks) and (picked.excess or 0) > self.tpr
        return seen_beyond or self._chance_of(row, picked) < _SUSPECT

    def _chance_of(self, row: Group, picked: Picked) -> float:
        """The chance of so many members picked out, in a group that is just at the tolerance."""
        alarms = max(self.counted.fpr, picked.non_members / max(1, row.non_members))
        return float(bdtrc(picked.members - 1, row.members, min(1, self.tpr + alarms)))
