"""Defences that change what a model tells, or which records it is given."""

import numpy as np

from mia_engine.settings import Settings, setting
from mia_engine.signals.outputs import Outputs


class DefenceSettings(Settings):
    """The attacker adapts: shadows get the same defence as the target."""

    decimals: int = setting(
        0,
        "Round the probabilities to this many places; 0 leaves them.",
        stops=(0, 1, 2, 3, 4),
        zero="off",
        label="Round outputs",
    )
    labels_only: bool = setting(False, "Give only the predicted class, with no probabilities.")
    drop_exposed: float = setting(
        0.0,
        "Leave out this share of the records: those on which the shadows show training to have "
        "most effect.",
        stops=(0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3),
        zero="none",
        label="Drop the most exposed",
    )

    def apply(self, outputs: Outputs) -> Outputs:
        if outputs.values is not None or not (self.decimals or self.labels_only):
            return outputs
        log_probs = outputs.log_probs
        top = np.arange(log_probs.shape[1]) == log_probs.argmax(axis=1)[:, None]
        if self.labels_only:
            return Outputs.from_probabilities(top, votes=1)
        # The answer itself must survive rounding, even where two classes round alike.
        rounded = np.exp(log_probs).round(self.decimals) + 1e-12 * top
        return Outputs.from_probabilities(np.minimum(rounded, 1), votes=10**self.decimals)
