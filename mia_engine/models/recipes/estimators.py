"""Training and querying anything with scikit-learn's interface."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.core.task import Task
from mia_engine.data.encoded import Encoded, Preprocessor
from mia_engine.models.facts import Facts
from mia_engine.models.file.parts import FilePart, after, renumbered
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.preprocessor import preprocessor_part
from mia_engine.models.recipe import Job
from mia_engine.models.trees import Trees, trees_in

# Takes the settings and the job, whose labels are now 0 … k − 1 for the k classes that it has.
Build = Callable[[Any, Job], Any]
# Takes the fitted estimator and preprocessed rows.
Ask = Callable[[Any, np.ndarray], ClassScores]


def _margins(estimator: Any, rows: np.ndarray) -> ClassScores:
    return ClassScores.from_margins(estimator.decision_function(rows))


@dataclass(frozen=True)
class FittedEstimator:
    """An estimator with its preprocessing. `seen` are the classes that its columns stand for."""

    preprocessor: Preprocessor
    estimator: Any
    ask: Ask
    seen: np.ndarray
    task: Task
    facts: Facts = field(default_factory=Facts)

    def predict(self, inputs: Encoded) -> Outputs:
        if self.task.regresses:
            return Values.of(self.estimator.predict(self.preprocessor.transform(inputs)))
        if len(self.seen) == 1:
            answer = ClassScores(np.zeros((len(inputs), 1)))
        else:
            answer = self.ask(self.estimator, self.preprocessor.transform(inputs))
        return answer.spread(self.seen, self.task.width)

    def trees(self) -> Trees | None:
        if len(self.seen) == 1:
            return None
        estimator = getattr(self.estimator, "wrapped", self.estimator)
        return trees_in(estimator, self.preprocessor.transform)

    def parts(self) -> list[FilePart]:
        from mia_engine.models.file.walk import parts_of

        estimator = getattr(self.estimator, "wrapped", self.estimator)
        fitted = [] if len(self.seen) == 1 else parts_of(estimator)
        return [preprocessor_part(self.preprocessor), *after(fitted, self._as_it_takes)]

    def _as_it_takes(self, candidates: Candidates) -> Candidates:
        labels = candidates.labels
        return Candidates(
            self.preprocessor.transform(candidates.rows),
            renumbered(labels, self.seen) if self.task.classifies else labels,
        )


@dataclass(frozen=True)
class EstimatorTrainer:
    """A recipe's `train`, for an estimator."""

    build: Build
    ask: Ask = _margins

    def __call__(
        self, settings: Any, inputs: Encoded, jobs: Sequence[Job]
    ) -> list[FittedEstimator]:
        return [self._fit(settings, inputs, job) for job in jobs]

    def _fit(self, settings: Any, inputs: Encoded, job: Job) -> FittedEstimator:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        training = inputs.take(job.rows)
        preprocessor = Preprocessor.fit(training)
        seen, labels = np.empty(0), job.labels
        if job.task.classifies:
            seen, labels = np.unique(job.hard_labels(), return_inverse=True)
        estimator = self.build(settings, replace(job, labels=labels))
        if len(seen) != 1:
            with (
                config_context(assume_finite=True, skip_parameter_validation=True),
                warnings.catch_warnings(),
            ):
                # The model that stopped short is still the model under audit.
                warnings.simplefilter("ignore", ConvergenceWarning)
                estimator.fit(preprocessor.transform(training), labels)
        return FittedEstimator(preprocessor, estimator, self.ask, seen, job.task)
