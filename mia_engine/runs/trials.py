"""A batch of audits under defences, and which of them to confirm."""

from collections.abc import Sequence
from dataclasses import dataclass

from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.runs.store import Run

_MOST_CONFIRMATIONS = 3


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
        return bool(self.result.working) and not self.result.pending

    @property
    def score(self) -> float:
        score = self.result.facts.test_score
        assert score is not None, "Defences are tried only on a model with outputs."
        return score

    @property
    def merit(self) -> float:
        """The score, turned so that more is better."""
        return -self.score if self.result.facts.generates else self.score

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


def confirmed(trials: Sequence[Trial]) -> Trial | None:
    """The fresh audit that found its setting within the tolerance, as the first one had."""
    within = {one.run.id for one in candidates(trials)}
    checks = (one for one in trials if one.run.confirms in within)
    return next((one for one in checks if one.standing == "within"), None)


def outcome_of(trials: Sequence[Trial]) -> Outcome:
    """A batch passes once a setting is confirmed, and fails if every setting is beyond."""
    if confirmed(trials):
        return Outcome.PASS
    beyond = trials and all(one.standing == "beyond" for one in trials)
    return Outcome.FAIL if beyond else Outcome.OPEN


def candidates(trials: Sequence[Trial]) -> list[Trial]:
    """The settings within the tolerance, the most accurate first."""
    within = [one for one in trials if one.standing == "within" and not one.run.confirms]
    return sorted(within, key=lambda one: -one.merit)


def next_to_confirm(trials: Sequence[Trial]) -> Trial | None:
    """The setting to try next on a fresh split, since the best of many looks better than it is."""
    checks = [one for one in trials if one.run.confirms]
    if len(checks) >= _MOST_CONFIRMATIONS or confirmed(trials):
        return None
    tried = {one.run.confirms for one in checks}
    return next((one for one in candidates(trials) if one.run.id not in tried), None)


def best_trade_offs(trials: Sequence[Trial]) -> set[str]:
    """The runs that no other beats on both accuracy and leakage."""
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
