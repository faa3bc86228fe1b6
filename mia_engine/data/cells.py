"""Deciding whether each column holds numbers or text."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pandas as pd

from mia_engine.data import numbers
from mia_engine.data.places import refuse_any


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
    """Make every column int64, float64 or stripped text.

    1,234 is settled by the decimal mark of the table's other numbers. So is 1.234, except that
    with `point_is_usual` it is never taken for a thousand and more.
    """
    columns = {name: _plain(column) for name, column in table.items()}
    marks = {
        name: numbers.decimal_marks(column)
        for name, column in columns.items()
        # An identifier such as 007 or 1e5 must come back as it was written.
        if column.dtype == "str" and (name.lower() != "id" or _is_float_count(column))
    }
    seen = {mark for mark in marks.values() if len(mark) == 1}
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
    typed = pd.DataFrame({name: column.array for name, column in columns.items()}, table.index)
    typed.attrs = table.attrs
    return typed


def as_numbers(column: pd.Series) -> np.ndarray:
    """The values of a typed column in which every cell must be a number."""
    bad = numbers.not_numbers(column) if column.dtype == "str" else column.isna()
    refuse_any(column, bad, "Every row needs a number here: correct the cell or remove the row.")
    return column.to_numpy(dtype=np.float64, copy=True)


def _plain(column: pd.Series) -> pd.Series:
    kind = column.dtype.kind
    if kind == "f" and getattr(column.dtype, "itemsize", 8) == 4:
        return numbers.widen(column)
    if kind == "f" or (kind in "iu" and column.hasnans):
        return column.astype("float64")
    if kind == "i" or (kind == "u" and column.max() < 2**63):
        return column.astype("int64")
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
        nested = column.map(pd.api.types.is_list_like)
        refuse_any(column, nested, "A cell must hold one value: give each value its own column.")
        column = column.map(cell_text, na_action="ignore")
    text = column.astype("str").str.strip()
    integers = numbers.plain_integers(text)
    return text.mask(text == "") if integers is None else integers


def _is_float_count(column: pd.Series) -> bool:
    """Whether these are whole numbers that went through a column of floats."""
    return bool(column.str.fullmatch("[0-9]{1,15}[.,]0").all())


def _to_text(column: pd.Series) -> pd.Series:
    # Excel writes TRUE, pandas True and JSON true.
    if column.dropna().str.fullmatch("(?i:true|false)").all():
        return column.str.capitalize()
    return column if column.dropna().str.isascii().all() else column.str.normalize("NFC")
