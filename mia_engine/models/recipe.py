"""What the engine asks of a kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from mia_engine.models.inputs import Inputs
from mia_engine.settings import Settings
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Job:
    """One model to train, on `rows` of the inputs.

    `labels` has a class index for each of those rows or, for soft labels, a row of probabilities.
    For regression it has the true values, and `classes` is 0. `names` are the classes' names.
    A slow recipe calls `watch` now and then, with the fraction done and the loss curve so far.
    """

    rows: np.ndarray
    labels: np.ndarray
    classes: int
    seed: int
    names: tuple[str, ...] = ()
    watch: Callable[[float, Sequence[float]], None] | None = None


class Model(Protocol):
    """A trained model."""

    @property
    def facts(self) -> dict[str, Any]:
        """What training found out, as JSON values: the ε spent, for one."""

    def predict(self, inputs: Inputs) -> Outputs: ...


class Network(Model, Protocol):
    """A model that has input gradients, and can be stored as plain arrays."""

    def weights(self) -> dict[str, np.ndarray]: ...

    def confidence_gradient(self, inputs: Inputs, labels: np.ndarray) -> np.ndarray:
        """The gradient of each record's φ in `inputs.values`; 0 for text and empty cells."""


@dataclass(frozen=True)
class Shape:
    """The size of a training set, for time estimates."""

    rows: int
    columns: int
    classes: int
    image: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Workshop:
    """What a recipe may use while it prepares.

    `report` takes the fraction done and the step in words. `remember` takes a key, which must
    spell out all that decides an array besides the records, and computes that array only once.
    """

    names: tuple[str, ...]
    report: Callable[[float, str], None]
    remember: Callable[[Any, Callable[[], np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Prepared:
    """The `inputs` that `train` and `predict` will be given, a row for each record as before.

    `identity` is a JSON value for what else decides the models, such as a checkpoint's checksum.
    `facts` join the target's in the result.
    """

    inputs: Inputs
    identity: Any = None
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """A kind of model in the catalogue. Each callable takes the recipe's settings first."""

    name: str
    title: str
    summary: str
    settings: type[Settings]
    train: Callable[[Any, Inputs, Sequence[Job]], Sequence[Model]]
    # A rough guess at one model's training time on one core.
    seconds: Callable[[Any, Shape], float]
    # The distributions whose versions decide the result, and so belong in the cache key.
    libraries: tuple[str, ...] = ("scikit-learn",)
    # How many jobs `train` should be given at once.
    batch: Callable[[Any, Shape], int] = lambda _settings, _shape: 1
    # Set for networks only: rebuilds one from its `weights()`.
    restore: Callable[[Any, Mapping[str, np.ndarray]], Network] | None = None
    needs_images: bool = False
    needs_text: bool = False
    classifies: bool = True
    regresses: bool = False
    # Whether a finished model holds training rows outright.
    stores_rows: bool = False
    # Runs once in the worker, before any training: downloads, checks, and work that models share.
    prepare: Callable[[Any, Inputs, Workshop], Prepared] = lambda _, inputs, __: Prepared(inputs)
    # Whether these settings take a finished model as it is, so that `train` ignores a job's rows.
    as_is: Callable[[Any], bool] = lambda _: False
    # The settings that shadows of such a model are trained with, or None if there can be none.
    shadow_settings: Callable[[Any], Any] = lambda settings: settings
