"""What a model answers, in one form whatever the model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Outputs:
    """Log-probabilities in float64: a row for each record, a column for each class of the data.

    A class that the model rules out, or never saw, holds -inf. `votes` is the number of voters
    (trees, neighbours) whose shares the probabilities are, or 0 for a model that does not vote.
    A generative model also gives each option's `perplexity`. A regressor has no classes, and gives
    its predicted `values`.
    """

    log_probs: np.ndarray
    votes: float = 0.0
    perplexity: np.ndarray | None = None
    values: np.ndarray | None = None

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            log_probs=self.log_probs[rows],
            perplexity=None if self.perplexity is None else self.perplexity[rows],
            values=None if self.values is None else self.values[rows],
        )

    @classmethod
    def from_values(cls, values: np.ndarray) -> Self:
        values = np.asarray(values, dtype=np.float64).reshape(-1)
        return cls(np.empty((len(values), 0)), values=values)

    @classmethod
    def from_logits(cls, logits: np.ndarray) -> Self:
        shifted = np.asarray(logits, dtype=np.float64)
        shifted = shifted - shifted.max(axis=1, keepdims=True)
        return cls(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))

    @classmethod
    def from_probabilities(cls, probabilities: np.ndarray, votes: float = 0.0) -> Self:
        with np.errstate(divide="ignore"):
            return cls(np.log(np.asarray(probabilities, dtype=np.float64)), votes)
