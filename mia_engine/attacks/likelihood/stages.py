"""Ali et al.'s stages: a preparation, then any indicator that suits it. review/ decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mia_engine.attacks.attack import Scores, Size
from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.likelihood.indicators import NOISY, Readings, indicate
from mia_engine.attacks.likelihood.probes import Probe, perturbation, read_phi
from mia_engine.attacks.likelihood.settings import AdversarialSettings, OfflineSettings
from mia_engine.core.errors import NotApplicableError
from mia_engine.models.capability import Capability
from mia_engine.shadows.bank import Shadows

# Querying a network once on every record, and a gradient, as shares of the time to train it.
_QUERY_COST, _GRADIENT_COST = 0.05, 0.12


@dataclass(frozen=True)
class Preparation:
    """`online` uses IN shadows too. `soft` gives the pool the target's soft labels."""

    online: bool
    soft: bool = False

    def needs(self, settings: OfflineSettings) -> set[Capability]:
        needs = {Capability.OWN_SHADOWS, Capability.POOL} if self.soft else {Capability.SHADOWS}
        if isinstance(settings, AdversarialSettings):
            return needs | {Capability.GRADIENTS}
        return needs | {Capability.NETWORK} if settings.indicator in NOISY else needs

    def seconds(self, settings: OfflineSettings, size: Size) -> float:
        return 0.2 + sum(self._costs(settings)) * size.shadows * size.model_seconds / size.workers

    def run(self, evidence: Evidence, settings: OfflineSettings) -> Scores:
        return self.scores(evidence, settings, [settings.indicator])[0]

    def each_indicator(self, evidence: Evidence, settings: OfflineSettings) -> dict[str, Scores]:
        """The scores of every indicator that suits this preparation and the model."""
        names = ["lr-f", "lr-n", "lr-p", "lr-o"] if self.online else ["lr-f", "lr-p"]
        if Capability.NETWORK not in evidence.target.capabilities:
            names = [name for name in names if name not in NOISY]
        return dict(zip(names, self.scores(evidence, settings, names), strict=True))

    def scores(
        self, evidence: Evidence, settings: OfflineSettings, indicators: Sequence[str]
    ) -> list[Scores]:
        """Prepare once, and give the scores of each indicator."""
        costs = np.array(self._costs(settings)) + 1e-9
        trained, perturbed = np.cumsum(costs)[:2] / costs.sum()
        only_out = self.soft and not self.online
        shadows = evidence.shadows(soft=self.soft, only_out=only_out, span=(0, trained))
        copies = settings.copies if set(indicators) & set(NOISY) else 1
        signed = evidence.records.task.regresses

        def read(measured: np.ndarray, probe: Probe) -> Readings:
            models = [shadows.models[at] for at in measured]
            phi = read_phi(evidence, models, probe, settings.noise, copies, (perturbed, 1))
            target = read_phi(evidence, [evidence.target], probe, settings.noise, copies, (1, 1))
            return Readings(target[:, 0], phi, shadows.member[measured], signed)

        arrays: dict[str, np.ndarray] = {}
        if isinstance(settings, AdversarialSettings):
            views = []
            folds = _folds(shadows, settings.cross_fit)
            edges = np.linspace(trained, perturbed, len(folds) + 1)
            for fold, (fitted, measured) in enumerate(folds):
                delta = perturbation(
                    evidence,
                    [shadows.models[at] for at in fitted],
                    shadows.member[fitted],
                    settings.epsilon,
                    settings.steps,
                    (edges[fold], edges[fold + 1]),
                )
                views.append((measured, Probe.of(evidence).moved(delta)))
                arrays.setdefault("perturbation", delta.astype(np.float16))
            readings = [read(measured, probe) for measured, probe in views]
        elif copies > 1:
            readings = [read(np.arange(len(shadows.models)), Probe.of(evidence))]
        else:
            target = evidence.signals.phi
            readings = [Readings(target[None], shadows.phi[None], shadows.member, signed)]
        arrays |= {
            "target_phi": readings[0].target[0],
            "shadow_phi": readings[0].shadows[0].astype(np.float32),
            "shadow_member": readings[0].member,
        }
        best = getattr(settings, "best_copies", 1)
        score = partial(indicate, online=self.online, variance=settings.variance, best_copies=best)
        return [
            Scores(np.mean([score(name, one) for one in readings], axis=0), arrays=arrays)
            for name in indicators
        ]

    def _costs(self, settings: OfflineSettings) -> tuple[float, float, float]:
        """Training, perturbing and querying, for each shadow, in units of one model's training."""
        steps = settings.steps if isinstance(settings, AdversarialSettings) else 0
        queries = settings.copies if settings.indicator in NOISY else int(steps > 0)
        return float(self.soft), steps * _GRADIENT_COST, queries * _QUERY_COST


def _folds(shadows: Shadows, cross_fit: bool) -> list[tuple[np.ndarray, np.ndarray]]:
    """Which shadows find the perturbation, and which measure it. Pairs stay together."""
    every = np.arange(len(shadows.models))
    if not cross_fit:
        return [(every, every)]
    first, second = np.split(every, [len(every) // 4 * 2])
    for part in (first, second):
        inside = shadows.member[part].sum(axis=0)
        if min(inside.min(), len(part) - inside.max()) < 2:
            raise NotApplicableError(
                "Cross-fitting needs each record IN for two shadows and OUT for two, in each half "
                "of the shadows. Raise shadows.count to 8 or more."
            )
    return [(first, second), (second, first)]
