"""The `mend` section of a spec."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import field_validator, model_validator

from mia_engine.core.settings import Settings, setting
from mia_engine.data.labels import fold
from mia_engine.data.settings import Columns

Kind = Literal["drop", "round", "pool"]
PERIODS = ("month", "year")
# A category is pooled if the synthetic table has it in fewer rows than this, unless told otherwise.
FEWEST_ROWS = 10
_MOST_NAMED, _LONGEST_NAME = 2, 20


@dataclass(frozen=True)
class Change:
    """What is done to one `column`. `to` is a step or a period to round to, or the rows to pool."""

    kind: Kind
    column: str
    to: str = ""

    @property
    def entry(self) -> str:
        """As it is written in the setting of its kind."""
        return f"{self.column}={self.to}" if self.to else self.column

    @property
    def words(self) -> str:
        """What is done, without the column's name."""
        if self.kind == "drop":
            return "dropped"
        if self.kind == "pool":
            return f"categories in under {int(self.to):,} rows pooled"
        step = f"the {self.to}" if self.to in PERIODS else f"{float(self.to):,.12g}"
        return f"rounded to {step}"


class MendSettings(Settings):
    """`mia defend` sets these for a synthetic table. Shadows repeat the whole mend."""

    drop: Columns = setting((), "Columns to remove from the synthetic table.", label="Drop")
    round: Columns = setting(
        (),
        "Columns to round, each with its step: age=5,admitted=month. A date takes month or year.",
        label="Round",
    )
    pool: Columns = setting(
        (),
        f"Columns in which categories that fill under {FEWEST_ROWS} synthetic rows become one. "
        "For another limit, write country=50.",
        label="Pool",
    )
    close: float = setting(
        0.0,
        "Remove each synthetic row that is at most this share as far from a member as from anyone "
        "else. With 0.5, the exact and near copies go. The gaps can give members away.",
        low=0,
        high=1,
        label="Remove close rows",
    )
    unchanged: bool = setting(
        False, "Write the table with its audit, though nothing in it is changed."
    )
    to_compare: bool = setting(
        False,
        "Marks a trial that is known to leave copies, and only shows what removing them changes.",
    )
    split_seed: int = setting(
        -1,
        "The seed with which the split is read and checked. A search gives the original audit's, "
        "so that the same records get the same answer. With -1, it is this audit's own.",
        low=-1,
        high=2**32 - 1,
    )
    records: Literal["all", "choosing"] = setting(
        "all", "Audit all of the records, or only the third on which mends are compared."
    )

    @field_validator("round")
    @classmethod
    def _with_steps(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for column, _, to in (one.rpartition("=") for one in entries):
            if not column or not (to in PERIODS or _is_a_step(to)):
                raise ValueError("write COLUMN=STEP, with a number above 0, or month or year")
        return entries

    @model_validator(mode="after")
    def _each_column_once(self) -> Self:
        columns = [fold(one.column) for one in self.changes]
        if twice := [one.column for one in self.changes if columns.count(fold(one.column)) > 1]:
            raise ValueError(
                f"{twice[0]!r} is changed twice: drop, round or pool it, and only once"
            )
        return self

    @property
    def changes(self) -> list[Change]:
        rounded = [Change("round", *one.rsplit("=", 1)) for one in self.round]
        return [*(Change("drop", one) for one in self.drop), *rounded, *map(_pooling, self.pool)]

    @property
    def is_set(self) -> bool:
        return bool(self.drop or self.round or self.pool or self.close or self.unchanged)

    def with_change(self, change: Change) -> Self:
        """The same mend, with this in place of whatever it did to that column."""
        each = [*(one for one in self.changes if one.column != change.column), change]
        kinds = ("drop", "round", "pool")
        entries = {kind: tuple(one.entry for one in each if one.kind == kind) for kind in kinds}
        return self.model_copy(update=entries)

    @property
    def words(self) -> str:
        """A short name. Where many columns are changed alike, it only counts them."""
        parts = []
        for kind in ("drop", "round", "pool"):
            if some := [one for one in self.changes if one.kind == kind]:
                step = some[0].words.removeprefix("rounded") if kind == "round" else ""
                parts.append(f"{kind} {_some(some)}{step if len(some) == 1 else ''}")
        if self.close:
            parts.append("remove close rows")
        said = "; ".join(parts) or "the table as it is"
        return said[0].upper() + said[1:]


def _pooling(entry: str) -> Change:
    column, _, to = entry.rpartition("=")
    has_limit = column and to.isdecimal()
    return Change("pool", column, to) if has_limit else Change("pool", entry, str(FEWEST_ROWS))


def _is_a_step(text: str) -> bool:
    try:
        return 0 < float(text) < math.inf
    except ValueError:
        return False


def _some(changes: list[Change]) -> str:
    columns = sorted(one.column for one in changes)
    if len(columns) <= _MOST_NAMED and max(map(len, columns)) <= _LONGEST_NAME:
        return " and ".join(columns)
    return f"{len(columns)} columns" if len(columns) > 1 else "1 column"
