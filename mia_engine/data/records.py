"""The records of one audit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mia_engine.data.dataset import ImageFormat
from mia_engine.models.inputs import Inputs
from mia_engine.models.recipe import Shape
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Records:
    """The first `audited` records are scored. Any after them are the attacker's pool.

    `rows` are the records' places in their source, and `trained` marks those that the target is
    trained on. `in_both` counts the audited members and non-members that have a twin in the other
    group. A predictions file brings its `outputs`, or only its `loss`.
    """

    features: pd.DataFrame
    all_labels: np.ndarray
    classes: tuple[str, ...]
    rows: np.ndarray
    trained: np.ndarray
    audited: int
    image: ImageFormat | None = None
    repeats_removed: int = 0
    in_both: tuple[int, int] = (0, 0)
    outputs: Outputs | None = None
    loss: np.ndarray | None = None

    @property
    def member(self) -> np.ndarray:
        return self.trained[: self.audited]

    @property
    def labels(self) -> np.ndarray:
        return self.all_labels[: self.audited]

    @property
    def pool(self) -> np.ndarray:
        return np.arange(self.audited, len(self.rows))

    @property
    def shape(self) -> Shape:
        """That of the target's training set."""
        image = self.image.shape if self.image else None
        return Shape(int(self.trained.sum()), self.features.shape[1], len(self.classes), image)

    @cached_property
    def inputs(self) -> Inputs:
        if self.image:
            pixels = np.ascontiguousarray(self.features, dtype=np.float32) / self.image.brightest
            return Inputs(pixels, np.zeros(pixels.shape[1], dtype=bool), self.image.shape)
        values = np.empty((len(self.rows), self.features.shape[1]))
        text = np.array([not is_number(column) for _, column in self.features.items()], dtype=bool)
        for place, (_, column) in enumerate(self.features.items()):
            if text[place]:
                values[:, place] = pd.factorize(column, sort=True)[0]
            else:
                values[:, place] = column.to_numpy(dtype=float, na_value=np.nan)
        return Inputs(values, text)


def is_number(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))
