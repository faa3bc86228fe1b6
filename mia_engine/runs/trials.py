"""A batch of audits under defences or repairs, and which of them to confirm."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.findings import Out, ruling_out
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.usefulness import Measure, lead, measure_of, score_of
from mia_engine.runs.store import Run, State

_MOST_DEFENCES_CONFIRMED, _MOST_REPAIRS_CONFIRMED = 3, 4
_OF_THE_RECORDS = (
    "distribution-shift",
    "split-may-explain",
    "people-may-explain",
    "different-times",
    "matched-groups",
    "dependent-records",
    "people-on-both-sides",
    "duplicates",
    "duplicates-use-the-alarms",
)
# The audit that confirms a repair has more records and more shadows, and settles these.
_NOT_OF_A_REPAIR = (
    *_OF_THE_RECORDS,
    "few-records",
    "unnamed-people",
    "shadow-mismatch",
    "weak-attacks",
)


@dataclass(frozen=True)
class Trial:
    """One run of a batch, assessed for the release of the model that it would replace."""

    run: Run
    assessment: Assessment

    @property
    def result(self) -> Result:
        return self.assessment.result

    @property
    def judged(self) -> bool:
        """Whether its attacks have all ended."""
        result = self.result
        return (
            bool(result.working and (result.repair or not self.is_a_repair)) and not result.pending
        )

    @property
    def is_a_repair(self) -> bool:
        """A table's mend counts as one."""
        return self.result.spec.fix.is_set

    @property
    def measure(self) -> Measure:
        return measure_of(self.result, self.assessment.review)

    @property
    def score(self) -> float:
        """How useful it is, by the review's measure."""
        return score_of(self.result, self.measure)

    @property
    def change(self) -> float:
        """A repair's score less the original's, on the same records."""
        repair = self.result.repair
        return self.score - repair.before[self.measure.key] if repair else 0.0

    @property
    def merit(self) -> float:
        """The score, turned so that more is better."""
        return self.measure.merit(self.score)

    @property
    def standing(self) -> str | None:
        return self.assessment.standing if self.judged else None

    @property
    def is_undone_by_the_file(self) -> bool:
        """Whether it only hides answers that the attacker can work out from the model's file."""
        return any(one.code == "answers-defended" for one in self.assessment.findings)

    @property
    def leakage(self) -> Estimate | None:
        """The share that the strongest attack finds, at the tolerance's rate."""
        figure = self.assessment.counted.largest()
        return figure.estimate if figure else None

    @property
    def is_useless(self) -> bool:
        """Whether it keeps under half of a model's lead over guessing, or of a table's likeness."""
        repair = self.result.repair
        return bool(repair and lead(repair.after) < lead(repair.before) / 2)

    @property
    def is_promising(self) -> bool:
        """Whether it is worth confirming.

        A repair is chosen on a third of the records, which may be too few to settle its standing.
        """
        if not self.is_a_repair or self.standing != "undecided":
            return self.standing == "within" and not self.is_useless
        found, tpr = self.assessment, self.assessment.review.tolerance.tpr
        figures = [one.value for one in found.counted.records.values()]
        own = (one for one in found.findings if one.code not in _NOT_OF_A_REPAIR)
        doubted = ruling_out(Out.WITHIN, own) or found.counted.groups_likely_beyond(tpr)
        return max(figures, default=0) <= tpr and not (doubted or self.is_useless)

    @property
    def strongest_auc(self) -> float:
        """It tells apart two models that leak little far better than the members found do."""
        return max(self.result.working[name].auc for name in self.assessment.counted.working)


@dataclass(frozen=True)
class Delivered:
    """The repaired model's `file`, and the `run` that audited it."""

    run: str
    file: Path
    sha256: str


def are_repairs(trials: Sequence[Trial]) -> bool:
    return any(one.is_a_repair for one in trials)


def was_stopped(trials: Sequence[Trial]) -> bool:
    """Whether one was cancelled or killed, and so may yet turn out to be the best."""
    return any(one.run.state in (State.CANCELLED, State.INTERRUPTED) for one in trials)


def confirmed(trials: Sequence[Trial]) -> Trial | None:
    """The fresh audit that found its setting within the tolerance: the most useful, of several."""
    held = (one for one in trials if one.standing == "within" and not one.is_useless)
    checks = {one.run.confirms: one for one in held}
    return next((checks[one.run.id] for one in candidates(trials) if one.run.id in checks), None)


def outcome_of(trials: Sequence[Trial]) -> Outcome:
    """A batch passes once a setting is confirmed, and fails if every setting is beyond."""
    if confirmed(trials):
        return Outcome.PASS
    beyond = trials and all(one.standing == "beyond" for one in trials)
    return Outcome.FAIL if beyond else Outcome.OPEN


def candidates(trials: Sequence[Trial]) -> list[Trial]:
    """The settings that are worth confirming, the most useful first."""
    promising = [one for one in trials if one.is_promising and not one.run.confirms]
    offered = (one for one in promising if not one.result.spec.mend.to_compare)
    return sorted(offered, key=lambda one: -one.merit)


def next_to_confirm(trials: Sequence[Trial]) -> Trial | None:
    """The setting to audit afresh, since the best of many looks better than it is.

    After a repair has failed, only one that leaks less is tried.
    """
    checks = {one.run.confirms: one for one in trials if one.run.confirms}
    if len(checks) >= (
        _MOST_REPAIRS_CONFIRMED if are_repairs(trials) else _MOST_DEFENCES_CONFIRMED
    ):
        return None
    failed_at, held = 1.0, confirmed(trials)
    for one in candidates(trials):
        if (check := checks.get(one.run.id)) is None:
            if not one.is_a_repair or one.strongest_auc < failed_at:
                return one
        elif check is held or (one.is_a_repair and _blames_the_records(check)):
            return None
        elif one.is_a_repair and check.judged:
            failed_at = min(failed_at, one.strongest_auc)
    return None


def _blames_the_records(check: Trial) -> bool:
    """Whether any other repair would be left undecided in the same way."""
    doubt = check.assessment.against(Out.WITHIN) if check.judged else None
    return bool(doubt and doubt.code in _OF_THE_RECORDS)


def best_trade_offs(trials: Sequence[Trial]) -> set[str]:
    """The runs that no other beats on both usefulness and leakage."""
    points = {
        one.run.id: (one.merit, -one.leakage.value)
        for one in trials
        if one.judged and one.leakage and not (one.run.confirms or one.is_undone_by_the_file)
    }
    return {
        run
        for run, own in points.items()
        if not any(
            other != own and other[0] >= own[0] and other[1] >= own[1] for other in points.values()
        )
    }
