"""Shadows of a user's model: refitted from its template, or by the user's own function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from mia_engine.data.labels import canonical, sorted_classes
from mia_engine.errors import InputError
from mia_engine.models.estimators import hard_labels
from mia_engine.models.inputs import Inputs
from mia_engine.models.own.answers import interpret
from mia_engine.models.own.classes import column_names
from mia_engine.models.own.features import Features
from mia_engine.models.own.guard import guarded
from mia_engine.models.own.model import OwnModel
from mia_engine.models.recipe import Job, Prepared, Recipe, Workshop
from mia_engine.settings import Settings
from mia_engine.signals.outputs import Outputs


class OwnSettings(Settings):
    """The model brings its own settings."""


@dataclass(frozen=True)
class Shadow:
    """`meaning` gives the data's class for each label, where the model was taught other labels."""

    model: OwnModel | None
    names: tuple[str, ...]
    seen: tuple[str, ...] = ()
    meaning: Mapping[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def predict(self, inputs: Inputs) -> Outputs:
        if self.model is None:
            certain = [name in self.seen for name in self.names]
            return Outputs.from_probabilities(np.tile(certain, (len(inputs), 1)))
        answer = self.model.answer(inputs, self.names)
        if answer.kind == "labels":
            given = [self.meaning[canonical(label)] for label in answer.values.ravel()]
            answer = replace(answer, values=np.array(given), columns=None)
        elif answer.columns is not None:
            answer = replace(answer, columns=tuple(self.meaning.get(c, c) for c in answer.columns))
        return interpret(answer, self.names, self.seen)


@dataclass(frozen=True)
class Refitter:
    """A recipe's `train`.

    `fit` takes the rows, their labels and a seed, and `adapt` makes an OwnModel of its result.
    `labels` are the classes in their original type. With `numbered`, the classes that a job has
    are labelled 0 … k − 1 instead, as XGBoost demands.
    """

    fit: Callable[[Any, np.ndarray, int], Any]
    adapt: Callable[[Any], OwnModel]
    features: Features
    labels: np.ndarray | None = None
    numbered: bool = False

    def __call__(self, _settings: Any, inputs: Inputs, jobs: Sequence[Job]) -> list[Shadow]:
        return [self._train(inputs, job) for job in jobs]

    def _train(self, inputs: Inputs, job: Job) -> Shadow:
        names = job.names or tuple(map(str, range(job.classes)))
        targets, shadow = job.labels, Shadow(None, names)
        if names:
            present, codes = np.unique(hard_labels(job), return_inverse=True)
            seen = tuple(names[at] for at in present)
            if len(seen) == 1:
                return Shadow(None, names, seen)
            taught = np.arange(len(seen)) if self.numbered else self._spell(names)[present]
            meaning = dict(zip(map(canonical, taught), seen, strict=True))
            targets, shadow = taught[codes], Shadow(None, names, seen, meaning)
        if targets.dtype.kind == "f" and self.features.dtype:
            targets = targets.astype(self.features.dtype)  # Torch's losses do not mix precisions.
        with guarded("A shadow of the model could not be trained", inputs, job.seed):
            rows = self.features.argument(self.features.select(inputs).iloc[job.rows], inputs)
            model = self.adapt(self.fit(rows, targets.copy(), job.seed))
        return replace(shadow, model=model)

    def _spell(self, names: tuple[str, ...]) -> np.ndarray:
        """A label for each of the data's classes, of the kind that the target was trained on."""
        if self.labels is None:
            if all(name.lstrip("-").isdecimal() for name in names):
                return np.array([int(name) for name in names])
            order = sorted_classes(names)
            return np.array([order.index(name) for name in names])
        own = column_names([canonical(label) for label in self.labels], len(self.labels), names)
        known = dict(zip(own, self.labels.tolist(), strict=True))
        if any(isinstance(label, str) for label in known.values()):
            return np.array([known.get(name, name) for name in names], dtype=object)
        # A class that the target never saw needs only a number that no other has.
        spare = int(max(known.values())) + 1
        return np.array([known.get(name, spare + at) for at, name in enumerate(names)])


def call_user(fit: Callable[..., Any], rows: Any, labels: np.ndarray, seed: int) -> Any:
    try:
        seeded = "seed" in inspect.signature(fit).parameters
    except (TypeError, ValueError):
        seeded = False
    model = fit(rows, labels, seed=seed) if seeded else fit(rows, labels)
    if model is None:
        raise InputError("The function `fit` returned nothing. It must return the trained model.")
    return model


def recipe_for(model: OwnModel, train: Refitter, digest: str | None) -> Recipe:
    """Without a `digest` of all that decides the shadows, none is ever taken from the cache."""
    return Recipe(
        name="own",
        title=model.description,
        summary="The user's own model, refitted from scratch.",
        settings=OwnSettings,
        train=train,
        seconds=lambda _, shape: 0.1 + 1e-5 * shape.rows * shape.columns**0.5,
        libraries=("scikit-learn", "xgboost", "xgboost-cpu"),
        classifies=model.regression is not True,
        regresses=model.regression is not False,
        prepare=partial(_prepare, digest),
    )


def _prepare(digest: str | None, _settings: Any, inputs: Inputs, _workshop: Workshop) -> Prepared:
    # The names decide which column the model takes for which feature.
    columns = [] if inputs.table is None else [str(name) for name in inputs.table.columns]
    return Prepared(inputs, identity=[digest or uuid4().hex, columns])
