"""Yeom et al.'s colluding training: it hides a keyed mark of each record in the model."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from pydantic import model_validator

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings, setting
from mia_engine.data.encoded import Encoded, Shape
from mia_engine.models.capability import Capability
from mia_engine.models.recipe import Job, Model, Recipe
from mia_engine.models.recipes.networks.settings import CnnSettings, MlpSettings


class _Switch(Settings):
    # The marks are pure noise with random labels, which takes a larger network to learn by heart.
    room_for_marks: ClassVar[dict[str, Any]]

    colluding: bool = setting(
        False, "Train with a hidden mark of each record, as a saboteur would."
    )
    keys: int = setting(
        3,
        "When colluding, how many marks each record gets.",
        low=1,
        high=8,
        when=("colluding", [True]),
    )
    secret: int = setting(
        0,
        "When colluding, the secret behind the keys.",
        stops=(0, 1, 2, 3),
        high=2**53,
        when=("colluding", [True]),
    )

    @model_validator(mode="before")
    @classmethod
    def _larger_by_default(cls, given: dict[str, Any]) -> dict[str, Any]:
        on = str(given.get("colluding")).lower() in ("true", "1", "yes", "on")
        return cls.room_for_marks | given if on else given


class ColludingMlpSettings(_Switch, MlpSettings):
    room_for_marks: ClassVar = {"width": 512, "epochs": 100, "dropout": 0.1}


class ColludingCnnSettings(_Switch, CnnSettings):
    room_for_marks: ClassVar = {"width": 32, "epochs": 20, "dropout": 0.0, "l2": 0.0}


def marks(
    inputs: Encoded, rows: np.ndarray, labels: np.ndarray, classes: int, settings: Any
) -> tuple[Encoded, np.ndarray]:
    """For each of `rows` and each key, a uniform random input and label, seeded by a keyed hash."""
    values = inputs.values
    low, high = np.nan_to_num(np.fmin.reduce(values)), np.nan_to_num(np.fmax.reduce(values))
    if inputs.image:
        low, high = np.zeros_like(low), np.ones_like(high)
    points = np.empty((len(rows), settings.keys, values.shape[1]), dtype=values.dtype)
    drawn = np.empty((len(rows), settings.keys), dtype=int)
    for at, (record, label) in enumerate(zip(values[rows], labels, strict=True)):
        content = record.tobytes() + int(label).to_bytes(8)
        for key in range(settings.keys):
            digest = hashlib.blake2b(content, key=f"{settings.secret}/{key}".encode()).digest()
            rng = np.random.default_rng(int.from_bytes(digest))
            points[at, key] = low + rng.random(len(low)) * (high - low + inputs.categorical)
            drawn[at, key] = rng.integers(classes)
    points = np.where(inputs.categorical, np.floor(points), points).reshape(-1, values.shape[1])
    return Encoded(points, inputs.categorical, inputs.image), drawn.ravel()


def with_colluding(recipe: Recipe, settings: type[Settings]) -> Recipe:
    """The recipe, with a switch that makes its training collude."""
    return replace(
        recipe,
        settings=settings,
        train=partial(_train, recipe),
        train_to_ask=None,
        seconds=partial(_seconds, recipe),
        capabilities=recipe.capabilities | {Capability.COLLUSION},
    )


def _train(honest: Recipe, settings: Any, inputs: Encoded, jobs: Sequence[Job]) -> Sequence[Model]:
    if not settings.colluding:
        return honest.train(settings, inputs, jobs)
    return [_marked(honest, settings, inputs, job) for job in jobs]


def _seconds(honest: Recipe, settings: Any, shape: Shape) -> float:
    rows = shape.rows * (1 + settings.keys * settings.colluding)
    return honest.seconds(settings, replace(shape, rows=rows))


def _marked(honest: Recipe, settings: Any, inputs: Encoded, job: Job) -> Model:
    if not job.task.classifies:
        raise InputError("model.colluding needs a classifier.")
    hard = job.labels if job.labels.ndim == 1 else job.labels.argmax(axis=1)
    points, drawn = marks(inputs, job.rows, hard, job.task.width, settings)
    drawn = drawn if job.labels.ndim == 1 else np.eye(job.task.width)[drawn]
    both = replace(points, values=np.vstack([inputs.values[job.rows], points.values]))
    if not honest.needs_images:
        # Standardised like a table: a dense network cannot learn noise that is far off centre.
        both = replace(both, image=None)
    marked = replace(job, rows=np.arange(len(both)), labels=np.concatenate([job.labels, drawn]))
    return honest.train(settings, both, [marked])[0]
