"""Reading a user's table, and joining a train table to a test table."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import pandas as pd

from mia_engine.data.cells import type_columns
from mia_engine.data.formats import read_delimited, read_parquet, read_workbook
from mia_engine.data.joining import join_columns
from mia_engine.data.labels import class_names, fold, sorted_classes
from mia_engine.data.limits import check_limit, check_shape
from mia_engine.data.places import number_joined_rows, quoted
from mia_engine.errors import InputError

__all__ = [
    "SUFFIXES",
    "class_names",
    "find_column",
    "join_tables",
    "read_table",
    "row_namers",
    "sorted_classes",
    "tidy_table",
]

_TEXT = (".csv", ".tsv", ".txt")
_WORKBOOK = (".xlsx", ".xlsm", ".xls")
SUFFIXES: tuple[str, ...] = (*_TEXT, *_WORKBOOK, ".parquet", ".pq")

# What pandas, Arrow and R's readr call an index that was saved without a name.
_SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")


def read_table(path: Path) -> pd.DataFrame:
    """Read a file into numeric and text columns, with NaN for empty cells."""
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            raise InputError("This is a folder." if path.is_dir() else "There is no such file.")
        if suffix not in SUFFIXES:
            raise InputError(f"This file type is not supported. Use {', '.join(SUFFIXES)}.")
        if not (size := path.stat().st_size):
            raise InputError("The file is empty.")
        check_limit(size, "bytes")
        if suffix in _TEXT:
            table, separator = read_delimited(path)
            return tidy_table(table, point_is_usual=separator != ";")
        return tidy_table(read_workbook(path) if suffix in _WORKBOOK else read_parquet(path))
    except OSError as error:
        raise InputError(f"{path.name}: The file cannot be read: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def tidy_table(table: pd.DataFrame, *, point_is_usual: bool = True) -> pd.DataFrame:
    """A copy of any DataFrame with the names and types that `read_table` gives, and its index."""
    check_shape(*table.shape)
    names = [unicodedata.normalize("NFC", str(name).strip()) for name in table.columns]
    if not len(table):
        raise InputError(f"The table has a header ({quoted(names, 6)}) but no rows below it.")
    kept = [at for at in range(len(names)) if not _is_filler(table.iloc[:, at], names, at)]
    counts = Counter(fold(names[at]) for at in kept)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"Column names are repeated: {quoted(repeated)}. Give each column its own name; "
            "letter case does not tell names apart."
        )
    table = table.iloc[:, kept].set_axis([names[at] for at in kept], axis="columns")
    return type_columns(table, point_is_usual=point_is_usual)


def _is_filler(column: pd.Series, names: list[str], at: int) -> bool:
    """Whether this is an empty margin or a saved index, whose order would give membership away."""
    name = names[at]
    if _SAVED_INDEX.fullmatch(name.lower()) or not (name or any(names[:at])):
        return True
    if name.lower() not in ("", "index", "level_0", "rownames") and (name, at) != ("X", 0):
        return False
    cells = column.astype("str").fillna("").str.strip()
    if name == "X":  # R's read.csv gives this name to the row numbers that write.csv saved.
        return cells.tolist() == [str(number + 1) for number in range(len(cells))]
    if name:
        # Two tables that were stacked may hold each number twice.
        return cells.str.isdecimal().all() and cells.nunique() * 2 >= len(cells)
    if (cells != "").any():
        raise InputError(f"Column {at + 1} has values but no name. Name it or remove it.")
    return True


def row_namers(table: pd.DataFrame) -> list[str]:
    """The columns of a DataFrame that only name its rows: `id`, and a saved index."""
    names = [str(name).strip() for name in table.columns]
    return [
        table.columns[at]
        for at, name in enumerate(names)
        if name and (fold(name) == "id" or _is_filler(table.iloc[:, at], names, at))
    ]


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column with this name, ignoring case and surrounding spaces."""
    for column in table.columns:
        if fold(str(column)) == fold(name):
            return column
    raise InputError(f"There is no column {name!r}. The columns are {quoted(table.columns, 50)}.")


def join_tables(
    train: pd.DataFrame,
    test: pd.DataFrame,
    sides: tuple[str, str] = ("train", "test"),
    *,
    as_trained: bool = False,
) -> pd.DataFrame:
    """The train rows and then the test rows, under the train table's names and in one spelling.

    `sides` name the tables in messages. With `as_trained`, every spelling of the train table is
    kept, since a finished model may tell them apart.
    """
    train, test = tidy_table(train), tidy_table(test)
    ours, theirs = ({fold(name): name for name in table.columns} for table in (train, test))
    unmatched = [
        f"only the {side} table has {quoted(extra)}"
        for side, own, other in ((sides[0], ours, theirs), (sides[1], theirs, ours))
        if (extra := [name for key, name in own.items() if key not in other])
    ]
    if unmatched:
        raise InputError(f"The two tables need the same columns, but {' and '.join(unmatched)}.")
    joined = pd.DataFrame(
        {
            name: join_columns(train[name], test[theirs[key]], sides, as_trained=as_trained)
            for key, name in ours.items()
        }
    )
    number_joined_rows(joined, {sides[0]: train, sides[1]: test})
    return joined
