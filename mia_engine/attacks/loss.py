"""The loss attack (Yeom et al.): a model is surer of the records that it was trained on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from mia_engine.attacks.attack import Attack, Knowledge, Need, Scores
from mia_engine.settings import Settings, setting

if TYPE_CHECKING:
    from mia_engine.attacks.evidence import Evidence


class LossSettings(Settings):
    signal: Literal["loss", "confidence", "modified-entropy"] = setting(
        "loss",
        "What to threshold: the loss, the highest probability (which needs no true label), "
        "or the modified entropy.",
    )


def _run(evidence: Evidence, settings: LossSettings) -> Scores:
    if settings.signal == "loss":
        return Scores(-evidence.loss)
    signals = evidence.signals
    return Scores(-(signals.doubt if settings.signal == "confidence" else signals.modified_entropy))


LOSS = Attack(
    "loss",
    "Loss",
    "Calls a record a member when the model's error on it is small.",
    LossSettings,
    _run,
    lambda settings: set() if settings.signal == "loss" else {Need.OUTPUTS, Need.CLASSIFIER},
    knows=Knowledge.ANSWERS,
)
