"""Yeom et al.'s Adversary 3, who holds the keys of a colluding training algorithm."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.outputs import Outputs
from mia_engine.core.settings import Settings
from mia_engine.data.encoded import Encoded
from mia_engine.data.records import Records
from mia_engine.metrics import auc
from mia_engine.metrics.threshold import Accusations
from mia_engine.models.capability import Capability
from mia_engine.models.recipe import target_job
from mia_engine.models.recipes.colluding import marks
from mia_engine.models.target import Target
from mia_engine.signals.measures import ClassSignals, labelled_signals
from mia_engine.theory import advantage


def read_marks(ask: Callable[[Encoded], Outputs], records: Records, settings: Any) -> Scores:
    """A member is one for whose every mark the model gives the keyed label."""
    rows = np.arange(records.audited)
    points, keyed = marks(
        records.inputs.encoded, rows, records.labels, records.task.width, settings
    )
    signals = labelled_signals(ask(points), keyed)
    assert isinstance(signals, ClassSignals)
    matches = signals.correct.reshape(len(rows), -1)
    sureness = signals.probability.reshape(len(rows), -1).mean(axis=1)
    return Scores(matches.sum(axis=1) + sureness / 2, accused=np.asarray(matches.all(axis=1)))


def _run(evidence: Evidence, _: Settings) -> Scores:
    records, trainer = evidence.records, evidence.trainer
    settings, member = trainer.settings, records.member
    honest = replace(trainer, settings=settings.model_copy(update={"colluding": False}))
    job = target_job(records, evidence.seed)
    [twin] = honest.train([job], records.audited, "Training an honest model to compare with")

    def figures(model: Target, scores: Scores) -> dict[str, float]:
        assert scores.accused is not None
        signals = labelled_signals(model.outputs(slice(records.audited)), records.labels)
        found = Accusations.of(member, scores.accused)
        return {
            "train_score": signals.score(member),
            "test_score": signals.score(~member),
            "loss_auc": auc(member, -signals.loss),
            "key_advantage": found.tpr - found.fpr,
        }

    scores = read_marks(evidence.target.query, records, settings)
    training = {
        "honest": figures(twin, read_marks(twin.query, records, settings)),
        "colluding": figures(evidence.target, scores),
    }
    predicted = float(advantage.colluding(records.task.width, settings.keys))
    return replace(scores, figures={"training": training, "theory": {"advantage": predicted}})


COLLUDING = Attack(
    "colluding",
    "Colluding",
    "Makes the training hide a keyed mark of each record, and reads the marks back. "
    "It changes the model under audit.",
    Settings,
    _run,
    lambda _: {Capability.COLLUSION, Capability.CLASSIFIER},
    lambda _, size: 1 + 0.4 * size.model_seconds,
    Knowledge.INSIDE,
    colour="#c2456f",
    dash="longdash",
    model_changes={"colluding": True},
)
