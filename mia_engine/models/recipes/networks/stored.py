"""A trained network, held as plain arrays."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.data.encoded import Encoded, Preprocessor
from mia_engine.models.facts import Facts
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
        self._columns, self._classes, *self._image = self._weights["sizes"].tolist()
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
        for rows in _chunks(len(inputs), self._columns):
            logits[rows] = queries.logits(module, self._encoded(inputs.take(rows)))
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
        for rows in _chunks(len(inputs), self._columns):
            features = self._encoded(inputs.take(rows))
            encoded = differentiate(module, features, labels[rows])
            gradient[rows, numeric] = encoded[:, : len(scale)] / scale
        gradient[np.isnan(inputs.values)] = 0
        return gradient

    def gradient_norms(self, inputs: Encoded) -> np.ndarray:
        from mia_engine.models.recipes.networks import queries

        module = self._module()
        each = (self._encoded(inputs.take(rows)) for rows in _chunks(len(inputs), self._columns))
        return np.vstack([queries.weight_gradient_norms(module, features) for features in each])

    def _encoded(self, inputs: Encoded) -> np.ndarray:
        """As in training, where images may have been taken for a table."""
        return encode(self._preprocessor, replace(inputs, image=tuple(self._image) or None))

    def _module(self) -> Any:
        from mia_engine.models.recipes.networks import modules, queries

        image = tuple(self._image) or None
        module = modules.build(self._settings, self._columns, self._classes, image)
        return queries.frozen(module, self._section(STATE))

    def _section(self, prefix: str) -> dict[str, np.ndarray]:
        return {
            name.removeprefix(prefix): value
            for name, value in self._weights.items()
            if name.startswith(prefix)
        }


def _chunks(rows: int, columns: int) -> Iterator[slice]:
    size = max(1, min(CHUNK_ROWS, CHUNK_VALUES // columns))
    return (slice(start, start + size) for start in range(0, rows, size))
