"""The `data` section of a spec."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from mia_engine.data.catalogue import DATASETS
from mia_engine.settings import Settings, setting, unknown

FILE_KEYS = ("file", "train", "test", "predictions", "non_members", "shadows")
SOURCE_KEYS = ("dataset", "python", *FILE_KEYS)
FEWEST_RECORDS = 8

_Columns = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda names: [*filter(None, names.split(","))] if isinstance(names, str) else names
    ),
]


class DataSettings(Settings):
    dataset: str = setting("", "A dataset of the catalogue.")
    file: str = setting("", "Your table or .npz file, to be split at random.")
    train: str = setting("", "Your members. The model is, or was, trained on them.")
    test: str = setting("", "Your non-members.")
    predictions: str = setting("", "Your model's outputs, a row for each record.")
    non_members: str = setting(
        "", "The outputs for non-members, if `predictions` has members only."
    )
    shadows: str = setting("", "Your own shadow models' outputs, with a `shadow` column.")
    python: str = setting("", "Set by `audit()`: the model that was given. It is not kept.")
    label: str = setting("", "The column that the model predicts.")
    text: str = setting("", "The column of sentences, if more than one could be meant.")
    ignore: _Columns = setting((), "Columns that are not features, with commas.")
    categories: _Columns = setting((), "Columns of numbers that are really codes, with commas.")
    task: Literal["auto", "classification", "regression"] = setting(
        "auto", "Whether the label holds classes or numbers."
    )
    records: int = setting(
        0,
        "Members plus non-members, drawn at random; 0 is the dataset's default. "
        "A model trained on fewer records remembers each of them better.",
        stops=(0, 200, 400, 600, 1000, 1500, 2000, 3000, 4000, 6000, 10_000, 20_000, 40_000),
        high=10_000_000,
        zero="default",
    )
    subjects: int = setting(
        0,
        "Audit only this many of the records, and leave the rest to the attacker; 0 audits all.",
        stops=(0, 200, 400, 1000, 2000, 4000, 10_000),
        high=10_000_000,
        zero="all",
    )
    split: Literal["random", "coin", "official"] = setting(
        "random",
        "Who is a member: an exact half at random; each record by its own coin, which allows a "
        "lower bound on ε; or the dataset's own training set against its validation set.",
    )
    match: bool = setting(
        False,
        "Audit only members and non-members that look alike, where the two groups differ.",
        label="Matched groups",
    )

    @property
    def own_split(self) -> bool:
        """Whether someone else, and not our coin, decided who is a member."""
        return bool(self.train or self.predictions or self.python or self.split == "official")

    @field_validator("dataset")
    @classmethod
    def _ignore_case(cls, name: str) -> str:
        return name.strip().lower()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources = [self.dataset, self.file, self.train or self.test, self.predictions, self.python]
        if sum(map(bool, sources)) != 1:
            raise ValueError(
                "Give exactly one source of records: --dataset, --data, --train with --test, "
                "or --predictions."
            )
        if self.dataset and self.dataset not in DATASETS:
            raise ValueError(unknown("dataset", self.dataset, DATASETS))
        table, drawn = self.file or self.train, self.dataset or self.file
        official = [name for name, dataset in DATASETS.items() if dataset.read_official]
        size = DATASETS[self.dataset].size if self.dataset else self.records
        for wrong, message in (
            (bool(self.train) != bool(self.test), "--train and --test go together."),
            (table and not self.label, "Name the column that the model predicts, with --label."),
            (
                not table and (self.label or self.text or self.ignore or self.categories),
                "--label, data.text, data.ignore and data.categories go with --data or --train.",
            ),
            (self.dataset and self.task != "auto", "data.task is for your own files."),
            (
                not self.predictions and (self.non_members or self.shadows),
                "--non-members and --shadows go with --predictions.",
            ),
            (
                not drawn and (self.records or self.split != "random"),
                "data.records and data.split do not apply when you give the split yourself.",
            ),
            (
                self.split == "official" and self.dataset not in official,
                f"Only {' and '.join(official)} have an official split.",
            ),
            (self.subjects and self.predictions, "data.subjects does not apply to predictions."),
            (self.subjects and self.split == "coin", "data.subjects would undo the coin flips."),
            (self.match and not self.own_split, "data.match is for a split that we did not draw."),
            (
                0 < self.records < FEWEST_RECORDS or 0 < self.subjects < FEWEST_RECORDS,
                f"data.records and data.subjects must be at least {FEWEST_RECORDS}, or 0.",
            ),
            (
                self.records > size,
                f"data.records is {self.records}, but {self.dataset} has {size}.",
            ),
        ):
            if wrong:
                raise ValueError(message)
        return self
