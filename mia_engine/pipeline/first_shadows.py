"""Looking at an attack's figures while its shadows double: to show them, and to stop if it can."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.progress import Progress
from mia_engine.core.seeds import subseed
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.summary import curves, read_off
from mia_engine.review.result.attacks import Estimate, estimate
from mia_engine.review.result.guess import Reading
from mia_engine.review.stopping import may_stop
from mia_engine.shadows.settings import FEWEST_SHADOWS
from mia_engine.spec.spec import Spec

# A first reading is worth its own time only if the remaining shadows take longer than this.
# Later readings take longer, and need more.
_WAIT_SECONDS = 1.2


def worth_stopping_at(
    spec: Spec, name: str, evidence: Evidence, show: Callable[[Reading], None] | None
) -> Iterator[Evidence]:
    """Train the first shadows, and yield them whenever a quick look is beyond the tolerance.

    Provisional figures go to `show`. Only those depend on the clock.
    """
    records, trainer, planned = evidence.records, evidence.shadow_trainer, spec.shadows.count
    # Where the groups differ, a plain figure could be that difference alone.
    if trainer is None or evidence.banks or evidence.stopped_at() or not evidence.alike:
        return
    for count in trainer.early_counts(records, spec.seed):
        decides = may_stop(spec, count)
        if not (decides or show):
            continue
        before = len(trainer.trainer.fresh)
        shadows = trainer.train(records, spec.seed, span=(0, count / planned), first=count)
        each = (shadows.models[0].facts.seconds or 0) / evidence.workers.count
        if each * (planned - count) < _WAIT_SECONDS * count / FEWEST_SHADOWS:
            show = None
        look = _Look(spec, name, replace(evidence, banks={(False, False): shadows}))
        if show and len(trainer.trainer.fresh) > before and (reading := look.reading()):
            show(reading)
        if decides and (found := look.found(spec.tolerance.fpr)) and found.low > spec.tolerance.tpr:
            yield look.evidence


@dataclass(frozen=True)
class _Look:
    """An attack in its quick form, on the `evidence` of the first shadows."""

    spec: Spec
    name: str
    evidence: Evidence

    @cached_property
    def scores(self) -> np.ndarray:
        attack = ATTACKS[self.name]
        settings = self.spec.attacks[self.name].model_copy(update=attack.early_settings)
        return attack.run(replace(self.evidence, progress=Progress()), settings).values

    @cached_property
    def _curves(self) -> dict[str, np.ndarray]:
        records, seed = self.evidence.records, subseed(self.spec.seed, "metrics")
        return curves(records.member, self.scores, None, seed, records.person)

    def found(self, fpr: float) -> Estimate | None:
        tpr, interval = read_off(self._curves, "tpr", fpr)
        return estimate(tpr, (interval[0], interval[1]) if interval else None)

    def reading(self) -> Reading | None:
        member = self.evidence.records.member
        rate = 0.01 if (~member).sum() >= 300 else 0.1
        if not (found := self.found(rate)):
            return None
        return Reading(
            attack=self.name,
            shadows=len(self.evidence.shadows().models),
            planned=self.spec.shadows.count,
            auc=Roc.of(member, self.scores).auc,
            fpr=rate,
            tpr=found.value,
            tpr_interval=found.interval,
        )
