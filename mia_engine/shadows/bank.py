"""A set of trained shadows: a membership matrix, and their signals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mia_engine.data.records import Records
from mia_engine.errors import RunError
from mia_engine.models.recipe import Job
from mia_engine.seeds import stream, subseed
from mia_engine.shadows.plan import shadow_membership
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.shadows.trainer import Trainer
from mia_engine.signals.defence import DefenceSettings
from mia_engine.signals.measures import Signals
from mia_engine.signals.outputs import Outputs

# Soft labels need some pool to act on, even where the audited records alone fill a shadow.
_LEAST_SOFT_SHARE = 0.25
_COMPARED = 16


@dataclass(frozen=True)
class Shadows:
    """`member` has a row for each shadow, and a column for each audited record.

    `outputs` reads one shadow's at a time, since all of them together can be large. The user's own
    shadows have no `keys` in the cache.
    """

    member: np.ndarray
    outputs: Callable[[int], Outputs]
    labels: np.ndarray
    training_size: int
    keys: Sequence[str] = ()

    @classmethod
    def given(cls, records: Records) -> Self:
        audited = slice(records.audited)
        member = np.array([inside for inside, _ in records.shadows])
        return cls(
            member[:, audited],
            lambda at: records.shadows[at][1].take(audited),
            records.labels,
            round(member.sum(axis=1).mean()),
        )

    def defended(self, defence: DefenceSettings) -> Self:
        return replace(self, outputs=lambda at: defence.apply(self.outputs(at)))

    def signals(self, shadow: int) -> Signals:
        return Signals(self.outputs(shadow), self.labels)

    @cached_property
    def phi(self) -> np.ndarray:
        return np.array([self.signals(at).phi for at in range(len(self.member))])

    @cached_property
    def scores(self) -> tuple[float, float]:
        """The shadows' mean accuracy, or R², on their training records and on unseen ones."""
        compared = [(self.signals(at), inside) for at, inside in enumerate(self.member[:_COMPARED])]
        train, test = np.mean(
            [(one.score(inside), one.score(~inside)) for one, inside in compared], axis=0
        )
        return float(train), float(test)


def train_shadows(
    trainer: Trainer,
    records: Records,
    settings: ShadowSettings,
    seed: int,
    *,
    teacher: Outputs | None = None,
    only_out: bool = False,
    span: tuple[float, float] = (0, 1),
) -> Shadows:
    """Train shadows on shares of the audited records, topped up from the pool.

    `teacher` has the target's outputs for every record. Only the pool gets them as soft labels: on
    audited records they would carry the target's memory into the shadows.
    """
    # After coin flips, even the number of members is something that the attacker must not know.
    members = records.audited // 2 if records.coin else int(records.member.sum())
    member = shadow_membership(records.audited, members, settings.count, seed)
    if only_out:
        member[:] = False
    size, classes = records.shape.rows, len(records.classes)
    extra = round(settings.pool_share * size) or size - int(records.member.sum()) * (not only_out)
    if teacher and not settings.pool_share:
        extra = max(extra, round(_LEAST_SOFT_SHARE * size))
    jobs = []
    for shadow, inside in enumerate(member):
        # The two shadows of a pair share their pool records, and differ only in the subjects.
        rng = stream(seed, "shadow pool", shadow if only_out else shadow // 2)
        own, pooled = np.flatnonzero(inside), rng.permutation(records.pool)[:extra]
        rows = np.append(own, pooled)
        labels = records.all_labels[rows]
        if teacher and teacher.values is not None:
            labels = np.append(labels[: len(own)], teacher.values[pooled])
        elif teacher:
            soft = np.exp(teacher.log_probs[pooled])
            soft /= soft.sum(axis=1, keepdims=True)
            labels = np.vstack([np.eye(classes)[labels[: len(own)]], soft])
        jobs.append(Job(rows, labels, classes, subseed(seed, "shadow", shadow), records.classes))
    try:
        keys = trainer.train(jobs, records.audited, "Training shadow models", span)
    except RunError as error:
        raise RunError(f"A shadow model failed. {error}") from error
    return Shadows(
        member, lambda at: trainer.cache.outputs(keys[at]), records.labels, len(jobs[0].rows), keys
    )
