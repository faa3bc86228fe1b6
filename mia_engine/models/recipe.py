"""What the engine asks of a kind of model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np

from mia_engine.core.outputs import Outputs
from mia_engine.core.seeds import subseed
from mia_engine.core.settings import Settings
from mia_engine.core.task import Task
from mia_engine.data.canaries import Canaries
from mia_engine.data.encoded import Encoded, Shape
from mia_engine.data.inputs import Inputs
from mia_engine.data.records import Records
from mia_engine.models.capability import Capability
from mia_engine.models.defences import Defence
from mia_engine.models.facts import Facts
from mia_engine.models.trees import TreeShape


@dataclass(frozen=True)
class Job:
    """One model to train, on `rows` of the inputs.

    `labels` has a class index for each of those rows or, for soft labels, a row of probabilities.
    For regression it has the true values, and for texts with no label, zeros. A slow recipe calls
    `watch` now and then, with the fraction done and the loss curve so far.
    """

    rows: np.ndarray
    labels: np.ndarray
    task: Task
    seed: int
    watch: Callable[[float, Sequence[float]], None] | None = None

    def hard_labels(self) -> np.ndarray:
        """For a model that takes no soft labels: each row draws a class from its probabilities."""
        if self.labels.ndim == 1:
            return self.labels
        running = np.cumsum(self.labels, axis=1)
        draws = np.random.default_rng(self.seed).random((len(running), 1)) * running[:, -1:]
        return (running <= draws).sum(axis=1)


def target_job(records: Records, seed: int) -> Job:
    return job_of(records, np.flatnonzero(records.trained), subseed(seed, "target"))


def job_of(records: Records, rows: np.ndarray, seed: int) -> Job:
    labels = np.zeros(len(rows), dtype=int) if records.task.generates else records.labels_of(rows)
    return Job(rows, labels, records.task, seed)


def encoded_view(inputs: Inputs | Encoded) -> Encoded:
    """The view that our own models take."""
    return inputs.encoded


class Model(Protocol):
    """A trained model. One that can be looked into may have `parts`, `trees` or
    `gradient_norms`.
    """

    @property
    def facts(self) -> Facts:
        """What training found out: the ε spent, for one."""

    def predict(self, inputs: Any) -> Outputs:
        """Its answers on some inputs, in the view that its recipe takes."""


class Network(Model, Protocol):
    """A model that has input gradients, and can be stored as plain arrays."""

    def weights(self) -> dict[str, np.ndarray]: ...

    def confidence_gradient(self, inputs: Encoded, labels: np.ndarray) -> np.ndarray:
        """The gradient of each record's φ in `inputs.values`; 0 for text and empty cells."""


@dataclass(frozen=True)
class PrepareContext:
    """What a recipe may use while it prepares.

    `report` takes the fraction done and the step in words. `remember` takes a key, which must
    spell out all that decides an array besides the records, and computes that array only once.
    A generative model plants the `canaries`.
    """

    task: Task
    report: Callable[[float, str], None]
    remember: Callable[[Any, Callable[[], np.ndarray]], np.ndarray]
    canaries: Canaries | None = None


@dataclass(frozen=True)
class Prepared:
    """The `inputs` that `train` and `predict` will be given, a row for each record as before.

    `identity` is a JSON value for what else decides the models, such as a checkpoint's checksum.
    `facts` join the target's in the result. Where the inputs were changed, `view` does the same to
    new records.
    """

    inputs: Any
    identity: Any = None
    facts: Facts = field(default_factory=Facts)
    view: Callable[[Any], Any] | None = None


@dataclass(frozen=True)
class Guess:
    """Settings to try for a model whose recipe is not known.

    Those that come `first` are always tried, and the rest only if their `family` did well.
    """

    family: Literal["forest", "boosted", "smooth", "local"]
    settings: Mapping[str, Any] = field(default_factory=dict)
    first: bool = False


@dataclass(frozen=True)
class Recipe:
    """A kind of model in the catalogue. Each callable takes the recipe's settings first."""

    name: str
    title: str
    summary: str
    settings: type[Settings]
    train: Callable[[Any, Any, Sequence[Job]], Sequence[Model]]
    # A rough guess at one model's training time on one core.
    seconds: Callable[[Any, Shape], float]
    # A quicker `train`, whose models answer the same but for rounding, and have no file to read.
    train_to_ask: Callable[[Any, Any, Sequence[Job]], Sequence[Model]] | None = None
    # The distributions whose versions decide the result, and so belong in the cache key.
    libraries: tuple[str, ...] = ("scikit-learn",)
    # How many jobs `train` should be given at once.
    batch: Callable[[Any, Shape], int] = lambda _settings, _shape: 1
    # Set for networks only: rebuilds one from its `weights()`.
    restore: Callable[[Any, Mapping[str, np.ndarray]], Network] | None = None
    # What its models take of the inputs.
    view: Callable[[Any], Any] = encoded_view
    needs_images: bool = False
    needs_text: bool = False
    classifies: bool = True
    regresses: bool = False
    generates: bool = False
    # Whether a finished model holds training rows outright.
    stores_rows: bool = False
    # Runs once in the worker, before any training: downloads, checks, and work that models share.
    prepare: Callable[[Any, Any, PrepareContext], Prepared] = lambda _, inputs, __: Prepared(inputs)
    # Whether these settings take a finished model as it is, so that `train` ignores a job's rows.
    as_is: Callable[[Any], bool] = lambda _: False
    # The settings that shadows of such a model are trained with, or None if there can be none.
    shadow_settings: Callable[[Any], Any] = lambda settings: settings
    # The settings, with any that follow from the number of members.
    for_members: Callable[[Any, int], Any] = lambda settings, _: settings
    # The checksum of each of the user's folders that its models are loaded from, by its name.
    folders: Callable[[Any], Mapping[str, str]] = lambda _: {}
    # What to try when it leaks.
    defences: tuple[Defence, ...] = ()
    # The setting that most decides how closely it fits, for a study of overfitting.
    strength: str = ""
    # Its own settings under a preset, by the preset's name.
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The only checkpoints that the public demo may download for it.
    demo_checkpoints: tuple[str, ...] = ()
    # What can be done with a model that it trains here, besides asking it.
    capabilities: frozenset[Capability] = frozenset()
    # What to try when a model's recipe must be guessed, and what more if its trees can be seen.
    guesses: tuple[Guess, ...] = ()
    guesses_from: Callable[[TreeShape], list[Guess]] = lambda _: []

    def predicts(self, task: Task) -> bool:
        if task.generates:
            return self.generates
        return self.regresses if task.regresses else self.classifies
