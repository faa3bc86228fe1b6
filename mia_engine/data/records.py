"""The records of one audit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.outputs import Outputs
from mia_engine.core.task import Task
from mia_engine.data.dataset import ImageFormat
from mia_engine.data.described import in_one_spelling
from mia_engine.data.encoded import Encoded, Shape
from mia_engine.data.inputs import Images, Inputs
from mia_engine.data.pictures import Reduced
from mia_engine.data.readings import Readings


@dataclass(frozen=True)
class Suspect:
    """A column that seems to name people, though nobody said so.

    Its `values` are `undivided` if they keep to one side. `unusable` says why a column called
    `person` could not serve.
    """

    column: str
    values: int
    undivided: bool
    unusable: str


@dataclass(frozen=True, eq=False)
class Records:
    """The first `audited` records are scored. Any after them are the attacker's pool.

    `all_labels` index the task's classes, or are the true values, or are None if it has no labels.
    `rows` are the records' places in their source, and `trained` marks those that the target is
    trained on. `identities` are equal for exact repeats. Rows with one code in `all_people`
    belong to one person, as `person_column` said.
    """

    inputs: Inputs
    task: Task
    all_labels: np.ndarray | None
    rows: np.ndarray
    trained: np.ndarray
    audited: int
    identities: np.ndarray | None = None
    label_name: str = "label"
    # What the labels were called in Python, where they came as a named Series.
    label_alias: str = ""
    task_guessed: bool = False
    # The `id` of each row of the source, where the files have one.
    source_ids: np.ndarray | None = None
    # The `file` and `line` of each row of the source, where the files are tables.
    source_lines: pd.DataFrame | None = None
    # The encoding in which the files were read, as "cp1252". Empty if they are not files of text.
    encoding: str = ""
    # What was left out or assumed in reading, each as a warning's code and message.
    notes: tuple[tuple[str, str], ...] = ()
    # Whether each record's membership was our own independent coin flip.
    coin: bool = False
    repeats_removed: int = 0
    all_people: np.ndarray | None = None
    person_column: str = ""
    # The name for each of those codes, as it was first written.
    person_names: np.ndarray | None = None
    suspect: Suspect | None = None
    suspected_people: np.ndarray | None = None
    # A column of guesses at each record's person, for each column that is no feature and might
    # name people. They only decide which values are withheld.
    unseen_people: np.ndarray | None = None
    # Whether the rows seem to share people, though no column says whose they are.
    bunched: bool = False
    # How many records the owner trained on, if these are our own split of them.
    resplit_of: int = 0
    # The column of IDs that `identities` come from, if they do not come from the records' content.
    id_column: str = ""
    # Other readings of the source's columns, until one is chosen for the user's model.
    readings: Readings | None = None

    @property
    def member(self) -> np.ndarray:
        return self.trained[: self.audited]

    @cached_property
    def person(self) -> np.ndarray | None:
        """Each audited record's person, numbered from 0 as they appear, whatever their names."""
        return self.people_of(slice(self.audited))

    @cached_property
    def suspected_person(self) -> np.ndarray | None:
        """The same, by the `suspect` column."""
        codes = self.suspected_people
        return None if codes is None else pd.factorize(codes[: self.audited])[0]

    @property
    def likely_person(self) -> np.ndarray | None:
        """Either of the two, for a check that must not be misled by people, named or not."""
        return self.suspected_person if self.person is None else self.person

    def whereabouts(self) -> pd.DataFrame | None:
        """Each audited record's `file`, `line`, `id` and `person`, where its source has them."""
        rows, lines, ids = self.rows[: self.audited], self.source_lines, self.source_ids
        found = pd.DataFrame() if lines is None else lines.iloc[rows].reset_index(drop=True)
        if ids is not None:
            found["id"] = pd.Series(ids[rows]).convert_dtypes().astype("string").fillna("")
        if self.person_names is not None and self.all_people is not None:
            found["person"] = self.person_names[self.all_people[: self.audited]]
        return None if found.empty else found

    def people_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        return None if self.all_people is None else pd.factorize(self.all_people[rows])[0]

    @property
    def labels(self) -> np.ndarray:
        """The audited records' labels, for a task that has them."""
        return self.labels_of(slice(self.audited))

    @property
    def known_labels(self) -> np.ndarray | None:
        return None if self.all_labels is None else self.labels

    def labels_of(self, rows: np.ndarray | slice) -> np.ndarray:
        assert self.all_labels is not None
        return self.all_labels[rows]

    @property
    def class_codes(self) -> np.ndarray:
        """The audited records' classes; where there are none, one class for all."""
        return self.labels if self.task.classifies else np.zeros(self.audited, dtype=int)

    @cached_property
    def subjects(self) -> Inputs:
        """The audited records' inputs."""
        return self.inputs.take(slice(self.audited)) if len(self.pool) else self.inputs

    @cached_property
    def described(self) -> Inputs:
        """The audited inputs for groups and checks, where `Male` and `male` are one value."""
        return in_one_spelling(self.subjects)

    @property
    def features(self) -> pd.DataFrame:
        """What describes the audited records, as numbers and text."""
        return self.described.features

    @cached_property
    def encoded(self) -> Encoded:
        """The audited records' features, as numbers."""
        return self.subjects.encoded

    @property
    def encoded_with_labels(self) -> Encoded:
        """The same, with the label as one more column, which is the last."""
        encoded, regresses = self.encoded, self.task.regresses
        values = np.column_stack([encoded.values, self.labels if regresses else self.class_codes])
        return Encoded(values, np.append(encoded.categorical, not regresses))

    @property
    def can_be_learnt(self) -> bool:
        """Whether a model of ours could be trained on these: they have features and labels."""
        return self.all_labels is not None and self.encoded.values.shape[1] > 0

    @property
    def image(self) -> ImageFormat | None:
        return self.inputs.format if isinstance(self.inputs, Images) else None

    @property
    def files(self) -> np.ndarray | None:
        """The audited records' file names, where each is a file."""
        return self.subjects.names if isinstance(self.subjects, Reduced) else None

    @property
    def pool(self) -> np.ndarray:
        return np.arange(self.audited, len(self.rows))

    @property
    def shape(self) -> Shape:
        """The size of the target's training set."""
        image = self.image.shape if self.image else None
        rows, text, tokens = int(self.trained.sum()), self.inputs.text, 0
        if text and self.task.generates:
            tokens = round(self.features[text].str.len().mean() / _LETTERS_A_TOKEN)
        return Shape(rows, self.features.shape[1], self.task.width, image, tokens)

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
        """A hash of the audited records' content."""
        return fingerprint(*self.encoded.content(), self.known_labels)

    def keeping(self, audited: np.ndarray, pool: np.ndarray | None = None) -> Self:
        """These records for the audit, and those for the pool, which by default is all the rest."""
        if pool is None:
            pool = np.setdiff1d(np.arange(len(self.rows)), audited)
        return replace(self.take(np.append(np.sort(audited), pool)), audited=len(audited))

    def take(self, order: np.ndarray) -> Self:
        """These records, in this order, all audited."""
        arrays = {name: getattr(self, name) for name in _PER_RECORD}
        return replace(
            self,
            inputs=self.inputs.take(order),
            audited=len(order),
            **{name: one[order] for name, one in arrays.items() if one is not None},
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class AnsweredRecords(Records):
    """The records of a file of outputs, which keep the model's `outputs` in step with them.

    `shadows` has the membership and the outputs of each of the user's own shadow models.
    """

    outputs: Outputs
    shadows: tuple[tuple[np.ndarray, Outputs], ...] = ()

    def take(self, order: np.ndarray) -> Self:
        shadows = tuple((inside[order], outputs.take(order)) for inside, outputs in self.shadows)
        return replace(super().take(order), outputs=self.outputs.take(order), shadows=shadows)


AnyRecords = TypeVar("AnyRecords", bound=Records)
_LETTERS_A_TOKEN = 4.4
_PER_RECORD = (
    "all_labels",
    "rows",
    "trained",
    "identities",
    "all_people",
    "suspected_people",
    "unseen_people",
)
