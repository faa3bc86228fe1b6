"""Training the models that the cache lacks, and querying the networks that it holds."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from typing import Any, cast

import numpy as np

from mia_engine.errors import RunError
from mia_engine.models.catalogue import MODELS
from mia_engine.models.inputs import Inputs
from mia_engine.models.recipe import Job, Network, Recipe, Shape
from mia_engine.parallel import Workers
from mia_engine.progress import Progress
from mia_engine.settings import Settings
from mia_engine.shadows.cache import Cache, Trained, fingerprint


@dataclass(frozen=True)
class Trainer:
    """Trains models of one recipe on rows of `inputs`. A model is known by its key in the cache."""

    recipe: Recipe
    settings: Settings
    inputs: Inputs
    cache: Cache
    workers: Workers
    progress: Progress
    # The keys that this trainer had to train.
    fresh: set[str] = field(default_factory=set)

    def train(
        self, jobs: Sequence[Job], queried: int, label: str, span: tuple[float, float] = (0, 1)
    ) -> list[str]:
        """Make sure that the cache has each model's outputs on the first `queried` records."""
        keys = self._keys(jobs, queried)
        missing = [place for place, key in enumerate(keys) if not self.cache.has(key)]
        if not missing:
            return keys
        shape = Shape(
            len(jobs[0].rows), self.inputs.values.shape[1], jobs[0].classes, self.inputs.image
        )
        size = self.recipe.batch(self.settings, shape)
        tasks = [
            (self.recipe.name, self.settings, self.inputs, [jobs[at] for at in batch], queried)
            for batch in (missing[start : start + size] for start in range(0, len(missing), size))
        ]
        workers = self.workers if len(tasks) > 1 else Workers(1)
        results = chain.from_iterable(workers.map(_train_batch, tasks))
        tracked = self.progress.track(results, len(missing), label, span)
        for trained, place in zip(tracked, missing, strict=True):
            self.cache.put(keys[place], trained)
            self.fresh.add(keys[place])
        return keys

    def ask(
        self, function: Any, keys: Sequence[str], arguments: Iterator[tuple[Any, ...]]
    ) -> Iterator[Any]:
        """Call `function(network, *arguments)` for each network, reading weights only as needed."""
        tasks = (
            (function, self.recipe.name, self.cache.facts(key), self.cache.weights(key), own)
            for key, own in zip(keys, arguments, strict=False)
        )
        return self.workers.map(_ask_network, tasks)

    def _keys(self, jobs: Sequence[Job], queried: int) -> list[str]:
        common = fingerprint(
            self.recipe.name,
            self.settings.model_dump(mode="json"),
            [_version(name) for name in ("mia-dashboard", "numpy", *self.recipe.libraries)],
            self.inputs.values[:queried],
            self.inputs.categorical,
            self.inputs.image,
        )
        return [
            fingerprint(common, self.inputs.values[job.rows], job.labels, job.classes, job.seed)
            for job in jobs
        ]


@cache
def _version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def _train_batch(
    name: str, settings: Settings, inputs: Inputs, jobs: Sequence[Job], queried: int
) -> list[Trained]:
    recipe = MODELS[name]
    began = time.perf_counter()
    models = recipe.train(settings, inputs, jobs)
    facts = {
        "seconds": (time.perf_counter() - began) / len(jobs),
        "settings": settings.model_dump(mode="json"),
    }
    results = []
    for model in models:
        outputs = model.predict(inputs.take(slice(queried)))
        if np.isnan(outputs.log_probs).any():
            raise RunError("Training diverged: the model's outputs are not numbers.")
        weights = cast(Network, model).weights() if recipe.restore else {}
        results.append(Trained(outputs, {**model.facts, **facts}, weights))
    return results


def _ask_network(
    function: Any,
    name: str,
    facts: dict[str, Any],
    weights: dict[str, np.ndarray],
    own: tuple[Any, ...],
) -> Any:
    recipe = MODELS[name]
    assert recipe.restore is not None
    return function(recipe.restore(recipe.settings(**facts["settings"]), weights), *own)
