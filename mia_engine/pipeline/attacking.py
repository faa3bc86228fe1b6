"""Running one attack on the evidence that suits it, and judging its scores."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Scores
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.errors import (
    ClusterError,
    InputError,
    NotApplicableError,
    NothingToReadError,
    RunError,
    explain,
)
from mia_engine.core.progress import Progress
from mia_engine.models.capability import Capability, obstacle
from mia_engine.pipeline.first_shadows import worth_stopping_at
from mia_engine.pipeline.guessing import Guesser
from mia_engine.review.blind import SplitCheck
from mia_engine.review.exposure import Scored
from mia_engine.review.judge import Judged, Unscored, judge
from mia_engine.review.people import p_values_if_people, person_level_figures
from mia_engine.review.result.attacks import NotRun, Sample
from mia_engine.review.result.file import Learnt
from mia_engine.review.result.guess import Reading
from mia_engine.spec.estimate import attack_step
from mia_engine.spec.spec import Spec

_QUICK_MODEL_SECONDS = 0.6


@dataclass(frozen=True)
class AttackRunner:
    """Provisional figures go to `show`, if someone may be looking at the run while it works.

    `stops` is given an attack's figures on the first so many shadows, and says if they are enough.
    """

    spec: Spec
    evidence: Evidence
    check: SplitCheck | None
    guesser: Guesser | None
    stops: Callable[[str, Judged, int], bool]
    show: Callable[[Reading], None] | None = None

    def order(self) -> list[str]:
        """The cheapest first, but the strongest before the others that wait for shadows."""
        spec = self.spec
        names = list(spec.attacks)
        waits = [at for at, name in enumerate(names) if Capability.SHADOWS in spec.needs(name)]
        start = min(waits, default=len(names))
        # Quick shadows keep no cheap attack waiting, so then only the very first goes before them.
        if (self.evidence.target.facts.seconds or math.inf) < _QUICK_MODEL_SECONDS:
            start = min(start, 1)
        names[start:] = sorted(names[start:], key=lambda one: not ATTACKS[one].reads_early)
        for name in spec.attacks:
            bases = [names.index(one) for one in ATTACKS[name].builds_on if one in names]
            if (last := max(bases, default=0)) > names.index(name):
                names.remove(name)
                names.insert(last, name)
        return names

    def run(
        self,
        name: str,
        scores: Mapping[str, Scored],
        checkpoint: Path,
        publish: Callable[[dict[str, Any]], None],
        keep_values: Callable[[dict[str, Any]], None],
    ) -> Judged | Unscored:
        """Run one attack, after those that gave `scores`. If it fails, the others go on.

        A long attack keeps its state in the file `checkpoint`, and can `publish` details.
        """
        needs, evidence, check, places = self.spec.needs(name), self.evidence, self.check, None
        if reason := obstacle(needs, evidence.target.capabilities):
            return Unscored(NotRun(status="skipped", reason=reason))
        reads_parts = Capability.PARTS in needs
        earlier = {one: scores[one][0] for one in ATTACKS[name].builds_on if one in scores}
        try:
            if evidence.is_uniform and not reads_parts:
                raise RunError(
                    "The model gives every record the same answer, so no attack can work."
                )
            if Capability.GUESS in needs or (Capability.SHADOWS in needs and evidence.must_guess):
                assert self.guesser is not None
                guessing = self.guesser.guessing()
                evidence, check, places = guessing.evidence, guessing.check, guessing.places
            evidence = replace(evidence, checkpoint=checkpoint, publish=publish, earlier=earlier)
            judged = partial(self._judged, name, check, places)
            return self._on_enough_shadows(name, replace(evidence, keep_values=keep_values), judged)
        except NothingToReadError as error:
            skipped = NotRun(status="skipped", reason=str(error), gap=False)
            return Unscored(skipped, Learnt(**error.file))
        except NotApplicableError as error:
            return Unscored(NotRun(status="skipped", reason=str(error)))
        except Exception as error:
            if _stops_the_audit(error, reads_parts=reads_parts):
                raise
            return Unscored(NotRun(status="failed", reason=explain(error)))

    def _on_enough_shadows(
        self, name: str, evidence: Evidence, judged: Callable[[Evidence], Judged]
    ) -> Judged:
        """The attack on all of the planned shadows, or on the first that settle the standing."""
        spec, progress = self.spec, evidence.progress
        if Capability.SHADOWS not in spec.needs(name):
            return judged(evidence)
        if evidence.table:
            evidence.table.shadows()
            return judged(evidence)
        with progress.step("shadows", "Training shadow models"):
            if ATTACKS[name].reads_early:
                for early in worth_stopping_at(spec, name, evidence, self.show):
                    found = judged(replace(early, progress=Progress()))
                    if self.stops(name, found, len(early.shadows().models)):
                        evidence.banks.update(early.banks)
                        return found
            evidence.shadows()
        return judged(evidence)

    def _judged(
        self, name: str, check: SplitCheck | None, places: np.ndarray | None, evidence: Evidence
    ) -> Judged:
        """`places` are those of the evidence's records, if they are a sample."""
        spec, attack, records = self.spec, ATTACKS[name], evidence.records
        with evidence.progress.step(attack_step(name), f"Running {attack.title}"):
            scores = attack.run(evidence, spec.attacks[name])
            judged = judge(scores, records.member, spec.decision.fpr, spec.seed, records.person)
            figures = judged.figures
            if check:
                adjusted = check.comparison.adjusted(
                    scores.values, scores.half, evidence.signals.loss
                )
                figures = figures.replace(adjusted=adjusted)
                if p_values := p_values_if_people(scores, records, spec.seed):
                    figures = figures.replace(if_people=p_values)
            people = person_level_figures(scores, records, spec.decision.fpr, spec.seed)
        judged = replace(judged, figures=figures, people=people)
        return judged if places is None else self._of_sample(judged, places)

    def _of_sample(self, judged: Judged, places: np.ndarray) -> Judged:
        """The same for all of the records, with scores of NaN outside the sample at `places`."""
        member = self.evidence.records.member
        values = np.full(len(member), np.nan)
        values[places] = judged.scores.values
        members = int(member[places].sum())
        sample = Sample(members=members, non_members=len(places) - members)
        return replace(judged, scores=Scores(values), figures=judged.figures.replace(sample=sample))


def _stops_the_audit(error: Exception, *, reads_parts: bool) -> bool:
    """A file may be damaged in any way, and the model's answers can still be audited."""
    if reads_parts:
        return isinstance(error, ClusterError | OSError)
    failed = isinstance(error, RunError | ArithmeticError | ValueError)
    return isinstance(error, InputError) or not failed
