"""The signals that attacks read from a model's outputs, in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mia_engine.signals.outputs import Outputs


def _log_sum(log_values: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(log_values, axis=1)


@dataclass(frozen=True)
class Signals:
    """One model's signals for records with these true `labels`. None of them is infinite.

    A regressor has only `error`, `loss` and `phi`.
    """

    outputs: Outputs
    labels: np.ndarray

    @property
    def regression(self) -> bool:
        return self.outputs.values is not None

    @cached_property
    def error(self) -> np.ndarray:
        assert self.outputs.values is not None
        return np.asarray(self.outputs.values - self.labels)

    def score(self, among: np.ndarray) -> float:
        """Accuracy, or R² for a regressor."""
        if self.regression:
            return float(1 - self.loss[among].mean() / (self.labels[among].var() or 1.0))
        return float(self.correct[among].mean())

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.outputs.log_probs.argmax(axis=1)

    @cached_property
    def correct(self) -> np.ndarray:
        return self.predicted == self.labels

    @cached_property
    def probability(self) -> np.ndarray:
        """p_y, the probability given to the true class."""
        return np.exp(self._own_and_rest(self.labels)[0])

    @cached_property
    def loss(self) -> np.ndarray:
        """−log p_y, or the squared error."""
        return self.error**2 if self.regression else self._surprise(self.labels)

    @cached_property
    def doubt(self) -> np.ndarray:
        """−log of the highest probability: low for a confident answer, right or wrong."""
        return self._surprise(self.predicted)

    @cached_property
    def phi(self) -> np.ndarray:
        """The scaled confidence, log p_y − log Σ_{c≠y} p_c (Ali et al., equation 7).

        For a model that votes, half a vote is added to both terms. A regressor's φ is its
        signed error, which is near Gaussian over shadows where a logarithm of it would not be.
        """
        if self.regression:
            return self.error
        own, rest = self._own_and_rest(self.labels)
        if not (votes := self.outputs.votes):
            return np.maximum(own, self._floor) - np.maximum(rest, self._floor)
        # Rounding keeps equal counts equal, whatever order they were summed in.
        own, rest = (np.round(np.exp(term) * votes, 9) + 0.5 for term in (own, rest))
        return np.log(own) - np.log(rest)

    @cached_property
    def modified_entropy(self) -> np.ndarray:
        """−(1 − p_y) log p_y − Σ_{c≠y} p_c log(1 − p_c)."""
        rows = np.arange(len(self.labels))
        probabilities = np.exp(self.outputs.log_probs)
        # Only the likeliest class can be so near 1 that 1 − p loses its digits.
        with np.errstate(divide="ignore"):
            log_complement = np.log1p(-np.minimum(probabilities, 1))
        log_complement[rows, self.predicted] = self._own_and_rest(self.predicted)[1]
        terms = -probabilities * np.maximum(log_complement, self._floor)
        terms[rows, self.labels] = np.exp(self._own_and_rest(self.labels)[1]) * self.loss
        return np.sort(terms, axis=1).sum(axis=1)

    @cached_property
    def _floor(self) -> float:
        """What stands in for log 0: the log of half the smallest probability that was given."""
        log_probs = self.outputs.log_probs
        return float(log_probs[np.isfinite(log_probs)].min(initial=0.0) - np.log(2))

    def _own_and_rest(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_probs = self.outputs.log_probs
        own = np.arange(log_probs.shape[1]) == classes[:, None]
        return log_probs[own], _log_sum(np.where(own, -np.inf, log_probs))

    def _surprise(self, classes: np.ndarray) -> np.ndarray:
        own, rest = self._own_and_rest(classes)
        # Where p has rounded to 1, the other classes still hold what is left of it. Rounded
        # probabilities need not add up, so an empty rest alone does not show that p is 1.
        saturated = (rest < -20) & (own > -1e-6)
        return np.where(saturated, np.exp(rest), -np.maximum(own, self._floor))
