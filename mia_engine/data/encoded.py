"""Records as numbers, and the preprocessing that each model fits on its own training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

MAX_CATEGORIES = 64


@dataclass(frozen=True)
class Shape:
    """The size of a training set, for time estimates. A text has about so many `tokens`."""

    rows: int
    columns: int
    classes: int
    image: tuple[int, int, int] | None = None
    tokens: int = 0


@dataclass(frozen=True)
class Encoded:
    """Records' features as our own models take them, with nothing fitted yet.

    An empty cell is NaN. A text column holds arbitrary codes, and is marked in `categorical`.
    Images have their (height, width, channels) in `image`, and are flattened, from 0 to 1.
    Sentences are in `texts`, with their lengths and hashed words in `values`. Where each text
    is two sentences, `pairs` has them apart.
    """

    values: np.ndarray
    categorical: np.ndarray
    image: tuple[int, int, int] | None = None
    texts: np.ndarray | None = None
    pairs: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            values=self.values[rows],
            texts=None if self.texts is None else self.texts[rows],
            pairs=None if self.pairs is None else self.pairs[rows],
        )

    def in_columns(self, places: Sequence[int]) -> "Encoded":
        """These columns alone, as a plain table."""
        return Encoded(self.values[:, list(places)], self.categorical[list(places)])

    def content(self) -> list[Any]:
        """All that a model can see of these records, for a fingerprint."""
        texts = self.texts if self.pairs is None else self.pairs
        return [
            self.values,
            self.categorical,
            self.image,
            None if texts is None else texts.tolist(),
        ]

    @property
    def encoded(self) -> Self:
        """Itself, so that made-up records can be put to our own models as real ones are."""
        return self


@dataclass(frozen=True)
class Preprocessor:
    """Fills and standardises numbers, and one-hot encodes each text column's commonest values.

    The numeric columns come first in the result. It holds plain arrays, so that a network can be
    stored with it and differentiated through it. Images are left as they are.
    """

    fill: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    hot_column: np.ndarray
    hot_code: np.ndarray

    @classmethod
    def fit(cls, training: Encoded) -> Self:
        numbers = training.values[:, ~training.categorical]
        fill, mean, scale = (np.full(numbers.shape[1], start) for start in (0.0, 0.0, 1.0))
        if training.image is None:
            empty = np.isnan(numbers)
            gappy = empty.any(axis=0) & ~empty.all(axis=0)
            whole = ~empty.any(axis=0)
            fill[gappy] = np.nanmedian(numbers[:, gappy], axis=0)
            fill[whole] = np.median(numbers[:, whole], axis=0)
            filled = np.where(empty, fill, numbers)
            mean = filled.mean(axis=0)
            scale = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 1.0)
        columns: list[int] = []
        codes: list[float] = []
        for column in np.flatnonzero(training.categorical):
            seen, counts = np.unique(training.values[:, column], return_counts=True)
            kept = np.sort(seen[np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]])
            columns += [int(column)] * len(kept)
            codes += list(kept)
        return cls(fill, mean, scale, np.array(columns, dtype=int), np.array(codes, dtype=float))

    def transform(self, inputs: Encoded) -> np.ndarray:
        numbers = inputs.values[:, ~inputs.categorical]
        numbers = (np.where(np.isnan(numbers), self.fill, numbers) - self.mean) / self.scale
        return np.hstack([numbers, inputs.values[:, self.hot_column] == self.hot_code])
