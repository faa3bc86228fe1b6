"""Training and querying anything with scikit-learn's interface."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mia_engine.models.inputs import Inputs, Preprocessor
from mia_engine.models.recipe import Job
from mia_engine.signals.outputs import Outputs

# Takes the settings and the job, whose labels are now 0 … k − 1 for the k classes that it has.
# With no classes, it builds a regressor.
Build = Callable[[Any, Job], Any]
# Takes the fitted estimator and preprocessed rows.
Ask = Callable[[Any, np.ndarray], Outputs]


@dataclass(frozen=True)
class FittedEstimator:
    """An estimator with its preprocessing. `seen` are the classes that its columns stand for."""

    preprocessor: Preprocessor
    estimator: Any
    ask: Ask
    seen: np.ndarray
    classes: int
    facts: dict[str, Any] = field(default_factory=dict)

    def predict(self, inputs: Inputs) -> Outputs:
        if not self.classes:
            return Outputs.from_values(self.estimator.predict(self.preprocessor.transform(inputs)))
        log_probs = np.full((len(inputs), self.classes), -np.inf)
        if len(self.seen) == 1:
            log_probs[:, self.seen] = 0.0
            return Outputs(log_probs)
        answer = self.ask(self.estimator, self.preprocessor.transform(inputs))
        log_probs[:, self.seen] = answer.log_probs
        return Outputs(log_probs, answer.votes)


@dataclass(frozen=True)
class EstimatorTrainer:
    """A recipe's `train`, for an estimator."""

    build: Build
    ask: Ask

    def __call__(self, settings: Any, inputs: Inputs, jobs: Sequence[Job]) -> list[FittedEstimator]:
        return [self._fit(settings, inputs, job) for job in jobs]

    def _fit(self, settings: Any, inputs: Inputs, job: Job) -> FittedEstimator:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        training = inputs.take(job.rows)
        preprocessor = Preprocessor.fit(training)
        seen, labels = np.empty(0), job.labels
        if job.classes:
            seen, labels = np.unique(hard_labels(job), return_inverse=True)
        estimator = self.build(settings, Job(job.rows, labels, len(seen), job.seed))
        if len(seen) != 1:
            with config_context(assume_finite=True), warnings.catch_warnings():
                # The model that stopped short is still the model under audit.
                warnings.simplefilter("ignore", ConvergenceWarning)
                estimator.fit(preprocessor.transform(training), labels)
        return FittedEstimator(preprocessor, estimator, self.ask, seen, job.classes)


def from_margins(margins: np.ndarray) -> Outputs:
    """Read decision values as logits. Two classes share one column, which is the second's."""
    if margins.ndim == 1:
        margins = np.column_stack([np.zeros(len(margins)), margins])
    return Outputs.from_logits(margins)


def hard_labels(job: Job) -> np.ndarray:
    """Estimators take no soft labels, so each row draws one class from its probabilities."""
    if job.labels.ndim == 1:
        return job.labels
    running = np.cumsum(job.labels, axis=1)
    draws = np.random.default_rng(job.seed).random((len(running), 1)) * running[:, -1:]
    return (running <= draws).sum(axis=1)
