"""Defences that change what a model tells, or which records it is given."""

import re

import numpy as np
from pydantic import field_validator

from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.core.settings import Settings, setting

# The settings of a user's own estimator that a defence may change.
RETRAINABLE = ("max_depth", "min_samples_leaf", "n_neighbors", "C", "alpha")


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
        zero_is_least=True,
        label="Drop the most exposed",
        form="share",
    )
    remove_repeats: bool = setting(False, "Train on only one copy of each repeated record.")
    retrain: str = setting(
        "",
        "Train your skops model again with one setting changed, as max_depth=4, and audit that. "
        f"The setting is one of {', '.join(RETRAINABLE)}.",
        label="Train again with",
        depends_on="model",
    )

    @field_validator("retrain")
    @classmethod
    def _one_setting(cls, typed: str) -> str:
        typed = typed.replace(" ", "")
        if typed and not re.fullmatch(rf"({'|'.join(RETRAINABLE)})=\d+(\.\d+)?(e[+-]?\d+)?", typed):
            raise ValueError(f"it must be NAME=NUMBER, for one of {', '.join(RETRAINABLE)}")
        return typed

    @property
    def retrained_with(self) -> dict[str, float]:
        name, _, value = self.retrain.partition("=")
        return {name: int(value) if value.isdecimal() else float(value)} if name else {}

    def apply(self, outputs: Outputs) -> Outputs:
        if not isinstance(outputs, ClassScores) or not (self.decimals or self.labels_only):
            return outputs
        log_probs = outputs.log_probs
        top = np.arange(log_probs.shape[1]) == outputs.predicted[:, None]
        if self.labels_only:
            return ClassScores.from_probabilities(top, votes=1)
        # The answer itself must survive rounding, even where two classes round alike.
        rounded = np.exp(log_probs).round(self.decimals) + 1e-12 * top
        return ClassScores.from_probabilities(np.minimum(rounded, 1), votes=10**self.decimals)
