"""The recipe of a user's model: shadows are refitted from its template, or by their function."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings
from mia_engine.core.task import Task
from mia_engine.data.inputs import Inputs
from mia_engine.data.labels import canonical, sorted_classes
from mia_engine.models.adapters.adapter import AdaptedModel, Adapter, Training
from mia_engine.models.adapters.classes import column_names
from mia_engine.models.adapters.features import Features
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.recipe import Job, Prepared, Recipe

_LIBRARIES = ("scikit-learn", "imbalanced-learn", "xgboost", "xgboost-cpu", "lightgbm", "catboost")


class OwnSettings(Settings):
    """The model brings its own settings."""


def as_given(inputs: Inputs) -> Inputs:
    """The view that a user's model takes."""
    return inputs


def recipe_of(adapter: Adapter) -> Recipe | None:
    training, features = adapter.training, adapter.features
    if training is None:
        return None
    identity = [training.digest or uuid4().hex, repr(features)]
    return Recipe(
        name="own",
        title=adapter.description,
        summary="The user's own model, refitted from scratch.",
        settings=OwnSettings,
        train=partial(_train, training, features),
        seconds=lambda _, shape: 0.1 + 1e-5 * shape.rows * shape.columns**0.5,
        libraries=_LIBRARIES,
        view=as_given,
        classifies=adapter.regression is not True,
        regresses=adapter.regression is not False,
        prepare=lambda _settings, inputs, _context: Prepared(inputs, identity),
    )


def _train(
    training: Training, features: Features, _settings: Any, inputs: Inputs, jobs: Sequence[Job]
) -> list[AdaptedModel]:
    return [train_one(training, features, inputs, job) for job in jobs]


def train_one(
    training: Training, features: Features, inputs: Inputs, job: Job, what: str = "A shadow of the"
) -> AdaptedModel:
    targets, shadow = job.labels, AdaptedModel(None, job.task)
    if job.task.classifies:
        names = job.task.order
        places = np.array([names.index(name) for name in job.task.classes])
        present, codes = np.unique(places[job.hard_labels()], return_inverse=True)
        seen = tuple(names[at] for at in present)
        if len(seen) == 1:
            return replace(shadow, seen=seen)
        taught = (
            np.arange(len(seen)) if training.numbered else _spelt(training.labels, names)[present]
        )
        meaning = dict(zip(map(canonical, taught), seen, strict=True))
        targets, shadow = taught[codes], replace(shadow, seen=seen, meaning=meaning)
    more: dict[str, Any] = {}
    if offset := training.offset:
        if len(offset.columns) > 1 and len(shadow.seen) < len(offset.columns):
            raise InputError(
                "A shadow lacks a class, and target.offset has a column for each. Remove the "
                "rarest classes, or set shadows.recipe=guess."
            )
        # The user's own function knows what to do with its offset.
        used = replace(offset, use="start") if training.users else offset
        targets, more = used.in_training(inputs.take(job.rows), targets)
    if targets.dtype.kind == "f" and features.dtype:
        targets = targets.astype(features.dtype)  # Torch's losses do not mix precisions.
    with guarded(f"{what} model could not be trained", inputs, job.seed, training.advice):
        fitted = training.fit(
            features.arguments(inputs)(job.rows), targets.copy(), job.seed, **more
        )
        # A shadow is asked about the records in the very form that it was trained on.
        return replace(shadow, adapter=replace(training.adapt(fitted), features=features))


def labels_taught(labels: np.ndarray | None, numbered: bool, task: Task) -> dict[str, Any]:
    """The label that a refit is given for each of the task's classes, if it has them all."""
    names = task.order
    taught = np.arange(len(names)) if numbered or not names else _spelt(labels, names)
    return dict(zip(names, taught.tolist(), strict=True))


def _spelt(labels: np.ndarray | None, names: tuple[str, ...]) -> np.ndarray:
    """A label for each of the data's classes, of the kind that the target was trained on."""
    if labels is None:
        numbers = all(name.lstrip("-").isdecimal() for name in names)
        if numbers and list(names) == sorted_classes(names):
            return np.array([int(name) for name in names])
        return np.arange(len(names))
    own = column_names([canonical(label) for label in labels], len(labels), names)
    known = dict(zip(own, labels.tolist(), strict=True))
    if any(isinstance(label, str) for label in known.values()):
        return np.array([known.get(name, name) for name in names], dtype=object)
    # A class that the target never saw needs only a number that no other has.
    spare = int(max(known.values())) + 1
    return np.array([known.get(name, spare + at) for at, name in enumerate(names)])
