"""A trained network, held as plain arrays."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.data.encoded import Encoded, Preprocessor
from mia_engine.models.facts import Facts
from mia_engine.models.file.networks.network import HOLDS, Gradients
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.values.preprocessor import preprocessor_part
from mia_engine.models.recipes.networks.examples import Examples, encode
from mia_engine.models.recipes.networks.settings import NetworkSettings

STATE = "state."
PREPROCESSOR = "preprocessor."
CHUNK_ROWS = 256
CHUNK_VALUES = 2**20


class StoredNetwork:
    """Holds no torch object, so it is cheap to restore and can be sent between processes."""

    def __init__(self, settings: NetworkSettings, weights: Mapping[str, np.ndarray]) -> None:
        self._settings = settings
        # Read now: the mapping may be an .npz file that is about to close.
        self._weights = dict(weights)
        self._preprocessor = Preprocessor(**self._section(PREPROCESSOR))
        self._columns, self._classes, *image = self._weights["sizes"].tolist()
        self._image = tuple(image) or None
        self._units = self._weights.get("units")

    @classmethod
    def of(
        cls,
        settings: NetworkSettings,
        examples: Examples,
        state: Mapping[str, np.ndarray],
        facts: Facts,
    ) -> Self:
        weights = {STATE + name: value for name, value in state.items()}
        for field in fields(Preprocessor):
            weights[PREPROCESSOR + field.name] = getattr(examples.preprocessor, field.name)
        weights["sizes"] = np.array([examples.columns, examples.classes, *(examples.image or ())])
        if examples.units is not None:
            weights["units"] = np.array(examples.units)
        weights["facts"] = np.array(json.dumps(facts.to_json()).encode())
        return cls(settings, weights)

    @property
    def facts(self) -> Facts:
        return Facts.model_validate(json.loads(self._weights["facts"].item()))

    def weights(self) -> dict[str, np.ndarray]:
        return dict(self._weights)

    def predict(self, inputs: Encoded) -> Outputs:
        from mia_engine.models.recipes.networks import queries

        module = self._module()
        logits = np.empty((len(inputs), self._classes))
        for rows, features in self._chunks(inputs):
            logits[rows] = queries.logits(module, features)
        if self._units is not None:
            mean, spread = self._units
            return Values.of(mean + spread * logits)
        return ClassScores.from_logits(logits)

    def confidence_gradient(self, inputs: Encoded, labels: np.ndarray) -> np.ndarray:
        """The gradient of each record's φ in `inputs.values`; 0 for text and empty cells."""
        from mia_engine.models.recipes.networks import queries

        module = self._module()
        differentiate: Callable[..., np.ndarray] = queries.confidence_gradient
        if self._units is not None:
            mean, spread = self._units
            differentiate, labels = queries.closeness_gradient, (labels - mean) / spread
        scale = self._preprocessor.scale
        numeric = ~inputs.categorical if inputs.categorical.any() else slice(None)
        gradient = np.zeros(inputs.values.shape)
        for rows, features in self._chunks(inputs):
            encoded = differentiate(module, features, labels[rows])
            gradient[rows, numeric] = encoded[:, : len(scale)] / scale
        gradient[np.isnan(inputs.values)] = 0
        return gradient

    def gradient_norms(self, inputs: Encoded) -> np.ndarray:
        from mia_engine.models.recipes.networks import queries

        module = self._module()
        chunks = self._chunks(inputs)
        return np.vstack([queries.weight_gradient_norms(module, one) for _, one in chunks])

    def parts(self) -> list[FilePart]:
        network = FilePart("Network", HOLDS, network=self._gradients)
        return [network] if self._image else [preprocessor_part(self._preprocessor), network]

    def _gradients(self, candidates: Candidates) -> Gradients:
        from mia_engine.models.recipes.networks import queries

        features = np.vstack([one for _, one in self._chunks(candidates.rows)])
        found = queries.weight_gradients(self._module(), features, candidates.labels)
        if self._units is None:
            return found
        mean, spread = self._units
        return replace(found, scores=mean + spread * found.scores)

    def _chunks(self, inputs: Encoded) -> Iterator[tuple[slice, np.ndarray]]:
        """A few rows at a time, encoded as in training, which may have taken images for a table."""
        size = max(1, min(CHUNK_ROWS, CHUNK_VALUES // self._columns))
        for start in range(0, len(inputs), size):
            rows = slice(start, start + size)
            yield rows, encode(self._preprocessor, replace(inputs.take(rows), image=self._image))

    def _module(self) -> Any:
        from mia_engine.models.recipes.networks import modules, queries

        module = modules.build(self._settings, self._columns, self._classes, self._image)
        return queries.frozen(module, self._section(STATE))

    def _section(self, prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): value
            for name, value in self._weights.items()
            if name.startswith(prefix)
        }
