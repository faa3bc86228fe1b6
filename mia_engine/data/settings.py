"""The `data` section of a spec."""

from typing import Self

from pydantic import field_validator, model_validator

from mia_engine.data.catalogue import DATASETS
from mia_engine.settings import Settings, setting, unknown

FILE_KEYS = ("file", "train", "test", "predictions")
SOURCE_KEYS = ("dataset", *FILE_KEYS)
FEWEST_RECORDS = 8


class DataSettings(Settings):
    dataset: str = setting("", "A dataset of the catalogue.")
    file: str = setting("", "Your table, to be split at random.")
    train: str = setting("", "Your table of members. The model is trained on it.")
    test: str = setting("", "Your table of non-members.")
    predictions: str = setting("", "Your model's outputs, a row for each record.")
    label: str = setting("", "The column of your table that the model predicts.")
    records: int = setting(
        0,
        "Members plus non-members, drawn at random; 0 is the dataset's default. "
        "A model trained on fewer records remembers each of them better.",
        stops=(0, 200, 400, 600, 1000, 1500, 2000, 3000, 4000, 6000, 10_000, 20_000, 40_000),
        high=10_000_000,
    )
    subjects: int = setting(
        0,
        "Audit only this many of the records, and leave the rest to the attacker; 0 audits all.",
        stops=(0, 200, 400, 1000, 2000, 4000, 10_000),
        high=10_000_000,
    )

    @property
    def own_split(self) -> bool:
        """Whether the user, and not our coin, decided who is a member."""
        return bool(self.train or self.predictions)

    @field_validator("dataset")
    @classmethod
    def _ignore_case(cls, name: str) -> str:
        return name.strip().lower()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [self.dataset, self.file, self.train or self.test, self.predictions]
        if sum(map(bool, sources)) != 1:
            raise ValueError(
                "Give exactly one source of records: --dataset, --data, --train with --test, "
                "or --predictions."
            )
        if self.dataset and self.dataset not in DATASETS:
            raise ValueError(unknown("dataset", self.dataset, DATASETS))
        if bool(self.train) != bool(self.test):
            raise ValueError("--train and --test go together.")
        if (self.file or self.train) and not self.label:
            raise ValueError("Name the column that the model predicts, with --label.")
        if self.label and not (self.file or self.train):
            raise ValueError("--label goes with --data or --train only.")
        if self.records and self.own_split:
            raise ValueError("data.records does not apply when you give the split yourself.")
        if self.subjects and self.predictions:
            raise ValueError("data.subjects does not apply to a predictions file.")
        for name in ("records", "subjects"):
            if 0 < getattr(self, name) < FEWEST_RECORDS:
                raise ValueError(f"data.{name} must be at least {FEWEST_RECORDS}, or 0.")
        if self.dataset and self.records > (size := DATASETS[self.dataset].size):
            raise ValueError(f"data.records is {self.records}, but {self.dataset} has {size}.")
        return self
