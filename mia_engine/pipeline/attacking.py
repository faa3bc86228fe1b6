"""Running one attack on the evidence that suits it, and judging its scores."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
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
from mia_engine.core.seeds import subseed
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.summary import curves, read_off
from mia_engine.models.capability import Capability, obstacle
from mia_engine.pipeline.guessing import Guesser
from mia_engine.review.blind import SplitCheck
from mia_engine.review.exposure import Scored
from mia_engine.review.judge import Judged, Unscored, judge
from mia_engine.review.people import p_values_if_people, person_level_figures
from mia_engine.review.result.attacks import NotRun, Sample
from mia_engine.review.result.file import Learnt
from mia_engine.review.result.guess import Reading
from mia_engine.shadows.settings import FEWEST_SHADOWS
from mia_engine.spec.estimate import attack_step
from mia_engine.spec.spec import Spec

# A first reading is worth its own time only if the remaining shadows take longer than this.
# Later readings take longer, and need more.
_WAIT_SECONDS = 1.2
_QUICK_MODEL_SECONDS = 0.6


@dataclass(frozen=True)
class AttackRunner:
    """Provisional figures go to `show`, if someone may be looking at the run while it works."""

    spec: Spec
    evidence: Evidence
    check: SplitCheck | None
    guesser: Guesser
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
                guessing = self.guesser.guessing()
                evidence, check, places = guessing.evidence, guessing.check, guessing.places
            evidence = replace(evidence, checkpoint=checkpoint, publish=publish, earlier=earlier)
            judged = self._judged(name, replace(evidence, keep_values=keep_values), check)
        except NothingToReadError as error:
            skipped = NotRun(status="skipped", reason=str(error), gap=False)
            return Unscored(skipped, Learnt(**error.file))
        except NotApplicableError as error:
            return Unscored(NotRun(status="skipped", reason=str(error)))
        except Exception as error:
            if _stops_the_audit(error, reads_parts=reads_parts):
                raise
            return Unscored(NotRun(status="failed", reason=explain(error)))
        return judged if places is None else self._of_sample(judged, places)

    def _judged(self, name: str, evidence: Evidence, check: SplitCheck | None) -> Judged:
        spec, attack, records = self.spec, ATTACKS[name], evidence.records
        if Capability.SHADOWS in spec.needs(name):
            with evidence.progress.step("shadows", "Training shadow models"):
                if attack.reads_early and self.show:
                    for reading in self._early_readings(name, evidence):
                        self.show(reading)
                evidence.shadows()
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
        return replace(judged, figures=figures, people=people)

    def _of_sample(self, judged: Judged, places: np.ndarray) -> Judged:
        """The same for all of the records, with scores of NaN outside the sample at `places`."""
        member = self.evidence.records.member
        values = np.full(len(member), np.nan)
        values[places] = judged.scores.values
        members = int(member[places].sum())
        sample = Sample(members=members, non_members=len(places) - members)
        return replace(judged, scores=Scores(values), figures=judged.figures.replace(sample=sample))

    def _early_readings(self, name: str, evidence: Evidence) -> Iterator[Reading]:
        """The attack's figures from the first shadows, and again as they double."""
        spec, records, trainer = self.spec, evidence.records, evidence.shadow_trainer
        # Where the groups differ, a plain figure could be that difference alone.
        if trainer is None or evidence.banks or not evidence.alike:
            return
        planned, rate = spec.shadows.count, 0.01 if (~records.member).sum() >= 300 else 0.1
        for count in trainer.early_counts(records, spec.seed):
            before = len(trainer.trainer.fresh)
            shadows = trainer.first(records, spec.seed, count, (0, count / planned))
            each = (shadows.models[0].facts.seconds or 0) / evidence.workers.count
            if each * (planned - count) < _WAIT_SECONDS * count / FEWEST_SHADOWS:
                return
            if len(trainer.trainer.fresh) == before:
                continue
            early = replace(evidence, banks={(False, False): shadows}, progress=Progress())
            values = ATTACKS[name].run(early, spec.attacks[name]).values
            seed = subseed(spec.seed, "metrics")
            tpr, interval = read_off(
                curves(records.member, values, None, seed, records.person), "tpr", rate
            )
            if tpr is not None and interval is not None:
                yield Reading(
                    attack=name,
                    shadows=count,
                    planned=planned,
                    auc=Roc.of(records.member, values).auc,
                    fpr=rate,
                    tpr=tpr,
                    tpr_interval=(interval[0], interval[1]),
                )


def _stops_the_audit(error: Exception, *, reads_parts: bool) -> bool:
    """A file may be damaged in any way, and the model's answers can still be audited."""
    if reads_parts:
        return isinstance(error, ClusterError | OSError)
    failed = isinstance(error, RunError | ArithmeticError | ValueError)
    return isinstance(error, InputError) or not failed
