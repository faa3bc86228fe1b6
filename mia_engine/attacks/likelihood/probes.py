"""Where networks are queried: at the records, at AMIA's perturbations, and at noisy copies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TYPE_CHECKING, Self

import numpy as np

from mia_engine.models.inputs import Inputs
from mia_engine.models.recipe import Network
from mia_engine.seeds import stream
from mia_engine.shadows.cache import fingerprint
from mia_engine.signals.defence import DefenceSettings
from mia_engine.signals.measures import Signals

if TYPE_CHECKING:
    from mia_engine.attacks.evidence import Evidence

Span = tuple[float, float]


@dataclass(frozen=True)
class Probe:
    """The audited records, perhaps moved. A move is measured as a share of each column's range.

    Pixels range from 0 to 1, and a table's numbers from their column's least to its greatest.
    Text and empty cells never move.
    """

    inputs: Inputs
    labels: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        inputs = evidence.records.inputs.take(slice(evidence.records.audited))
        low, high = np.fmin.reduce(inputs.values), np.fmax.reduce(inputs.values)
        if inputs.image:
            low, high = np.zeros_like(low), np.ones_like(high)
        return cls(inputs, evidence.records.labels, low, high)

    @property
    def reach(self) -> np.ndarray:
        return np.asarray((self.high - self.low) * ~self.inputs.categorical)

    def room(self, most: float) -> tuple[np.ndarray, np.ndarray]:
        """The furthest that each cell can move down, and up."""
        reach = np.where(self.reach > 0, self.reach, np.inf)
        down, up = (
            np.nan_to_num((end - self.inputs.values) / reach).clip(-most, most).astype(np.float32)
            for end in (self.low, self.high)
        )
        return down, up

    def moved(self, shares: np.ndarray) -> Self:
        values = np.clip(self.inputs.values + shares * self.reach, self.low, self.high)
        return replace(self, inputs=replace(self.inputs, values=values))


def perturbation(
    evidence: Evidence,
    keys: Sequence[str],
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
        delta = np.zeros(probe.inputs.values.shape, dtype=np.float32)
        room = probe.room(epsilon)
        edges = np.linspace(*span, steps + 1)
        for step in range(steps if epsilon else 0):
            gradients = evidence.progress.track(
                trainer.ask(_gradient, keys, repeat((probe.moved(delta),))),
                len(keys),
                f"Perturbing the records, step {step + 1} of {steps}",
                (edges[step], edges[step + 1]),
            )
            total = np.zeros_like(delta)
            for gradient, weight in zip(gradients, weights.astype(np.float32), strict=True):
                total += gradient * weight[:, None]
            delta = np.clip(delta + np.float32(stride) * np.sign(total), *room)
        return delta

    return trainer.cache.remember(
        fingerprint("Δx in range", list(keys), member, epsilon, steps), climb
    )


def read_phi(
    evidence: Evidence, keys: Sequence[str], probe: Probe, noise: float, copies: int, span: Span
) -> np.ndarray:
    """φ as (copies, networks, records). Every network is shown the same copies."""
    arguments = (probe, noise if copies > 1 else 0.0, copies, evidence.seed, evidence.defence)

    def query() -> np.ndarray:
        answers = evidence.trainer.ask(_phi, keys, repeat(arguments))
        label = "Querying the networks"
        return np.stack(list(evidence.progress.track(answers, len(keys), label, span)), axis=1)

    key = fingerprint(
        "φ",
        list(keys),
        probe.inputs.values,
        probe.labels,
        *arguments[1:-1],
        evidence.defence.model_dump(),
    )
    return evidence.trainer.cache.remember(key, query)


def _gradient(network: Network, probe: Probe) -> np.ndarray:
    return network.confidence_gradient(probe.inputs, probe.labels).astype(np.float32, copy=False)


def _phi(
    network: Network, probe: Probe, noise: float, copies: int, seed: int, defence: DefenceSettings
) -> np.ndarray:
    rows = []
    for copy in range(copies):
        shown = probe
        if copy:
            draw = stream(seed, "noisy copy", copy).standard_normal
            shown = probe.moved(noise * draw(probe.inputs.values.shape, dtype=np.float32))
        rows.append(Signals(defence.apply(network.predict(shown.inputs)), probe.labels).phi)
    return np.array(rows)
