"""What a result means to a reviewer. Every gate, screen, table and report takes it from here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from mia_engine.review import attackers, canaries, unnamed
from mia_engine.review.doubts import findings_of, group_differs, is_reliable, leak_stands
from mia_engine.review.figures import Counted, Figure, clearest, larger
from mia_engine.review.file import STATE_THE_RELEASE, findings_of_file, for_a_leak
from mia_engine.review.findings import Finding, Out, ruling_out, worst_first
from mia_engine.review.handicaps import stopped_early
from mia_engine.review.own_bound import OwnBound
from mia_engine.review.proof import Proof
from mia_engine.review.release import as_released
from mia_engine.review.repair import findings_of_repair, to_mend
from mia_engine.review.result import Level, Result, Standing, ToleranceFinding
from mia_engine.review.result.groups import Group
from mia_engine.review.tolerance import Judgement, with_own_bound
from mia_engine.review.verdict import bound_figure, leak_figure
from mia_engine.spec.presets import READ_THE_FILE
from mia_engine.spec.review import Review

# The share of an attack's false alarms that records on both sides may use up.
_ALARMS_SPARED = 0.1


class Outcome(IntEnum):
    """What a gate makes of an answer. Each value is the command's exit status."""

    PASS = 0
    FAIL = 3
    OPEN = 4


_OF_STANDING = {"within": Outcome.PASS, "beyond": Outcome.FAIL, "undecided": Outcome.OPEN}


def assess(result: Result, review: Review) -> "Assessment":
    return Assessment(result, review)


