"""The `data` section of a spec."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from mia_engine.core.settings import Settings, setting, unknown
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.labels import fold

FILE_KEYS = ("file", "train", "test", "predictions", "non_members", "shadows", "synthetic")
SOURCE_KEYS = ("dataset", "python", "generate", *FILE_KEYS)
FEWEST_RECORDS = 8
NAME_THE_LABEL = (
    "Name the column that the model predicts, with --label. Texts with no label are for "
    "--model causal-lm."
)

_ROLE = re.compile(
    r"(.+?)=\s*(member|label|id|prediction|confidence|loss|feature|(?:prob|logit)(?:_.+)?)\s*",
    re.IGNORECASE | re.DOTALL,
)
# Any other name may be that of a folder or a zip of images, whose subfolders are the labels.
_TABLE = re.compile(
    r"\.(csv|tsv|txt|xls[xm]?|parquet|pq|jsonl|gz|npz|feather|arrow|dta|z?sav|sas7bdat|xpt)$",
    re.IGNORECASE,
)

Drawn = Literal["random", "by-time", "other", "unknown"]

Columns = Annotated[
    tuple[str, ...],
    BeforeValidator(
        lambda names: [*filter(None, names.split(","))] if isinstance(names, str) else names
    ),
]


def roles_from(pairs: Iterable[str], label: str, ignored: Iterable[str]) -> dict[str, str]:
    """Each column's role, from the settings `roles`, `label` and `ignore`."""
    roles = {pair[1].strip(): pair[2].lower() for pair in map(_ROLE.fullmatch, pairs) if pair}
    return roles | ({label: "label"} if label else {}) | dict.fromkeys(ignored, "ignore")


