"""The records of one audit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.data.dataset import ImageFormat
from mia_engine.data.texts import text_values
from mia_engine.models.inputs import Inputs
from mia_engine.models.recipe import Job, Shape
from mia_engine.seeds import subseed
from mia_engine.shadows.cache import fingerprint
from mia_engine.signals.outputs import Outputs


@dataclass(frozen=True)
class Records:
    """The first `audited` records are scored. Any after them are the attacker's pool.

    For regression there are no `classes`, and the labels are the true values. `rows` are the
    records' places in their source, and `trained` marks those that the target is trained on.
    `identities` are equal for exact repeats. `text` names the column of sentences, and `table` is
    what a user's own model is given. A predictions file brings its `outputs`, or only its `loss`,
    and perhaps the membership and outputs of the user's own `shadows`.
    """

    features: pd.DataFrame
    all_labels: np.ndarray
    classes: tuple[str, ...]
    rows: np.ndarray
    trained: np.ndarray
    audited: int
    identities: np.ndarray | None = None
    image: ImageFormat | None = None
    text: str | None = None
    table: pd.DataFrame | None = None
    outputs: Outputs | None = None
    loss: np.ndarray | None = None
    shadows: tuple[tuple[np.ndarray, Outputs], ...] = ()
    label_name: str = "label"
    task_guessed: bool = False
    # Whether each record's membership was our own independent coin flip.
    coin: bool = False
    repeats_removed: int = 0

    @property
    def member(self) -> np.ndarray:
        return self.trained[: self.audited]

    @property
    def labels(self) -> np.ndarray:
        return self.all_labels[: self.audited]

    @property
    def regression(self) -> bool:
        return not self.classes

    @property
    def class_codes(self) -> np.ndarray:
        """The audited records' classes; for regression, one class for all."""
        return np.zeros(self.audited, dtype=int) if self.regression else self.labels

    @property
    def pool(self) -> np.ndarray:
        return np.arange(self.audited, len(self.rows))

    @property
    def shape(self) -> Shape:
        """That of the target's training set."""
        image = self.image.shape if self.image else None
        columns, classes = self.features.shape[1], max(1, len(self.classes))
        return Shape(int(self.trained.sum()), columns, classes, image)

    @cached_property
    def in_both(self) -> tuple[int, int]:
        """How many audited members, and how many non-members, have a twin in the other group."""
        if self.identities is None:
            return 0, 0
        identities, member = self.identities[: self.audited], self.member
        shared = np.isin(identities, np.intersect1d(identities[member], identities[~member]))
        return int(shared[member].sum()), int(shared[~member].sum())

    @cached_property
    def checksum(self) -> str:
        """Of the audited records' content."""
        return fingerprint(*self.inputs.take(slice(self.audited)).content(), self.labels)

    @cached_property
    def inputs(self) -> Inputs:
        if self.image:
            pixels = np.ascontiguousarray(self.features, dtype=np.float32) / self.image.brightest
            nothing = np.zeros(pixels.shape[1], dtype=bool)
            return Inputs(pixels, nothing, self.image.shape, table=self.table)
        columns = [column for name, column in self.features.items() if name != self.text]
        values = np.empty((len(self.rows), len(columns)))
        coded = np.array([not is_number(column) for column in columns], dtype=bool)
        for place, column in enumerate(columns):
            if coded[place]:
                values[:, place] = pd.factorize(column, sort=True)[0]
            else:
                values[:, place] = column.to_numpy(dtype=float, na_value=np.nan)
        if self.text is None:
            return Inputs(values, coded, table=self.table)
        texts = self.features[self.text].astype("str").fillna("").to_numpy(dtype=object)
        values = np.hstack([values, text_values(texts)])
        coded = np.pad(coded, (0, values.shape[1] - len(coded)))
        return Inputs(values, coded, texts=texts, table=self.table)

    def target_job(self, seed: int) -> Job:
        rows = np.flatnonzero(self.trained)
        rows = rows[np.argsort(self.rows[rows])]
        labels = self.all_labels[rows]
        return Job(rows, labels, len(self.classes), subseed(seed, "target"), self.classes)

    def keeping(self, audited: np.ndarray, pool: np.ndarray | None = None) -> Self:
        """These records for the audit, and those for the pool, which by default is all the rest."""
        if pool is None:
            pool = np.setdiff1d(np.arange(len(self.rows)), audited)
        order = np.append(np.sort(audited), pool)
        return replace(
            self,
            features=self.features.iloc[order].reset_index(drop=True),
            all_labels=self.all_labels[order],
            rows=self.rows[order],
            trained=self.trained[order],
            audited=len(audited),
            identities=None if self.identities is None else self.identities[order],
            table=None if self.table is None else self.table.iloc[order],
            outputs=self.outputs and self.outputs.take(order),
            loss=None if self.loss is None else self.loss[order],
            shadows=tuple((inside[order], outputs.take(order)) for inside, outputs in self.shadows),
        )


def is_number(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))
