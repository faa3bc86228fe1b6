"""Deciding whether each column holds numbers or text."""

import datetime as dt
import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mia_engine.data.readers import numbers
from mia_engine.data.readers.notes import add_note
from mia_engine.data.readers.places import quoted, refuse_any
from mia_engine.data.readers.strings import TEXT, as_text, is_text, matches

_FLOAT_COUNT = "[0-9]{1,15}[.,]0"  # A whole number that went through a column of floats.
_HEAD_ROWS, _FEW_VALUES = 20_000, 100
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.0|\.[0-9]*[1-9])?(e-[0-9]+)?$"


def cell_text(value: object) -> str:
    """A typed cell, spelled as it would be in a text file."""
    if isinstance(value, float | np.floating | Decimal):
        text = str(value).removesuffix(".0")
        # The extra zero keeps a stored 1.234 from ever being read as a thousand and more.
        return text + "0" if re.fullmatch(numbers.AMBIGUOUS, text) else text
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    # Arrow holds only valid UTF-8, which bytes and Python strings need not be.
    data = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return data.decode(errors="backslashreplace")


def type_columns(table: pd.DataFrame, *, point_is_usual: bool = True) -> pd.DataFrame:
    """Make every column int64, float64 or stripped text. Codes such as 0420 are text.

    1,234 is settled by the decimal mark of the table's other numbers. So is 1.234, except that
    with `point_is_usual` it is never taken for a thousand and more.
    """
    # The quick way for the bulk of a large file, such as its probabilities.
    fractions = {
        name: found
        for name, column in table.items()
        if column.dtype == TEXT and name.lower() != "id"
        if (found := numbers.plain_fractions(column)) is not None
    }
    plain = {name: _plain(fractions.get(name, column)) for name, column in table.items()}
    nested = [name for name, column in plain.items() if column is None]
    columns = {name: column for name, column in plain.items() if column is not None}
    codes = {name for name, one in columns.items() if is_text(one) and numbers.are_codes(one)}
    columns |= {name: numbers.without_gaps(columns[name]) for name in codes}
    marks = {
        name: numbers.decimal_marks(column)
        for name, column in columns.items()
        # An identifier such as 007 or 1e5 must come back as it was written.
        if is_text(column) and (name.lower() != "id" or matches(column, _FLOAT_COUNT).all())
        if name not in codes
    }
    seen = {mark for mark in marks.values() if len(mark) == 1} | ({"."} if fractions else set())
    for name, mark in marks.items():
        column = columns[name]
        if len(mark) == 2:
            mark = numbers.settle_mark(column, seen, point_is_usual=point_is_usual)
        columns[name] = numbers.to_numbers(column, mark) if mark else _to_text(column)
    for name, column in columns.items():
        if column.dtype == "float64":
            values = column.to_numpy()
            refuse_any(column, np.isinf(values), "Replace infinite values with finite numbers.")
            if name.lower() == "id" and ((values % 1 == 0) & (abs(values) < 2**53)).all():
                columns[name] = column.astype("int64")
    typed = pd.DataFrame({name: one.array for name, one in columns.items()}, table.index)
    typed.attrs = dict(table.attrs)
    if nested:
        reason = "with several values in a cell"
        add_note(typed, "column-left-out", f"Left out of the audit, {reason}: {quoted(nested)}.")
    return typed


def is_changed(stored: pd.Series, typed: pd.Series, *, has_nulls: bool) -> bool:
    """Whether typing lost something of a column of text that a model might have learnt.

    In a file that `has_nulls`, an empty text is not an empty cell.
    """
    if stored.dtype.kind != "O" or not (stored.dtype == TEXT or is_text(stored.astype(object))):
        return False
    if typed.dtype == TEXT:
        return not as_written(stored).equals(typed if has_nulls else typed.fillna(""))
    values = typed.to_numpy()[:_HEAD_ROWS]
    values = values[~np.isnan(values)]
    distinct = len(pd.unique(values))
    if distinct > max(_FEW_VALUES, 0.9 * len(values)):  # Measurements, which nobody takes as text.
        return False
    cells = pa.array(stored.array if stored.dtype == TEXT else as_written(stored))[:_HEAD_ROWS]
    spellings = pc.unique(cells)
    spellings = spellings.filter(pc.not_equal(spellings, ""))
    plain = pc.all(pc.match_substring_regex(spellings, _PLAIN_NUMBER), min_count=0).as_py()
    return len(spellings) > distinct or not plain


def as_written(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return as_text(column)
    cells = [None if pd.isna(cell) else cell_text(cell) for cell in column]
    return numbers.like(column, pa.array(cells, pa.large_string()))


def as_measured(column: pd.Series) -> pd.Series:
    """A typed column as numbers, if only its leading zeros kept it text."""
    padded = is_text(column) and numbers.all_match(column, "[0-9]{1,15}")
    return numbers.to_numbers(column, ".") if padded else column


def as_numbers(column: pd.Series) -> np.ndarray:
    """The values of a typed column in which every cell must be a number."""
    column = as_measured(column)
    bad = numbers.not_numbers(column) if is_text(column) else column.isna()
    refuse_any(column, bad, "Every row needs a number here: correct the cell or remove the row.")
    return column.to_numpy(dtype=np.float64, copy=True)


def _plain(column: pd.Series) -> pd.Series | None:
    """None for a column of lists, unless they are probabilities, which are written as "[a,b]"."""
    if column.dtype == "float64":
        return column
    kind = column.dtype.kind
    if kind == "f" and getattr(column.dtype, "itemsize", 8) == 4:
        return numbers.widen(column)
    if kind == "f" or (kind in "iu" and column.hasnans):
        return column.astype("float64")
    if kind == "i" or (kind == "u" and column.max() < 2**63):
        return column.astype("int64")
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
        if column.map(_is_nested).any():
            if "prob" not in str(column.name).lower():
                return None
            column = column.map(_vector_text)
    text = as_written(column).str.strip()
    integers = numbers.plain_integers(text)
    return text.mask(text == "") if integers is None else integers


def _is_nested(cell: object) -> bool:
    return pd.api.types.is_list_like(cell) or hasattr(cell, "toArray")


def _vector_text(cell: Any) -> Any:
    """Spark keeps a vector as an object in pandas, and as a record in Parquet and JSON."""
    if not _is_nested(cell):
        return cell
    if isinstance(cell, dict):
        if cell.get("type") != 1 or not _is_nested(cell.get("values")):
            return str(cell)
        cell = cell["values"]
    return f"[{','.join(map(str, cell.toArray() if hasattr(cell, 'toArray') else cell))}]"


def _to_text(column: pd.Series) -> pd.Series:
    # Excel writes TRUE, pandas True and JSON true.
    if numbers.all_match(column, "(?i:true|false)"):
        return column.str.capitalize()
    return column if numbers.all_match(column, "[[:ascii:]]*") else column.str.normalize("NFC")
