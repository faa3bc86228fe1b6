"""Reading a user's table, and joining a train table to a test table."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import IO

import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data.labels import fold
from mia_engine.data.readers import packing, parsed
from mia_engine.data.readers.arrow_files import (
    CheckNames,
    parquet_parts,
    read_feather,
    read_parquet,
    read_parts,
)
from mia_engine.data.readers.cells import as_written, is_changed, type_columns
from mia_engine.data.readers.dates import DayOrder, in_one_spelling
from mia_engine.data.readers.delimited import header_of, read_delimited
from mia_engine.data.readers.formats import read_json_lines, read_workbook, recoded
from mia_engine.data.readers.joining import join_columns, join_ids
from mia_engine.data.readers.limits import LIMITS, check_limit, check_shape
from mia_engine.data.readers.notes import add_note, notes_of
from mia_engine.data.readers.places import number_joined_rows, quoted
from mia_engine.data.readers.statistical import read_statistical
from mia_engine.data.readers.strings import as_text
from mia_engine.data.readers.table_file import TableFile, encoding_of, garbled_names, set_encoding

_START_BYTES = 2**20

# What pandas, Arrow and R's readr call an index that was saved without a name.
_SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")


def read_table(
    path: Path, check_names: CheckNames = lambda names: None, encoding: str = ""
) -> pd.DataFrame:
    """Read a file into numeric and text columns, with NaN for empty cells.

    `check_names` is shown the header of a large file first, so that it can refuse it at once.
    """
    return read_file(path, check_names, encoding).table


def read_file(
    path: Path, check_names: CheckNames = lambda names: None, encoding: str = ""
) -> TableFile:
    """The same table, with the cells that it changed as they were written."""
    kept = parsed.once(path, encoding, lambda: _parse(path, check_names, encoding).in_one_frame())
    return TableFile.from_frame(kept)


def _parse(path: Path, check_names: CheckNames, encoding: str) -> TableFile:
    with naming(path.name or str(path)):
        stored, point_is_usual = _stored(path, check_names, encoding)
        named = _with_tidy_names(stored.table)
        table = type_columns(named, point_is_usual=point_is_usual)
        written = {
            name: as_written(named[name])
            for name in table
            if is_changed(named[name], table[name], has_nulls=stored.typed)
        }
        labels, codes = (
            {name: one for name, one in columns.items() if name in table}
            for columns in (stored.written, stored.codes)
        )
        return TableFile(table, written | labels, codes, stored.typed)


def read_stored(
    path: Path, check_names: CheckNames = lambda names: None, encoding: str = ""
) -> tuple[pd.DataFrame, bool]:
    """A file's cells as they were stored, and the `point_is_usual` to tidy them with."""
    stored, point_is_usual = _stored(path, check_names, encoding)
    return stored.table, point_is_usual


def _stored(path: Path, check_names: CheckNames, encoding: str) -> tuple[TableFile, bool]:
    if parts := parquet_parts(path):
        return TableFile(read_parts(path, parts, check_names), typed=True), True
    with packing.opened(path) as (suffix, file):
        if suffix in packing.TEXT:
            _check_header(file, check_names)
        data = file.read(LIMITS["bytes once unpacked"] + 1)
    check_limit(len(data), "bytes once unpacked")
    if suffix in packing.WORKBOOK:
        return TableFile(read_workbook(io.BytesIO(data))), True
    if suffix in packing.PARQUET:
        return TableFile(read_parquet(io.BytesIO(data), check_names), typed=True), True
    if suffix in packing.FEATHER:
        return TableFile(read_feather(data, check_names), typed=True), True
    if suffix in packing.STATISTICAL:
        catalog = packing.sas_catalog(path)
        return read_statistical(data, suffix, check_names, encoding, catalog), True
    data, encoding = recoded(data, encoding)
    typed = suffix in packing.JSON_LINES
    table, separator = (read_json_lines(data), "") if typed else read_delimited(data)
    set_encoding(table, encoding)
    return TableFile(table, typed=typed), separator != ";"


def _check_header(file: IO[bytes], check_names: CheckNames) -> None:
    start = file.read(_START_BYTES)
    file.seek(0)
    if len(start) == _START_BYTES:
        # The cut may fall inside a letter, and counting names needs no accents.
        check_names(header_of(start.replace(b"\0", b"").decode("ascii", errors="ignore").encode()))


