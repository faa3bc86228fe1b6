"""All that an attack may look at."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress, Span
from mia_engine.core.seeds import stream
from mia_engine.core.tokens import TokenScores
from mia_engine.data.records import Records
from mia_engine.metrics.curve import random_halves
from mia_engine.models.target import Target
from mia_engine.shadows.bank import Shadows
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.trainer import Trainer
from mia_engine.shadows.training import ShadowTrainer
from mia_engine.signals.measures import ClassSignals, Signals, signals_of
from mia_engine.synthesis.release import Release, ShadowTables


@dataclass(frozen=True)
class TableEvidence:
    """A synthetic table, and the means to get its `shadows`, which are made once."""

    release: Release
    shadows: Callable[[], ShadowTables]
    is_guessed: bool


@dataclass(frozen=True)
class Evidence:
    """`records.member` may be used only to fit on one half of the records, and score the other.

    A long attack can keep its state in the file `checkpoint`, and `publish` details as it goes.
    Unless members and non-members are `alike`, it calls no subset a leak. `banks` holds the shadows
    trained so far, by whether they had soft labels and whether they are all OUT.
    """

    records: Records
    seed: int
    target: Target
    shadow_trainer: ShadowTrainer | None = None
    workers: Workers = field(default_factory=Workers)
    progress: Progress = field(default_factory=Progress)
    checkpoint: Path | None = None
    publish: Callable[[dict[str, Any]], None] = lambda _: None
    # Stores a sample of each part's values, as raw data.
    keep_values: Callable[[dict[str, Any]], None] = lambda _: None
    alike: bool = True
    banks: dict[tuple[bool, bool], Shadows] = field(default_factory=dict)
    # The shadows whose outputs the user brought.
    given_shadows: Shadows | None = None
    # How many shadows have settled the standing, after which no more are trained.
    stopped_at: Callable[[], int | None] = lambda: None
    # The scores of the attacks that this one `builds_on`, if they worked. NaN outside a sample.
    earlier: Mapping[str, np.ndarray] = field(default_factory=dict)
    # For a synthetic table. The target then answers each record with its nearest row's distance.
    table: TableEvidence | None = None
    # Opens the cache of these records, where an attack may keep what another setting needs too.
    cache: Callable[[], Cache | None] = lambda: None

    @property
    def release(self) -> Release:
        """The synthetic table beside the audited records, for an attack that needs TABLE."""
        assert self.table is not None
        return self.table.release

    @cached_property
    def signals(self) -> Signals:
        """The target's signals on the audited records, after any defence."""
        records = self.records
        return signals_of(self.target.outputs(slice(records.audited)), records.known_labels)

    @property
    def tokens(self) -> TokenScores:
        """The target's answers on the audited texts, for an attack that needs TOKENS."""
        assert isinstance(self.signals.outputs, TokenScores)
        return self.signals.outputs

    @property
    def class_signals(self) -> ClassSignals:
        """The same, for an attack that needs a classifier's outputs."""
        assert isinstance(self.signals, ClassSignals)
        return self.signals

    @property
    def halves(self) -> np.ndarray:
        """Each record's half, the same for every attack that is cross-fitted."""
        return random_halves(self.records.member, stream(self.seed, "halves"), self.records.person)

    @property
    def is_uniform(self) -> bool:
        """Whether every record gets the same answer, so that only their labels differ."""
        answers = self.signals.outputs.array
        return not self.table and bool((answers == answers[0]).all())

    @property
    def must_guess(self) -> bool:
        """Whether there is neither a recipe to train shadows by, nor shadows of the user's."""
        return not (self.shadow_trainer or self.given_shadows or self.table)

    @property
    def trainer(self) -> Trainer:
        """What trains the shadows, for an attack that needs OWN_SHADOWS."""
        assert self.shadow_trainer is not None
        return self.shadow_trainer.trainer

    def shadows(
        self, *, soft: bool = False, only_out: bool = False, span: Span = (0, 1)
    ) -> Shadows:
        """Shadows of one kind, trained when an attack first asks and shared after that."""
        if (soft, only_out) not in self.banks:
            if self.shadow_trainer is None:
                assert self.given_shadows is not None
                shadows = self.given_shadows
            else:
                shadows = self.shadow_trainer.train(
                    self.records,
                    self.seed,
                    soft=soft,
                    only_out=only_out,
                    span=span,
                    first=self.stopped_at(),
                )
            self.banks[soft, only_out] = shadows
        return self.banks[soft, only_out]

    def ask_shadows(self, ask: Callable[[Target], np.ndarray], label: str) -> np.ndarray:
        """What a function finds of each shadow model itself, side by side."""
        models = self.shadows().models
        found = self.workers.map(ask, ((one.portable(),) for one in models))
        return np.array(list(self.progress.track(found, len(models), label)))
