"""What the engine asks of a kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from mia_engine.models.inputs import Inputs
from mia_engine.settings import Settings
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Job:
    """One model to train, on `rows` of the inputs.

    `labels` has a class index for each of those rows or, for soft labels, a row of probabilities.
    """

    rows: np.ndarray
    labels: np.ndarray
    classes: int
    seed: int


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
