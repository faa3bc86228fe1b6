"""One face for every kind of user's model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mia_engine.core.errors import InputError, RunError
from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs
from mia_engine.data.labels import canonical
from mia_engine.models.adapters.answers import Answer, interpret, output_classes
from mia_engine.models.adapters.classes import head_classes, positions, with_model_classes
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.links import RawScore
from mia_engine.models.adapters.offsets import Offset
from mia_engine.models.facts import Facts, OutputCheck
from mia_engine.models.file.parts import FilePart, after, on_rows, renumbered
from mia_engine.models.file.sums import Candidates
from mia_engine.models.trees import Trees, TreeShape

# How many records show what a model takes and gives.
TRIAL_ROWS = 16


@dataclass(frozen=True)
class Training:
    """How to train another model like the user's. `fit` takes rows, their labels and a seed.

    `adapt` makes an Adapter of what it returns. `labels` are the classes in their original type.
    With `numbered`, the classes that a shadow has are labelled 0 … k − 1 instead, as XGBoost
    demands. Without a `digest` of all that decides the training, no shadow comes from the cache.
    `users` marks a `fit` that the user wrote. `advice` ends the message of any failure.
    `settings` are the last estimator's that hold a number or None, and `changed` takes new ones.
    With an `offset`, `fit` also takes the keywords that `Offset.in_training` gives.
    """

    fit: Callable[..., Any]
    adapt: Callable[[Any], "Adapter"]
    labels: np.ndarray | None = None
    numbered: bool = False
    digest: str | None = None
    users: bool = False
    advice: str = ""
    settings: Mapping[str, float | None] = field(default_factory=dict)
    changed: Callable[[Mapping[str, float]], "Training"] | None = None
    offset: Offset | None = None


@dataclass(frozen=True)
class Unknown:
    """The share of each record's cell that a model never learnt, or NaN if the cell is empty.

    A category's is 0 or 1. A text's counts its `words`. A `pruned` list leaves out some of what
    the model was trained on, so a member's cell may be unknown too.
    """

    shares: np.ndarray
    words: bool = False
    pruned: bool = False


@dataclass(frozen=True)
class Adapter:
    """`ask` gives the model's raw answer, with the records put to it as `features` say.

    `regression` and `classes` are None where the model does not say. One that `stores_rows` holds
    training rows outright. One that `skips_missing` may have been trained with some value, such as
    a sparse matrix's zeros, standing for an empty cell, which it does not remember; `guess` says
    what was made of that. A Hugging Face model has the labels of its `head`, and one that
    `takes_pictures` resizes images itself. `facts` join the target's in the result, and
    `check` is its agreement with the owner's own outputs.
    `settle` learns from the records what else the model's file leaves out.
    `notes` say what was assumed in reading it, and `advice` ends the message of any failure.
    A `costly` one may be a served model, and is asked no more than need be.
    What its file shows is in `shape`, and in `trees` or `gradient_norms`, which take the records
    in the model's own form. So do its `parts`, with each label as a place among its outputs.
    `unknown` looks at each column that the model takes as categories or words, by its name.
    One that predicts a `quantile` or the like is meant to be too high or too low.
    A boosted one has a raw `score`. If it stopped early, it can be had `with_all_rounds` too.
    Its answers include the `offset`, if the user named one.
    One that can only be taught `numbers` has those in place of `classes`.
    """

    description: str
    ask: Callable[[Features, Inputs], Answer]
    features: Features = field(default_factory=Features)
    regression: bool | None = None
    classes: tuple[str, ...] | None = None
    stores_rows: bool = False
    skips_missing: bool = False
    training: Training | None = None
    guess: str = ""
    head: tuple[str, ...] = ()
    takes_pictures: bool = False
    facts: Mapping[str, str] = field(default_factory=dict)
    check: OutputCheck | None = None
    settle: Callable[["Adapter", Inputs], "Adapter"] | None = None
    costly: bool = False
    notes: tuple[str, ...] = ()
    advice: str = ""
    shape: TreeShape | None = None
    trees: Callable[[], Trees | None] | None = None
    gradient_norms: Callable[[Any], np.ndarray] | None = None
    unknown: Callable[[Features, Inputs], Mapping[str, Unknown]] | None = None
    quantile: bool = False
    score: RawScore | None = None
    with_all_rounds: Callable[[], "Adapter"] | None = None
    numbers: tuple[str, ...] | None = None
    parts: Callable[[], list[FilePart]] | None = None
    # More parts, whose rows are the run's Inputs themselves. It takes the settled features.
    parts_on_inputs: Callable[[Features], list[FilePart]] | None = None
    offset: Offset | None = None
    # The object that it asks, from which a repair reads the settings.
    model: Any = field(default=None, repr=False)

    def predict(self, inputs: Inputs, task: Task) -> Outputs:
        return interpret(self.answer(inputs, task), task)

    def full_task(self, inputs: Inputs, task: Task) -> Task:
        """The data's task, with any more classes that the model has.

        A model that does not name its classes is asked about a few records, to count its outputs.
        """
        if not task.classifies:
            return task
        if self.classes is not None:
            return with_model_classes(self.classes, len(self.classes), task)
        answer = self.answer(inputs.take(slice(TRIAL_ROWS)), task)
        width = answer.values[0].size
        return with_model_classes(answer.columns, width, task) if width > 1 else task

    def answer(self, inputs: Inputs, task: Task) -> Answer:
        if self.regression and task.classifies:
            raise InputError(
                f"The model ({self.description}) predicts numbers, but the labels were read as "
                "classes. Audit it as a regression."
            )
        if self.regression is False and task.regresses:
            raise InputError(
                f"The model ({self.description}) predicts classes, but the labels were read as "
                "numbers to predict. Audit it as a classification."
            )
        with guarded(f"The model ({self.description}) could not predict", inputs, 0, self.advice):
            answer = self.ask(self.features, inputs)
        if not self.head:
            return answer
        columns = head_classes(self.head, task.order, from_file=inputs.from_file)
        return replace(answer, columns=columns)


@dataclass(frozen=True)
class AdaptedModel:
    """A user's model, or a shadow of it, as a `Model` for one task.

    A shadow has `seen` only some classes, and has no adapter if that is one alone. `meaning` gives
    the data's class for each label, where it was taught other labels.
    """

    adapter: Adapter | None
    task: Task
    seen: tuple[str, ...] = ()
    meaning: Mapping[str, str] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)

    def predict(self, inputs: Inputs) -> Outputs:
        if self.adapter is None:
            certain = [name in self.seen for name in self.task.classes]
            return ClassScores.from_probabilities(np.tile(certain, (len(inputs), 1)))
        answer = self.adapter.answer(inputs, self.task)
        if answer.kind == "labels" and self.meaning:
            given = [self.meaning[canonical(label)] for label in answer.values.ravel()]
            answer = replace(answer, values=np.array(given), columns=None)
        return interpret(self._as_meant(answer), self.task, self.seen)

    def parts(self) -> list[FilePart]:
        adapter = self.adapter
        if not (adapter and adapter.parts):
            return []
        features = adapter.features
        own = after(adapter.parts(), on_rows(lambda rows: features.arguments(rows)(slice(None))))
        more = adapter.parts_on_inputs(features) if adapter.parts_on_inputs else []
        return after([*own, *more], partial(self._as_it_learnt, adapter))

    def _as_it_learnt(self, adapter: Adapter, candidates: Candidates) -> Candidates:
        """The candidates with the labels and the offset that the model was taught."""
        inputs, labels = candidates.rows, candidates.labels
        more: dict[str, Any] = {}
        if self.task.classifies:
            answer = self._as_meant(adapter.answer(inputs.take(slice(TRIAL_ROWS)), self.task))
            width = len(answer.columns) if answer.columns else max(2, answer.values[0].size)
            classes = output_classes(answer, width, self.task, self.seen)
            labels = renumbered(labels, positions(classes, self.task.classes))
        if adapter.offset:
            labels, more = adapter.offset.in_training(inputs, labels)
        return Candidates(inputs, labels, more.get("offset"), more.get("weights"))

    def _as_meant(self, answer: Answer) -> Answer:
        if answer.columns is None:
            return answer
        return replace(answer, columns=tuple(self.meaning.get(c, c) for c in answer.columns))

    def trees(self) -> Trees | None:
        adapter = self.adapter
        if not (adapter and adapter.trees and (found := adapter.trees())):
            return None
        return replace(found, leaves=partial(_looked_into, adapter, found.leaves))

    def gradient_norms(self, inputs: Inputs) -> np.ndarray | None:
        if not (self.adapter and self.adapter.gradient_norms):
            return None
        return _looked_into(self.adapter, self.adapter.gradient_norms, inputs)


def _looked_into(adapter: Adapter, read: Callable[[Any], np.ndarray], inputs: Inputs) -> np.ndarray:
    """The model answers, so a failure here is no reason to stop the audit."""
    try:
        with guarded(f"The model ({adapter.description}) could not be looked into", inputs, 0, ""):
            return adapter.features.ask(inputs, read)
    except InputError as error:
        raise RunError(str(error)) from None