class DataSettings(Settings):
    dataset: str = setting("", "A dataset of the catalogue.")
    file: str = setting("", "Your table, .npz file or folder of images, to be split at random.")
    train: str = setting("", "Your members. The model is, or was, trained on them.")
    test: str = setting("", "Your non-members.")
    predictions: str = setting("", "Your model's outputs, a row for each record.")
    non_members: str = setting(
        "", "The outputs for non-members, if `predictions` has members only."
    )
    shadows: str = setting("", "Your own shadow models' outputs, with a `shadow` column.")
    synthetic: str = setting("", "A synthetic table, which was made from the rows of `train`.")
    generate: str = setting(
        "", "Set by `audit_synthetic()`: the generator that was given. It is not kept."
    )
    python: str = setting("", "Set by `audit()`: the model that was given. It is not kept.")
    label: str = setting("", "The column that the model predicts.")
    text: str = setting("", "The column of sentences, if more than one could be meant.")
    text_pair: str = setting("", "The column of each record's second sentence.")
    id: str = setting(
        "",
        "The column that names each record, if it is not called `id`. It is no feature.",
        label="ID",
    )
    ignore: Columns = setting((), "Columns that are not features, with commas.")
    categories: Columns = setting((), "Columns of numbers that are really codes, with commas.")
    person: str = setting(
        "",
        "The column that says whose each row is, where a person (or a household, or a site) has "
        "several. It is no feature. Splits, shadows and tests keep each person's rows together.",
    )
    roles: Columns = setting(
        (),
        "What columns of a predictions file hold, as COLUMN=ROLE with commas. The roles are "
        "member, label, id, prediction, confidence, loss, prob_<class>, logit_<class> and "
        "feature.",
    )
    member_values: Columns = setting(
        (),
        "The values that mark a member, with commas. Every other value marks a non-member.",
        depends_on="columns",
    )
    outputs_from: Literal["unknown", "model", "held-out"] = setting(
        "unknown",
        "What scored the members of a predictions file: the final model itself, or models that "
        "held them out, as out-of-bag and cross-validated predictions do.",
        depends_on="records",
    )
    encoding: str = setting(
        "",
        "The encoding of your files of text, such as cp1251 or shift_jis. Without it, they are "
        "read as UTF-8, UTF-16 or Western European.",
        depends_on="records",
    )
    dates: Literal["auto", "day-first", "month-first"] = setting(
        "auto",
        "How to read a date such as 03/04/2024, where no other in its column settles it.",
        depends_on="records",
    )
    task: Literal["auto", "classification", "regression", "generation", "synthesis"] = setting(
        "auto",
        "Whether the label holds classes or numbers. A generative model and a synthetic table set "
        "this themselves.",
        depends_on="columns",
    )
    records: int = setting(
        0,
        "Members plus non-members, drawn at random; 0 is the dataset's default. "
        "A model trained on fewer records remembers each of them better.",
        stops=(0, 200, 400, 600, 1000, 1500, 2000, 3000, 4000, 6000, 10_000, 20_000, 40_000),
        high=10_000_000,
        zero="default",
        depends_on="records",
    )
    subjects: int = setting(
        0,
        "Audit only this many of the records, and leave the rest to the attacker; 0 audits all.",
        stops=(0, 200, 400, 1000, 2000, 4000, 10_000),
        high=10_000_000,
        zero="all",
        depends_on="records",
    )
    split: Literal["random", "coin", "official"] = setting(
        "random",
        "Who is a member: an exact half at random; each record by its own coin, which allows a "
        "lower bound on ε; or the dataset's own training set against its validation set.",
        depends_on="records",
    )
    drawn: Drawn = setting(
        "unknown",
        "How you chose the members and non-members, if the split is yours. Only a random split "
        "cannot pass for a leak.",
        label="How the groups were drawn",
        depends_on="records",
    )
    match: bool = setting(
        False,
        "Audit only members and non-members that look alike, where the two groups differ.",
        label="Matched groups",
        depends_on="records",
    )
    resplit: bool = setting(
        False,
        "Split the training records at random, train a model like yours on one part, and audit "
        "that. The test records are not used. `train` with no `test` implies it.",
        label="Split the training records",
    )
    held_out: float = setting(
        0.2,
        "The share of the training records, or of their people, that `resplit` holds out.",
        stops=(0.05, 0.1, 0.2, 0.3, 0.4, 0.5),
        form="share",
        depends_on="records",
    )

    @property
    def own_split(self) -> bool:
        """Whether someone else, and not our coin, decided who is a member."""
        given = self.train or self.predictions or self.python or self.split == "official"
        return bool(given) and not self.resplit

    @property
    def generates(self) -> bool:
        return self.task == "generation"

    @property
    def synthesises(self) -> bool:
        """Whether a synthetic table is audited, and no model."""
        return self.task == "synthesis"

    @property
    def label_task(self) -> Literal["auto", "classification", "regression"]:
        return "auto" if self.task == "generation" or self.task == "synthesis" else self.task

    @property
    def tables(self) -> list[str]:
        """The files or folders of records that the audit reads, the members' first."""
        return [one for one in (self.file, self.train, "" if self.resplit else self.test) if one]

    @property
    def given_keys(self) -> list[str]:
        """The keys of those, or of the predictions files, in the same order."""
        names = ("file", "train", "" if self.resplit else "test", "predictions", "non_members")
        return [f"data.{name}" for name in names if name and getattr(self, name)]

    @property
    def unread(self) -> tuple[str, ...]:
        """The ignored columns, but for the person's and the ID, which are needed all the same."""
        needed = fold(self.person), fold(self.id)
        return tuple(name for name in self.ignore if fold(name) not in needed)

    @property
    def chosen_roles(self) -> dict[str, str]:
        """The role that the user gave to each column of a predictions file."""
        named = {self.id: "id"} if self.id else {}
        return named | roles_from(self.roles, self.label, self.unread)

    @field_validator("roles")
    @classmethod
    def _known_roles(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(_ROLE.fullmatch, pairs)):
            raise ValueError("write COLUMN=ROLE, as in split=member,p_high=prob_high")
        return pairs

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        if not (name := name.strip()):
            return name
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError(
                f"there is no encoding {name!r}. Use a name such as utf-8, cp1250 (Central "
                "European), cp1251 (Cyrillic), shift_jis or gb18030"
            ) from None
        return codecs.lookup(name).name

    @field_validator("dataset")
    @classmethod
    def _ignore_case(cls, name: str) -> str:
        return name.strip().lower()

    @model_validator(mode="before")
    @classmethod
    def _implied_resplit(cls, given: Any) -> Any:
        """A split of our own leaves nothing to say of the user's, so those settings are dropped."""
        if not isinstance(given, Mapping):
            return given
        if given.get("train") and not given.get("test"):
            given = {**given, "resplit": True}
        if str(given.get("resplit")).lower() == "true":
            return {key: one for key, one in given.items() if key not in ("match", "drawn")}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        sources = [self.dataset, self.file, self.train or self.test, self.predictions, self.python]
        if self.synthetic and not self.train:
            raise ValueError(
                "--synthetic needs the real rows that the table was made from (--train), and real "
                "rows that it was not made from (--test)."
            )
        if sum(map(bool, sources)) != 1:
            raise ValueError(
                "Give exactly one source of records: --dataset, --data, --train or --predictions."
            )
        if self.dataset and self.dataset not in DATASETS:
            raise ValueError(unknown("dataset", self.dataset, DATASETS))
        table, drawn = self.file or self.train, self.dataset or self.file
        columns = table or (self.python and self.generates)
        official = [name for name, dataset in DATASETS.items() if dataset.read_official]
        size = DATASETS[self.dataset].size if self.dataset else self.records
        for wrong, message in (
            (self.test and not self.train, "--test needs --train."),
            (self.resplit and drawn, "data.resplit is for --train. These records are split by us."),
            (
                table
                and not (self.label or self.generates or self.synthesises)
                and _TABLE.search(table),
                NAME_THE_LABEL,
            ),
            (
                self.synthesises and (self.subjects or self.text or self.text_pair),
                "data.subjects, data.text and data.text_pair are not for a synthetic table.",
            ),
            (
                self.synthesises and self.dataset and not DATASETS[self.dataset].is_table,
                f"{self.dataset} is not a table, so no synthetic table can be made of it.",
            ),
            (self.generate and not self.synthetic, "Only audit_synthetic() sets data.generate."),
            (
                self.generates and self.label,
                "A generative model predicts no column, so it takes no --label. If several columns "
                "hold text, name one in data.text.",
            ),
            (
                not (columns or self.predictions) and (self.label or self.ignore),
                "--label and data.ignore go with --data, --train or --predictions.",
            ),
            (
                not columns and self.categories,
                "data.categories goes with --data or --train.",
            ),
            (
                not (table or self.python) and (self.text or self.text_pair),
                "data.text and data.text_pair go with --data or --train.",
            ),
            (self.generates and self.text_pair, "data.text_pair is for a classifier of pairs."),
            (
                self.dataset and (self.id or self.encoding),
                "data.id and data.encoding are for your own files.",
            ),
            (
                self.outputs_from != "unknown" and not self.predictions,
                "data.outputs_from goes with --predictions.",
            ),
            (
                not self.predictions and (self.roles or self.member_values),
                "data.roles and data.member_values go with --predictions.",
            ),
            (
                self.dataset and self.task not in ("auto", "generation", "synthesis"),
                "data.task is for your own files.",
            ),
            (
                self.dataset and fold(self.person) not in ("", DATASETS[self.dataset].person),
                "data.person is for your own files, or can be article for wikitext-2.",
            ),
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
