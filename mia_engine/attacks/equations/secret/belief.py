"""What the attacker believes of each member's secret, as the evidence comes in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import log_softmax

from mia_engine.data.encoded import Encoded
from mia_engine.models.plain import out_of_fold

# How far evidence may be trusted. With 0 it is ignored. Of those that do alike, the first is used.
_WEIGHTS = np.array([0, 1, 3, 0.3, 10, 0.1, 0.03])
# No guess rules a value out.
LEAST_CHANCE = 1e-3


@dataclass(frozen=True)
class Belief:
    """The log of each value's chance, with a row of `logs` for each member.

    The `truth` of the members in one of the `folds` is used only for those in the others.
    """

    logs: np.ndarray
    truth: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, chances: np.ndarray, truth: np.ndarray, folds: np.ndarray) -> Self:
        return cls(log_softmax(np.log(chances.astype(float) + LEAST_CHANCE), axis=1), truth, folds)

    @property
    def right(self) -> np.ndarray:
        return np.asarray(self.logs.argmax(axis=1) == self.truth)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.logs[rows], self.truth[rows], self.folds[rows])

    def given(self, evidence: np.ndarray) -> Self:
        """With these log-likelihoods added, as far as they clearly help in the other folds."""
        right = np.array([(self.logs + one * evidence).argmax(1) == self.truth for one in _WEIGHTS])
        changes, logs = right.astype(int) - right[0], self.logs.copy()
        for fold in np.unique(self.folds):
            own = self.folds == fold
            others = changes[:, ~own]
            sure_gain = others.sum(axis=1) - np.sqrt(np.abs(others).sum(axis=1))
            logs[own] += _WEIGHTS[sure_gain.argmax()] * evidence[own]
        return replace(self, logs=log_softmax(logs, axis=1))

    def given_clues(self, clues: np.ndarray, rng: np.random.Generator) -> Self:
        """The same for columns of numbers, whose meaning is learnt from the other folds."""
        values = np.column_stack([clues, np.exp(self.logs)])
        inputs = Encoded(values, np.zeros(values.shape[1], dtype=bool))
        learnt = out_of_fold(inputs, self.truth, self.folds % 3, rng)
        chances = np.pad(learnt, ((0, 0), (0, self.logs.shape[1] - learnt.shape[1])))
        return self.given(np.log(chances + LEAST_CHANCE) - self.logs.clip(np.log(LEAST_CHANCE)))
