"""Deciding what a column holds, and reading numbers however they are spelled."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from mia_engine.data.places import refuse_any, refuse_first

NOT_AVAILABLE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
# Among words these can be real categories, so they mean "empty" only among numbers.
MISSING = NOT_AVAILABLE | {"none", "nil", "missing", "n.a.", "-nan", "-", "--", "–", "—", "?", "."}

_SPACES = " \u00a0\u202f'’"
_AMBIGUOUS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def _number(decimal: str, thousands: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[+-]?(?:(?:{digits})(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"


_NUMBER = {".": _number(".", ","), ",": _number(",", ".")}


def is_number(text: str) -> bool:
    return any(re.fullmatch(pattern, text) for pattern in _NUMBER.values())


def cell_text(value: object) -> str:
    """A typed cell, spelled as it would be in a text file."""
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
        # The extra zero keeps a stored 1.234 from ever being read as a thousand and more.
        return text + "0" if re.fullmatch(_AMBIGUOUS, text) else text
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def type_columns(table: pd.DataFrame, *, point_is_usual: bool = True) -> pd.DataFrame:
    """Make every column int64, float64 or stripped text.

    1,234 is settled by the decimal mark of the table's other numbers. So is 1.234, except that
    with `point_is_usual` it is a fraction as long as the table has no decimal comma.
    """
    columns = {name: _plain(table[name]) for name in table.columns}
    marks = {
        name: _decimal_marks(column)
        for name, column in columns.items()
        if column.dtype == "str" and name.casefold() != "id"
    }
    seen = {mark for mark in marks.values() if len(mark) == 1}
    for name, mark in marks.items():
        column = columns[name]
        if len(mark) == 2:
            mark = _settle(column, seen, point_is_usual)
        columns[name] = _to_numbers(column, mark) if mark else _to_text(column)
    for name, column in columns.items():
        if column.dtype == "float64":
            refuse_any(column, np.isinf(column), "Replace infinite values with finite numbers.")
        elif column.dtype == "str" and name not in marks:
            # An identifier such as 007 or 1e5 must come back as it was written.
            if column.str.fullmatch("0|[1-9][0-9]{0,17}").all():
                columns[name] = _to_numbers(column, ".")
    typed = pd.DataFrame(columns, index=table.index)
    typed.attrs = table.attrs
    return typed


def as_numbers(column: pd.Series) -> np.ndarray:
    """The values of a typed column in which every cell must be a number."""
    fix = "Every row needs a number here: correct the cell or remove the row."
    if column.dtype == "str":
        column = column.str.replace("−", "-")
        refuse_any(column, ~column.str.fullmatch("|".join(_NUMBER.values())), fix)
    refuse_any(column, column.isna(), fix)
    return column.to_numpy(dtype=np.float64, copy=True)


def _plain(column: pd.Series) -> pd.Series:
    kind = column.dtype.kind
    if kind == "f" and column.dtype.itemsize == 4:
        # By way of its digits, so that 0.1 equals the 0.1 of a CSV file with the same data.
        return _like(column, pa.array(column).cast(pa.string()).cast(pa.float64()))
    if kind == "f" or (kind in "iu" and column.hasnans):
        return column.astype("float64")
    if kind in "iu" and column.max() < 2**63:
        return column.astype("int64")
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
        nested = column.map(pd.api.types.is_list_like)
        refuse_any(column, nested, "A cell must hold one value: give each value its own column.")
        column = column.map(cell_text, na_action="ignore")
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def _like(column: pd.Series, values: pa.Array) -> pd.Series:
    result = pd.Series(values.to_numpy(zero_copy_only=False), column.index, name=column.name)
    result.attrs = column.attrs
    return result


def _plain_floats(column: pd.Series) -> pa.Array | None:
    """The quick way for the usual case. Arrow rounds correctly, which `pd.to_numeric` does not."""
    cells = pa.array(column)
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.float64())  # A cast that fails is slow, so try it on a few cells first.
        return cells.cast(pa.float64())
    return None


def _without_missing(column: pd.Series) -> pd.Series:
    return column.mask(column.str.lower().isin(MISSING)).str.replace("−", "-")


def _decimal_marks(column: pd.Series) -> str:
    """The decimal marks under which every cell is a number: none, one or both."""
    if _plain_floats(column) is not None:
        for cells in (column.head(100), column):
            if not cells.dropna().str.fullmatch(rf"(?i:nan)|[+-]?[0-9]+|{_AMBIGUOUS}").all():
                return "."
        return ".,"
    cells = _without_missing(column).dropna()
    point, comma = (cells.str.fullmatch(pattern) for pattern in _NUMBER.values())
    if point.all() or comma.all():
        return "." * bool(point.all()) + "," * bool(comma.all())
    words = ~(point | comma)
    if not words.any():
        odd = ~point if point.sum() >= comma.sum() else ~comma
        refuse_first(cells, odd, "The column mixes decimal points and decimal commas: use one.")
    # A slip of the hand must not turn a measurement into hundreds of categories.
    if words.mean() <= 0.05 and cells[words].nunique() <= 3 and cells[~words].nunique() > 10:
        refuse_first(cells, words, "The rest of the column is numbers: correct or empty the cell.")
    return ""


def _settle(column: pd.Series, seen: set[str], point_is_usual: bool) -> str:
    if len(seen) == 1:
        return next(iter(seen))
    doubtful = column.str.fullmatch(_AMBIGUOUS)
    if point_is_usual and not seen:
        doubtful &= column.str.contains(",")
    refuse_any(
        column,
        doubtful,
        "This is ambiguous: the mark may be a decimal mark or a thousands separator. Remove "
        "thousands separators or, if it is a decimal mark, add a zero at the end of the number.",
    )
    return "."


def _to_numbers(column: pd.Series, mark: str) -> pd.Series:
    floats = _plain_floats(column) if mark == "." else None
    if floats is None:
        thousands = "," if mark == "." else "."
        column = _without_missing(column).str.replace(f"[{thousands}{_SPACES}]", "", regex=True)
        column = column.str.replace(",", ".")
        floats = pa.array(column).cast(pa.float64())
    if all(cells.str.fullmatch("[+-]?[0-9]+").all() for cells in (column.head(100), column)):
        with suppress(pa.ArrowInvalid):  # Too large for int64.
            return _like(column, pa.array(column.str.removeprefix("+")).cast(pa.int64()))
    return _like(column, floats)


def _to_text(column: pd.Series) -> pd.Series:
    # Excel writes TRUE, pandas True and JSON true.
    if column.dropna().str.fullmatch("(?i:true|false)").all():
        return column.str.capitalize()
    return column if column.dropna().str.isascii().all() else column.str.normalize("NFC")
