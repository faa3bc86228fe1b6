"""A file's tidy table, with what tidying took from its cells."""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd

# A name cannot start so once it is stripped.
_WRITTEN, _CODES = " written ", " codes "
_ENCODING, _TYPED = "mia_encoding", "mia_typed"


@dataclass(frozen=True)
class TableFile:
    """`written` has those columns of the `table` whose text it changed, as the file has them.

    `codes` has the stored values of those with value labels, which are then in `written`.
    A `typed` file says itself which cells are empty and which are text.
    """

    table: pd.DataFrame
    written: dict[str, pd.Series] = field(default_factory=dict)
    codes: dict[str, pd.Series] = field(default_factory=dict)
    typed: bool = False

    def in_one_frame(self) -> pd.DataFrame:
        """All of it, to be kept and handed over."""
        more = {_WRITTEN + name: one.array for name, one in self.written.items()}
        more |= {_CODES + name: one.array for name, one in self.codes.items()}
        frame = pd.concat([self.table, pd.DataFrame(more, self.table.index)], axis="columns")
        frame.attrs = {**self.table.attrs, _TYPED: self.typed}
        return frame

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Self:
        written, codes = (
            {name.removeprefix(mark): frame[name] for name in frame if name.startswith(mark)}
            for mark in (_WRITTEN, _CODES)
        )
        table = frame.iloc[:, : frame.shape[1] - len(written) - len(codes)].copy(deep=False)
        return cls(table, written, codes, frame.attrs[_TYPED])


def set_encoding(table: pd.DataFrame, encoding: str) -> None:
    table.attrs[_ENCODING] = encoding


def encoding_of(*tables: pd.DataFrame) -> str:
    """The encoding in which their files were read, or nothing if those have none."""
    found = {table.attrs.get(_ENCODING, "") for table in tables}
    return " and ".join(sorted(found - {""}))


def garbled_names(table: pd.DataFrame) -> str:
    """What to add where a column is not found, if the encoding may be the cause."""
    encoding = encoding_of(table)
    if encoding in ("", "utf-8") or all(str(name).isascii() for name in table):
        return ""
    return f" The text was read as {encoding}: if these names look wrong, set data.encoding."