def tidy_table(table: pd.DataFrame, *, point_is_usual: bool = True) -> pd.DataFrame:
    """A copy of any DataFrame with the names and types that `read_table` gives, and its index."""
    return type_columns(_with_tidy_names(table), point_is_usual=point_is_usual)


def _with_tidy_names(table: pd.DataFrame) -> pd.DataFrame:
    check_shape(*table.shape)
    names = [unicodedata.normalize("NFC", str(name).strip()) for name in table.columns]
    if not len(table):
        raise InputError(f"The table has a header ({quoted(names, 6)}) but no rows below it.")
    kept = [at for at in range(len(names)) if not _is_filler(table, names, at)]
    counts = Counter(fold(names[at]) for at in kept)
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"Column names are repeated: {quoted(repeated)}. Give each column its own name; "
            "letter case does not tell names apart."
        )
    table = table.iloc[:, kept] if len(kept) < len(names) else table.copy(deep=False)
    table.columns = [names[at] for at in kept]
    return table


def _is_filler(table: pd.DataFrame, names: list[str], at: int) -> bool:
    """Whether this is an empty margin or a saved index, whose order would give membership away."""
    name = names[at]
    if _SAVED_INDEX.fullmatch(name.lower()) or not (name or any(names[:at])):
        return True
    if name.lower() not in ("", "index", "level_0", "rownames") and (name, at) != ("X", 0):
        return False
    cells = as_text(table.iloc[:, at]).fillna("").str.strip()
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
        if name and (fold(name) == "id" or _is_filler(table, names, at))
    ]


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column with this name, ignoring case and surrounding spaces."""
    for column in table.columns:
        if fold(str(column)) == fold(name):
            return column
    names = quoted(table.columns, 50)
    raise InputError(f"There is no column {name!r}. The columns are {names}.{garbled_names(table)}")


def without_columns(
    tables: list[pd.DataFrame], names: Collection[str], keep: str = ""
) -> list[pd.DataFrame]:
    """The tables without the named columns, each of which one table at least must have."""
    unwanted = {fold(name) for name in names} - {fold(keep)}
    present = {fold(name) for table in tables for name in table}
    for name in names:
        if fold(name) not in present:
            find_column(tables[0], name)
    return [
        table.drop(columns=[n for n in table if fold(n) in unwanted]) if unwanted else table
        for table in tables
    ]


def join_tables(
    train: pd.DataFrame,
    test: pd.DataFrame,
    sides: tuple[str, str] = ("train", "test"),
    *,
    as_trained: bool = False,
    order: DayOrder = "auto",
    ids: str = "",
) -> pd.DataFrame:
    """The train rows and then the test rows, under the train table's names and in one spelling.

    Both are as `read_table` gives them. A column that one table alone has is left out.
    `sides` name the tables in messages. With `as_trained`, every spelling of the train table is
    kept, since a finished model may tell them apart. `ids` names a column of IDs besides `id`.
    """
    ours, theirs = ({fold(name): name for name in table.columns} for table in (train, test))
    extras = {
        side: extra
        for side, own, other in ((sides[0], ours, theirs), (sides[1], theirs, ours))
        if (extra := [name for key, name in own.items() if key not in other])
    }
    unmatched = " and ".join(f"only the {s} table has {quoted(e)}" for s, e in extras.items())
    # An extra column on each side is more likely one column under two names.
    if len(extras) == 2:
        raise InputError(
            f"The two tables need the same columns, but {unmatched}. Name them alike, or leave "
            "them out with data.ignore."
        )
    columns = {}
    for key, name in ours.items():
        if key in theirs and key in ("id", fold(ids)):
            columns[name] = join_ids(train[name], test[theirs[key]])
        elif key in theirs:
            pair = train[name], test[theirs[key]]
            dates = in_one_spelling(*pair, order, sides)
            columns[name] = (
                join_columns(*pair, sides, as_trained=as_trained) if dates is None else dates
            )
    joined = pd.DataFrame(columns)
    for note in notes_of(train, test):
        add_note(joined, *note)
    if extras:
        add_note(joined, "column-left-out", f"Left out of the audit: {unmatched}.")
    set_encoding(joined, encoding_of(train, test))
    number_joined_rows(joined, {sides[0]: train, sides[1]: test})
    return joined
