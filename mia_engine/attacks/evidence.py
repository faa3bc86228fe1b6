"""All that an attack may look at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.data.records import Records
from mia_engine.errors import NotApplicableError
from mia_engine.metrics.curve import random_halves
from mia_engine.models.inputs import Inputs
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.seeds import stream
from mia_engine.shadows.bank import Shadows, train_shadows
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.shadows.trainer import Trainer
from mia_engine.signals.defence import DefenceSettings
from mia_engine.signals.measures import Signals
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Target:
    """The model under attack.

    `outputs` cover every record, and are None if only a loss is known. `ask` puts new questions to
    it, where that can be done. It has a `key` in the cache if it was trained here.
    """

    outputs: Outputs | None
    ask: Callable[[Inputs], Outputs] | None = None
    key: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Lab:
    """The attacker's means to train models like the target, whose outputs are the `teacher`."""

    trainer: Trainer
    settings: ShadowSettings
    teacher: Outputs | None


@dataclass(frozen=True)
class Evidence:
    """`records.member` may be used only to fit on one half of the records, and score the other.

    A long attack can keep its state in the file `checkpoint`, and `publish` details as it goes.
    Unless members and non-members are `alike`, it calls no subset a leak.
    """

    records: Records
    seed: int
    target: Target
    lab: Lab | None = None
    defence: DefenceSettings = field(default_factory=DefenceSettings)
    workers: Workers = field(default_factory=Workers)
    progress: Progress = field(default_factory=Progress)
    checkpoint: Path | None = None
    publish: Callable[[dict[str, Any]], None] = lambda _: None
    alike: bool = True
    banks: dict[tuple[bool, bool], Shadows] = field(default_factory=dict)

    @property
    def has_outputs(self) -> bool:
        return self.target.outputs is not None

    @cached_property
    def signals(self) -> Signals:
        """The target's, on the audited records."""
        assert self.target.outputs is not None
        audited = self.target.outputs.take(slice(self.records.audited))
        return Signals(self.defence.apply(audited), self.records.labels)

    @property
    def halves(self) -> np.ndarray:
        """Each record's half, the same for every attack that is cross-fitted."""
        return random_halves(self.records.member, stream(self.seed, "halves"))

    @property
    def loss(self) -> np.ndarray:
        given = self.records.loss
        return self.signals.loss if given is None else given[: self.records.audited]

    @property
    def is_uniform(self) -> bool:
        """Whether every record gets the same answer, so that only their labels differ."""
        answers = self.loss
        if self.has_outputs:
            outputs = self.signals.outputs
            answers = outputs.log_probs if outputs.values is None else outputs.values
        return bool((answers == answers[0]).all())

    @property
    def trainer(self) -> Trainer:
        assert self.lab is not None
        return self.lab.trainer

    def ask(self, inputs: Inputs) -> Outputs:
        assert self.target.ask is not None
        return self.defence.apply(self.target.ask(inputs))

    def shadows(
        self, *, soft: bool = False, only_out: bool = False, span: tuple[float, float] = (0, 1)
    ) -> Shadows:
        """Shadows of one kind, trained when an attack first asks and shared after that."""
        if (soft, only_out) not in self.banks:
            if self.lab is None:
                shadows = Shadows.given(self.records)
            else:
                shadows = train_shadows(
                    self.lab.trainer,
                    self.records,
                    self.lab.settings,
                    self.seed,
                    teacher=self._teacher(self.lab) if soft else None,
                    only_out=only_out,
                    span=span,
                )
            self.banks[soft, only_out] = shadows.defended(self.defence)
        return self.banks[soft, only_out]

    def _teacher(self, lab: Lab) -> Outputs:
        wanted = max(2, self.records.shape.rows // 4)
        if len(self.records.pool) < wanted:
            raise NotApplicableError(
                f"It needs at least {wanted} records set aside for the attacker, and "
                f"{len(self.records.pool)} are left. Lower data.records, or set data.subjects."
            )
        assert lab.teacher is not None
        return self.defence.apply(lab.teacher)