@dataclass(frozen=True)
class Assessment:
    """A result under a review. The verdict is a stored one, and all else is by today's rules.

    `stored` is all of the evidence. Answers and figures come from `result`.
    """

    stored: Result
    review: Review

    @cached_property
    def result(self) -> Result:
        """The evidence that bears on the stated release."""
        return as_released(self.stored, self.review)

    @property
    def level(self) -> Level:
        return self.result.verdict.level

    @property
    def standing(self) -> Standing | None:
        return self.tolerance.standing if self.tolerance else None

    @property
    def verdict_outcome(self) -> Outcome:
        """The gate on a leak. An old run's `no-evidence` may not pass today."""
        if self.level == "leak":
            return Outcome.FAIL
        passes = self.level == "no-evidence" and not self.against(Out.NO_EVIDENCE)
        return Outcome.PASS if passes else Outcome.OPEN

    @property
    def outcome(self) -> Outcome:
        """The one answer: that of the tolerance, or without one that of the verdict."""
        return _OF_STANDING[self.standing] if self.standing else self.verdict_outcome

    @cached_property
    def is_reliable(self) -> bool:
        """Whether the figures can be quoted as the model's doing."""
        return is_reliable(self.result)

    @cached_property
    def counted(self) -> Counted:
        """The figures of the attacks that count under this review."""
        return Counted.under(self.review, unnamed.as_read(self.result))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        own = findings_of(self.result)
        if self.review.keeps_the_file:
            own = tuple(
                replace(one, slight=True) if one.code == "file-misfit" else one for one in own
            )
        said = {one.code for one in own}
        more = [one for one in self._findings_of_review() if one.code not in said]
        return worst_first([*own, *more])

    def against(self, what: Out) -> Finding | None:
        """The worst finding that rules this out."""
        return ruling_out(what, self.findings if what is Out.NO_EVIDENCE else self._bearing)

    @cached_property
    def tolerance(self) -> ToleranceFinding | None:
        """The standing, if a tolerance is set: on the members found, on own risk, or on both."""
        if not self.review.tolerance.own_share:
            return self._on_members_found
        own = OwnBound(self.counted, self.review, self._bearing, self.is_reliable).standing()
        return with_own_bound(self._on_members_found, own, self.counted, self.review)

    @cached_property
    def _on_members_found(self) -> ToleranceFinding | None:
        """That part of the standing. It holds however many rows a person may have."""
        if not self.review.tolerance.tpr:
            return None
        found = self._judgement.standing()
        if found.standing != "undecided" or not unnamed.may_hide_people(self.result):
            return found
        # Asking helps unless something else would leave it undecided, whatever the answer.
        others = [one for one in self._bearing if one.code != "unnamed-people"]
        counted, leaks = Counted.under(self.review, self.result), Proof(self.result).shows_a_leak
        reliable = leaks or not ruling_out(Out.FIGURES, others)
        plain = Judgement(counted, self.review, others, reliable, leaks).standing()
        if plain.standing == "undecided" and ruling_out(Out.WITHIN, others):
            return found
        sentences = found.summary.removesuffix(found.remedy).strip()
        if plain.standing != "undecided":
            sentences += f" With one row a person, it would be {plain.standing}."
        summary = f"{sentences} {unnamed.ANSWERS}"
        return found.replace(summary=summary, remedy=unnamed.ANSWERS, records_needed=None)

    @cached_property
    def groups_beyond(self) -> list[Group]:
        """The groups that put the model beyond the tolerance, or would alone, the surest first."""
        tpr, found = self.review.tolerance.tpr, self._on_members_found
        beyond = self.counted.groups_beyond(tpr) if found and found.standing == "beyond" else []
        return list({row.group: row for row, _ in beyond}.values())

    @cached_property
    def figure(self) -> Figure | None:
        """The headline figure: the largest that the answer rests on, if any can be relied on."""
        if not self.is_reliable:
            return None
        if self._on_members_found:
            return self.counted.largest()
        read = self.counted.result
        if self.level != "leak" or not (proof := Proof(read)).shows_a_leak:
            return bound_figure(read)
        figure = leak_figure(proof)
        people = clearest(read, proof.of_people, of_people=True) if proof.of_people else None
        same_scale = people and (people.kind, people.chance) == (figure.kind, figure.chance)
        return larger(figure, people) if same_scale else figure

    @property
    def next_step(self) -> str:
        """The one thing that would most help to reach a release, or to end a doubt."""
        if self.tolerance and self.tolerance.remedy:
            return self.tolerance.remedy
        if self.standing == "beyond":
            if attack := self._attack_on_the_file:
                served = assess(self.stored, self.review.model_copy(update={"release": "served"}))
                return for_a_leak(self.result, attack, may_keep=served.standing != "beyond")
            return to_mend(self.result)
        if self.standing == "within":
            accepted = "that this leak is accepted" if self.level == "leak" else "the decision"
            return f"Record {accepted}, and by whom."
        if self.outcome is Outcome.OPEN:
            doubt = self.against(Out.NO_EVIDENCE)
            return doubt.remedy if doubt and doubt.remedy else "Audit it again, by today's rules."
        decide = "Decide how much leakage is tolerable, and record it as a tolerance."
        if self._attack_on_the_file and self.review.release == "unstated":
            return f"{STATE_THE_RELEASE} {decide}"
        return decide

    @property
    def _attack_on_the_file(self) -> str | None:
        """The attack that gives the headline figure, if it is one that reads the file."""
        attack = self.figure.attack if self.figure else None
        return attack if attack in READ_THE_FILE else None

    @cached_property
    def _bearing(self) -> list[Finding]:
        """The findings, less those about attacks that do not count."""
        counted = set(self.counted.attacks)
        return [one for one in self.findings if not one.attacks or counted & set(one.attacks)]

    @cached_property
    def _judgement(self) -> Judgement:
        leaks = leak_stands(self.result)
        return Judgement(self.counted, self.review, self._bearing, self.is_reliable, leaks)

    def _findings_of_review(self) -> Iterator[Finding]:
        result, review, limit = self.result, self.review, self.review.tolerance
        if not result.working or result.pending:
            return
        # A model that is trained here has no file, unless the review says that it will have.
        has_file = not result.spec.subject.trained_here
        if result.facts.stores_rows and has_file and review.release == "unstated":
            yield Finding(
                "rows-may-be-released",
                "The model’s file holds training rows, and whether it is released is not stated.",
                STATE_THE_RELEASE,
            )
        if result.shadows_stopped_at:
            yield stopped_early(self.counted, limit)
        reassures = self.level == "no-evidence" or limit.is_set
        yield from findings_of_file(result, review, reassures=reassures)
        if reassures and (weak := attackers.weak_attacks(self.counted, review)):
            yield weak if limit.is_set else replace(weak, slight=True)
        if planted := canaries.finding(result.canaries):
            yield planted
        if limit.is_set and result.verdict.recited:
            sentence = "The model recites training texts, which a tolerance does not measure."
            yield Finding("recites", sentence, "Remove repeats or train it less, and audit again.")
        if not limit.tpr:
            return
        # An attack accuses these as often as it does members, which uses up its false alarms.
        twins = sum(one.share for one in result.warnings if one.code == "duplicates")
        if twins * limit.tpr > _ALARMS_SPARED * limit.fpr:
            sentence = "Records in both groups may hide more at this rate of false alarms."
            yield Finding("duplicates-use-the-alarms", sentence, "Remove them.", share=twins)
        beyond = [row for row, _ in self.counted.groups_beyond(limit.tpr)]
        if beyond and all(row.differs for row in beyond):
            yield group_differs(result, beyond[0])
        yield from self._on_unchecked_groups()
        yield from findings_of_repair(self.counted, limit.tpr)

    def _on_unchecked_groups(self) -> Iterator[Finding]:
        result, counted = self.result, self.counted
        if result.groups is None or not counted.working:
            return
        held = {id(row) for row, _ in counted.groups}
        rows = counted.result.groups.rows if counted.result.groups else []
        lost = any(row.picked_at(counted.fpr) and id(row) not in held for row in rows)
        if not result.scored_all.keys() & set(counted.attacks):
            yield Finding(
                "groups-unchecked",
                "The attacks scored only a sample of the records, which may miss a small group.",
                "Add one that scores them all, such as loss.",
            )
        elif lost or not result.groups.is_complete:
            sentence = "An earlier release made this run, and held no group to this tolerance."
            yield Finding("groups-unchecked", sentence, "Audit it again.")
