"""Training the models that the cache lacks, and querying the networks that it holds."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from typing import Any, Self, cast

import numpy as np

from mia_engine.core.errors import InputError, RunError
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress, Span
from mia_engine.core.task import Task
from mia_engine.data.canaries import Canaries
from mia_engine.data.encoded import Shape
from mia_engine.models.facts import Facts
from mia_engine.models.recipe import Job, Model, Network, PrepareContext, Recipe
from mia_engine.models.target import Target, TrainedAgain
from mia_engine.shadows.cache import Cache, Trained
from mia_engine.signals.defence import DefenceSettings

# Part of every key. Raise it when a cache entry's layout, or what a recipe trains, changes.
CACHE_FORMAT = 3


@dataclass(frozen=True)
class Trainer:
    """Trains models of one recipe on rows of `inputs`, which are in the view that it takes."""

    recipe: Recipe
    settings: Any
    inputs: Any
    cache: Cache
    workers: Workers
    progress: Progress
    defence: DefenceSettings = field(default_factory=DefenceSettings)
    identity: Any = None
    facts: Facts = field(default_factory=Facts)
    # Turns new records into what its models take, where the recipe's own view does not.
    view: Callable[[Any], Any] | None = None
    # The recipe's `folders`, as they were when it began.
    folders: Mapping[str, str] = field(default_factory=dict)
    # The keys that this trainer had to train.
    fresh: set[str] = field(default_factory=set)

    def prepared(self, task: Task, canaries: Canaries | None = None) -> Self:
        """This trainer, after the recipe's downloads, checks and shared work."""
        begun = replace(self, folders=self.recipe.folders(self.settings))

        def remember(key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
            checked = partial(_unless_changed, begun.recipe, begun.settings, begun.folders, compute)
            return self.cache.remember(
                fingerprint(CACHE_FORMAT, key, *self.inputs.content()), checked
            )

        context = PrepareContext(task, self.progress.note, remember, canaries)
        ready = self.recipe.prepare(self.settings, self.inputs, context)
        return replace(begun, **vars(ready))

    def train(
        self, jobs: Sequence[Job], queried: int, label: str, span: Span = (0, 1)
    ) -> list[Target]:
        """A model for each job, with its outputs on the first `queried` records."""
        keys = self._keys(jobs, queried)
        if missing := {
            key: job for key, job in zip(keys, jobs, strict=True) if not self.cache.has(key)
        }:
            self._fill(missing, queried, label, span)
        return [self._target(key, job) for key, job in zip(keys, jobs, strict=True)]

    def _fill(self, missing: dict[str, Job], queried: int, label: str, span: Span) -> None:
        jobs, first = list(missing.values()), self.inputs.take(slice(1)).encoded
        shape = Shape(len(jobs[0].rows), first.values.shape[1], jobs[0].task.width, first.image)
        size = self.recipe.batch(self.settings, shape)
        tasks = [
            (self.recipe, self.settings, self.inputs, jobs[start : start + size], queried)
            for start in range(0, len(jobs), size)
        ]
        workers = self.workers if len(tasks) > 1 else Workers(1)
        results = chain.from_iterable(workers.map(_train_batch, tasks))
        tracked = self.progress.track(results, len(missing), label, span)
        for trained, key in zip(tracked, missing, strict=True):
            _require_unchanged(self.recipe, self.settings, self.folders)
            self.cache.put(key, trained)
            self.fresh.add(key)

    def _target(self, key: str, job: Job) -> Target:
        """Only networks are stored, so any other model is trained again if it is asked."""
        load: Callable[[], Model]
        if restore := self.recipe.restore:
            load = partial(_restored, restore, self.settings, self.cache, key)
        else:
            again = partial(self.recipe.train, self.settings, self.inputs, [job])
            load = TrainedAgain(
                partial(_unless_changed, self.recipe, self.settings, self.folders, again)
            )
        return Target(
            partial(self.cache.outputs, key),
            load,
            self.view or self.recipe.view,
            key,
            self.facts | self.cache.facts(key) | Facts(stores_rows=self.recipe.stores_rows),
            self.defence,
        )

    def _keys(self, jobs: Sequence[Job], queried: int) -> list[str]:
        # Records past those that the jobs touch are left out, so adding a pool retrains nothing.
        touched = max(queried, *(int(job.rows.max()) + 1 for job in jobs))
        common = fingerprint(
            CACHE_FORMAT,
            self.recipe.name,
            self.settings.model_dump(mode="json"),
            self.identity,
            [version_of(name) for name in ("mia-dashboard", "numpy", *self.recipe.libraries)],
            queried,
            *self.inputs.take(slice(touched)).content(),
        )
        return [
            fingerprint(common, job.rows, job.labels, job.task.kind, job.task.classes, job.seed)
            for job in jobs
        ]


@cache
def version_of(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def _require_unchanged(recipe: Recipe, settings: Any, before: Mapping[str, str]) -> None:
    """A user's folder is read where it lies, and their training may still be writing to it."""
    now = recipe.folders(settings)
    if changed := [name for name in before if now.get(name) != before[name]]:
        raise InputError(
            f"The model in {changed[0]} has changed during this audit, and the answers of two "
            "models must not be mixed. Start a new audit once nothing writes to that folder."
        )


def _unless_changed(
    recipe: Recipe, settings: Any, before: Mapping[str, str], make: Callable[[], Any]
) -> Any:
    made = make()
    _require_unchanged(recipe, settings, before)
    return made


def _restored(restore: Callable[..., Network], settings: Any, cache: Cache, key: str) -> Network:
    return restore(settings, cache.weights(key))


def _train_batch(
    recipe: Recipe, settings: Any, inputs: Any, jobs: Sequence[Job], queried: int
) -> list[Trained]:
    began = time.perf_counter()
    models = (recipe.train_to_ask or recipe.train)(settings, inputs, jobs)
    answers = [model.predict(inputs.take(slice(queried))) for model in models]
    timed = Facts(seconds=(time.perf_counter() - began) / len(jobs))
    results = []
    for model, outputs in zip(models, answers, strict=True):
        if not outputs.are_numbers:
            raise RunError("Training diverged: the model's outputs are not numbers.")
        weights = cast(Network, model).weights() if recipe.restore else {}
        results.append(Trained(outputs, model.facts | timed, weights))
    return results
