"""All that an attack may look at."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.data.records import Records
from mia_engine.errors import NotApplicableError
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.shadows.bank import Shadows, train_shadows
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.shadows.trainer import Trainer
from mia_engine.signals.measures import Signals
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Training:
    """The means to train models like the target.

    `target` is the key of the model under attack. `teacher` is that of the model whose answers the
    attacker prepared with: the same one, except in a study of transfer.
    """

    trainer: Trainer
    settings: ShadowSettings
    target: str
    teacher: str
    banks: dict[tuple[bool, bool], Shadows] = field(default_factory=dict)


@dataclass(frozen=True)
class Evidence:
    """`records.member` may be used only to fit on one half of the records, and score the other.

    A long attack can keep its state in the file `checkpoint`, and `publish` details as it goes.
    """

    records: Records
    seed: int
    training: Training | None = None
    workers: Workers = field(default_factory=Workers)
    progress: Progress = field(default_factory=Progress)
    checkpoint: Path | None = None
    publish: Callable[[dict[str, Any]], None] = lambda _: None

    @cached_property
    def target(self) -> Signals | None:
        """The target's signals on the audited records; None if only its loss is known."""
        outputs = self.records.outputs
        if self.training:
            outputs = self.training.trainer.cache.outputs(self.training.target)
        if outputs is None:
            return None
        audited = Outputs(outputs.log_probs[: self.records.audited], outputs.votes)
        return Signals(audited, self.records.labels)

    @property
    def signals(self) -> Signals:
        """`target`, for an attack that has declared its need of outputs."""
        assert self.target is not None
        return self.target

    @property
    def loss(self) -> np.ndarray:
        return self.signals.loss if self.records.loss is None else self.records.loss

    @property
    def is_uniform(self) -> bool:
        """Whether every record gets the same answer, so that only their labels differ."""
        answers = self.loss if self.target is None else self.target.outputs.log_probs
        return bool((answers == answers[0]).all())

    @property
    def trainer(self) -> Trainer:
        assert self.training is not None
        return self.training.trainer

    def shadows(
        self, *, soft: bool = False, only_out: bool = False, span: tuple[float, float] = (0, 1)
    ) -> Shadows:
        """Shadows of one kind, trained when an attack first asks and shared after that."""
        training = self.training
        assert training is not None
        if (soft, only_out) not in training.banks:
            soft_labels = None
            if soft:
                self._check_pool()
                soft_labels = np.exp(training.trainer.cache.outputs(training.teacher).log_probs)
            training.banks[soft, only_out] = train_shadows(
                training.trainer,
                self.records,
                training.settings,
                self.seed,
                soft_labels=soft_labels,
                only_out=only_out,
                span=span,
            )
        return training.banks[soft, only_out]

    def _check_pool(self) -> None:
        wanted = max(2, self.records.shape.rows // 4)
        if len(self.records.pool) < wanted:
            raise NotApplicableError(
                f"It needs at least {wanted} records set aside for the attacker, and "
                f"{len(self.records.pool)} are left. Lower data.records, or set data.subjects."
            )
