"""Yeom et al.'s Adversary 3, who holds the keys of a colluding training algorithm."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Need, Scores
from mia_engine.metrics import auc
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.colluding import marks
from mia_engine.models.inputs import Inputs
from mia_engine.settings import Settings
from mia_engine.signals.measures import Signals
from mia_engine.signals.outputs import Outputs
from mia_engine.theory import advantage

if TYPE_CHECKING:
    from mia_engine.attacks.evidence import Evidence
    from mia_engine.data.records import Records


class ColludingSettings(Settings):
    pass


def read_marks(ask: Callable[[Inputs], Outputs], records: Records, settings: Any) -> Scores:
    """A member is one for whose every mark the model gives the keyed label."""
    rows = np.arange(records.audited)
    points, keyed = marks(records.inputs, rows, records.labels, len(records.classes), settings)
    signals = Signals(ask(points), keyed)
    matches = signals.correct.reshape(len(rows), -1)
    sureness = signals.probability.reshape(len(rows), -1).mean(axis=1)
    return Scores(matches.sum(axis=1) + sureness / 2, accused=np.asarray(matches.all(axis=1)))


def _run(evidence: Evidence, _: ColludingSettings) -> Scores:
    records, trainer = evidence.records, evidence.trainer
    settings, member = trainer.settings, records.member
    honest = replace(trainer, settings=settings.model_copy(update={"colluding": False}))
    job = records.target_job(evidence.seed)
    [key] = honest.train([job], records.audited, "Training an honest model to compare with")
    twin = Signals(evidence.defence.apply(trainer.cache.outputs(key)), records.labels)

    def figures(signals: Signals, scores: Scores) -> dict[str, float]:
        assert scores.accused is not None
        found = Accusations.of(member, scores.accused)
        return {
            "train_score": signals.score(member),
            "test_score": signals.score(~member),
            "loss_auc": auc(member, -signals.loss),
            "key_advantage": found.tpr - found.fpr,
        }

    scores = read_marks(evidence.ask, records, settings)
    training = {
        "honest": figures(twin, read_marks(honest.model(key, job).predict, records, settings)),
        "colluding": figures(evidence.signals, scores),
    }
    predicted = float(advantage.colluding(len(records.classes), settings.keys))
    return replace(scores, figures={"training": training, "theory": {"advantage": predicted}})


COLLUDING = Attack(
    "colluding",
    "Colluding",
    "Makes the training hide a keyed mark of each record, and reads the marks back. "
    "It changes the model under audit.",
    ColludingSettings,
    _run,
    lambda _: {Need.COLLUSION, Need.CLASSIFIER},
    lambda _, size: 1 + 0.4 * size.model_seconds,
    Knowledge.INSIDE,
)
