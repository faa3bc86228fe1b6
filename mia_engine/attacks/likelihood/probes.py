"""Where networks are queried: at the records, at AMIA's perturbations, and at noisy copies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.progress import Span
from mia_engine.core.seeds import stream
from mia_engine.data.inputs import Inputs
from mia_engine.models.target import Target
from mia_engine.signals.measures import signals_of


@dataclass(frozen=True)
class Probe:
    """The audited records, perhaps moved. A move is measured as a share of each column's range.

    Pixels range from 0 to 1, and a table's numbers from their column's least to its greatest.
    Text, dates and empty cells never move.
    """

    inputs: Inputs
    labels: np.ndarray
    low: np.ndarray
    high: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        records = evidence.records
        encoded = records.encoded
        low, high = np.fmin.reduce(encoded.values), np.fmax.reduce(encoded.values)
        if encoded.image:
            low, high = np.zeros_like(low), np.ones_like(high)
        return cls(
            records.subjects, records.labels, low, high, (high - low) * records.subjects.movable
        )

    @property
    def values(self) -> np.ndarray:
        return self.inputs.encoded.values

    def room(self, most: float) -> tuple[np.ndarray, np.ndarray]:
        """The furthest that each cell can move down, and up."""
        reach = np.where(self.reach > 0, self.reach, np.inf)
        down, up = (
            np.nan_to_num((end - self.values) / reach).clip(-most, most).astype(np.float32)
            for end in (self.low, self.high)
        )
        return down, up

    def moved(self, shares: np.ndarray) -> Self:
        values = np.clip(self.values + shares * self.reach, self.low, self.high)
        return replace(self, inputs=self.inputs.with_values(values))


def perturbation(
    evidence: Evidence,
    models: Sequence[Target],
    member: np.ndarray,
    epsilon: float,
    steps: int,
    span: Span,
) -> np.ndarray:
    """Δx by i-FGSM within ‖Δx‖∞ ≤ ε, widening mean φ_in − mean φ_out (Ali et al., equation 16)."""
    probe, trainer = Probe.of(evidence), evidence.trainer
    weights = np.where(member, 1 / member.sum(axis=0), -1 / (~member).sum(axis=0))
    # Steps that add up to more than ε let a pixel that set off the wrong way come back.
    stride = epsilon * min(1.0, 2 / steps)

    def climb() -> np.ndarray:
        delta = np.zeros(probe.values.shape, dtype=np.float32)
        room = probe.room(epsilon)
        edges = np.linspace(*span, steps + 1)
        for step in range(steps if epsilon else 0):
            gradients = evidence.progress.track(
                _ask_each(evidence, _gradient, models, probe.moved(delta)),
                len(models),
                f"Perturbing the records, step {step + 1} of {steps}",
                (edges[step], edges[step + 1]),
            )
            total = np.zeros_like(delta)
            for gradient, weight in zip(gradients, weights.astype(np.float32), strict=True):
                total += gradient * weight[:, None]
            delta = np.clip(delta + np.float32(stride) * np.sign(total), *room)
        return delta

    return trainer.cache.remember(
        fingerprint("Δx in range", [model.key for model in models], member, epsilon, steps), climb
    )


def read_phi(
    evidence: Evidence,
    models: Sequence[Target],
    probe: Probe,
    noise: float,
    copies: int,
    span: Span,
) -> np.ndarray:
    """φ as (copies, networks, records). Every network is shown the same copies."""
    arguments = (probe, noise if copies > 1 else 0.0, copies, evidence.seed)

    def query() -> np.ndarray:
        answers = _ask_each(evidence, _phi, models, *arguments)
        label = "Querying the networks"
        return np.stack(list(evidence.progress.track(answers, len(models), label, span)), axis=1)

    keys, defence = [model.key for model in models], evidence.target.defence.model_dump()
    key = fingerprint("φ", keys, probe.values, probe.labels, *arguments[1:], defence)
    return evidence.trainer.cache.remember(key, query)


def _ask_each(
    evidence: Evidence, ask: Callable[..., np.ndarray], models: Sequence[Target], *arguments: Any
) -> Iterator[np.ndarray]:
    return evidence.workers.map(ask, ((model.portable(), *arguments) for model in models))


def _gradient(model: Target, probe: Probe) -> np.ndarray:
    return model.gradients(probe.inputs, probe.labels).astype(np.float32, copy=False)


def _phi(model: Target, probe: Probe, noise: float, copies: int, seed: int) -> np.ndarray:
    rows = []
    for copy in range(copies):
        shown = probe
        if copy:
            draw = stream(seed, "noisy copy", copy).standard_normal
            shown = probe.moved(noise * draw(probe.values.shape, dtype=np.float32))
        rows.append(signals_of(model.query(shown.inputs), probe.labels).phi)
    return np.array(rows)
