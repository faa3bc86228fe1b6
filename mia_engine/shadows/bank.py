"""A set of trained shadows: a membership matrix, and their signals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mia_engine.data.records import Records
from mia_engine.errors import RunError
from mia_engine.models.recipe import Job
from mia_engine.seeds import stream, subseed
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.plan import shadow_membership
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.shadows.trainer import Trainer
from mia_engine.signals.measures import Signals

# Soft labels need some pool to act on, even where the audited records alone fill a shadow.
_LEAST_SOFT_SHARE = 0.25


@dataclass(frozen=True)
class Shadows:
    """`member` has a row for each shadow, and a column for each audited record."""

    member: np.ndarray
    keys: list[str]
    cache: Cache
    labels: np.ndarray
    training_size: int

    def signals(self) -> Iterator[Signals]:
        """One shadow at a time, since all their outputs together can be large."""
        return (Signals(self.cache.outputs(key), self.labels) for key in self.keys)

    @cached_property
    def phi(self) -> np.ndarray:
        return np.array([signals.phi for signals in self.signals()])

    @cached_property
    def test_accuracy(self) -> float:
        correct = np.array([signals.correct for signals in self.signals()])
        return float(correct[~self.member].mean())


def train_shadows(
    trainer: Trainer,
    records: Records,
    settings: ShadowSettings,
    seed: int,
    *,
    soft_labels: np.ndarray | None = None,
    only_out: bool = False,
    span: tuple[float, float] = (0, 1),
) -> Shadows:
    """Train shadows on shares of the audited records, topped up from the pool.

    `soft_labels` are the target's probabilities for every record. Only the pool is given them: on
    audited records they would carry the target's memory into the shadows.
    """
    member = shadow_membership(records.audited, int(records.member.sum()), settings.count, seed)
    if only_out:
        member[:] = False
    size, classes = records.shape.rows, len(records.classes)
    extra = round(settings.pool_share * size) or size - int(records.member.sum()) * (not only_out)
    if soft_labels is not None and not settings.pool_share:
        extra = max(extra, round(_LEAST_SOFT_SHARE * size))
    jobs = []
    for shadow, inside in enumerate(member):
        # The two shadows of a pair share their pool records, and differ only in the subjects.
        rng = stream(seed, "shadow pool", shadow if only_out else shadow // 2)
        own, pooled = np.flatnonzero(inside), rng.permutation(records.pool)[:extra]
        rows = np.append(own, pooled)
        labels = records.all_labels[rows]
        if soft_labels is not None:
            labels = np.vstack([np.eye(classes)[labels[: len(own)]], soft_labels[pooled]])
        jobs.append(Job(rows, labels, classes, subseed(seed, "shadow", shadow)))
    try:
        keys = trainer.train(jobs, records.audited, "Training shadow models", span)
    except RunError as error:
        raise RunError(f"A shadow model failed. {error}") from error
    return Shadows(member, keys, trainer.cache, records.labels, len(jobs[0].rows))
