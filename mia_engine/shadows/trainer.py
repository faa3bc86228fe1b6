"""Training the models that the cache lacks, and querying the networks that it holds."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from typing import Any, Self, cast

import numpy as np

from mia_engine.errors import RunError
from mia_engine.models.inputs import Inputs
from mia_engine.models.recipe import Job, Model, Network, Recipe, Shape, Workshop
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.shadows.cache import Cache, Trained, fingerprint


@dataclass(frozen=True)
class Trainer:
    """Trains models of one recipe on rows of `inputs`. A model is known by its key in the cache."""

    recipe: Recipe
    settings: Any
    inputs: Inputs
    cache: Cache
    workers: Workers
    progress: Progress
    identity: Any = None
    facts: dict[str, Any] = field(default_factory=dict)
    # The keys that this trainer had to train.
    fresh: set[str] = field(default_factory=set)

    def prepared(self, names: tuple[str, ...]) -> Self:
        """After the recipe's downloads, checks and shared work."""

        def remember(key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
            return self.cache.remember(fingerprint(key, *self.inputs.content()), compute)

        workshop = Workshop(names, self.progress.note, remember)
        ready = self.recipe.prepare(self.settings, self.inputs, workshop)
        return replace(self, inputs=ready.inputs, identity=ready.identity, facts=ready.facts)

    def train(
        self, jobs: Sequence[Job], queried: int, label: str, span: tuple[float, float] = (0, 1)
    ) -> list[str]:
        """Make sure that the cache has each model's outputs on the first `queried` records."""
        keys = self._keys(jobs, queried)
        missing = [place for place, key in enumerate(keys) if not self.cache.has(key)]
        if not missing:
            return keys
        columns = self.inputs.values.shape[1]
        shape = Shape(len(jobs[0].rows), columns, max(1, jobs[0].classes), self.inputs.image)
        size = self.recipe.batch(self.settings, shape)
        tasks = [
            (self.recipe, self.settings, self.inputs, [jobs[at] for at in batch], queried)
            for batch in (missing[start : start + size] for start in range(0, len(missing), size))
        ]
        workers = self.workers if len(tasks) > 1 else Workers(1)
        results = chain.from_iterable(workers.map(_train_batch, tasks))
        tracked = self.progress.track(results, len(missing), label, span)
        for trained, place in zip(tracked, missing, strict=True):
            self.cache.put(keys[place], trained)
            self.fresh.add(keys[place])
        return keys

    def model(self, key: str, job: Job) -> Model:
        """The model itself. Only networks are stored, so any other is trained again."""
        if self.recipe.restore:
            return _restored(self.recipe, self.cache.facts(key), self.cache.weights(key))
        return self.recipe.train(self.settings, self.inputs, [job])[0]

    def ask(
        self, function: Any, keys: Sequence[str], arguments: Iterator[tuple[Any, ...]]
    ) -> Iterator[Any]:
        """Call `function(network, *arguments)` for each network, reading weights only as needed."""
        tasks = (
            (function, self.recipe, self.cache.facts(key), self.cache.weights(key), *own)
            for key, own in zip(keys, arguments, strict=False)
        )
        return self.workers.map(_ask_network, tasks)

    def _keys(self, jobs: Sequence[Job], queried: int) -> list[str]:
        # Records past those that the jobs touch are left out, so adding a pool retrains nothing.
        touched = max(queried, *(int(job.rows.max()) + 1 for job in jobs))
        common = fingerprint(
            self.recipe.name,
            self.settings.model_dump(mode="json"),
            self.identity,
            [version_of(name) for name in ("mia-dashboard", "numpy", *self.recipe.libraries)],
            queried,
            *self.inputs.take(slice(touched)).content(),
        )
        return [
            fingerprint(common, job.rows, job.labels, job.classes, job.names, job.seed)
            for job in jobs
        ]


@cache
def version_of(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def _train_batch(
    recipe: Recipe, settings: Any, inputs: Inputs, jobs: Sequence[Job], queried: int
) -> list[Trained]:
    began = time.perf_counter()
    models = recipe.train(settings, inputs, jobs)
    answers = [model.predict(inputs.take(slice(queried))) for model in models]
    facts = {
        "seconds": (time.perf_counter() - began) / len(jobs),
        "settings": settings.model_dump(mode="json"),
    }
    results = []
    for model, outputs in zip(models, answers, strict=True):
        if (
            np.isnan(outputs.log_probs).any()
            or not np.isfinite(0 if outputs.values is None else outputs.values).all()
        ):
            raise RunError("Training diverged: the model's outputs are not numbers.")
        weights = cast(Network, model).weights() if recipe.restore else {}
        results.append(Trained(outputs, {**model.facts, **facts}, weights))
    return results


def _restored(recipe: Recipe, facts: dict[str, Any], weights: dict[str, np.ndarray]) -> Network:
    assert recipe.restore is not None
    return recipe.restore(recipe.settings(**facts["settings"]), weights)


def _ask_network(
    function: Any, recipe: Recipe, facts: dict[str, Any], weights: dict[str, np.ndarray], *own: Any
) -> Any:
    return function(_restored(recipe, facts, weights), *own)
