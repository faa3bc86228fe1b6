"""New cells for a column, in the type or the spelling of its `old` ones.

Each is a number, a date or a plain word, so none can act as a formula in a spreadsheet.
"""

import re
from contextlib import suppress
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mia_engine.data.labels import fold
from mia_engine.data.readers.dates import Dates, as_years, from_years, read_dates, respelt
from mia_engine.data.readers.numbers import AMBIGUOUS
from mia_engine.data.readers.strings import as_text

_UNITS = re.compile(r"\s*[-+(−]?(?P<before>[$€£¥] ?)?[-+−]?[0-9].*?(?P<after> ?[$€£¥%])?[-)]?\s*")
_POOLED = "Other"


def numbers_like(old: pa.ChunkedArray, was: np.ndarray, new: np.ndarray, decimals: int) -> pa.Array:
    """`new` numbers, with so many `decimals`, for cells that were read as `was`.

    All are spelt alike, or the spelling would show which of them were round already.
    """
    if not _is_text(old):
        return _typed(pa.array(new, from_pandas=True), old.type)
    cells = _texts(old)[~np.isnan(was)]
    units = _UNITS.fullmatch(cells.iloc[0]) if len(cells) else None
    before, after = (units["before"] or "", units["after"] or "") if units else ("", "")
    scale = 100 if "%" in after else 1
    decimals = max(0, decimals - 2) if scale > 1 else decimals
    mark = _decimal_mark(cells, was[~np.isnan(was)] * scale)

    def spelt(value: float) -> str:
        digits = f"{abs(value) * scale:.{decimals}f}".replace(".", mark)
        # The extra zero keeps 1.234 from being read as a thousand and more.
        digits += "0" if re.fullmatch(AMBIGUOUS, digits) else ""
        return f"{'-' if value < 0 else ''}{before}{digits}{after}"

    distinct = np.unique(new[~np.isnan(new)])
    return _in_place_of(old, pd.Series(new).map({one: spelt(one) for one in distinct}))


def dates_like(old: pa.ChunkedArray, name: str, was: np.ndarray, new: np.ndarray) -> pa.Array:
    """`new` dates for the column of this `name`. Both they and what it `was` are in years."""
    dates = pd.Series(from_years(new))
    if pa.types.is_temporal(old.type):
        return _typed(pa.array(dates, from_pandas=True), old.type)
    cells = _texts(old).str.strip().where(~np.isnan(was)).rename(name)
    # A spreadsheet's count of days.
    with suppress(ValueError):
        cells = pd.to_numeric(cells.astype(object)).astype(float)
    written = dates.dt.strftime("%Y-%m-%d")
    for known in (read_dates(cells, "day-first"), read_dates(cells, "month-first")):
        if known and np.allclose(as_years(known.values), was, 0, 1e-6, equal_nan=True):
            written = respelt(Dates(dates, known.format), cells, known)
            break
    if written.dtype.kind == "f":
        return numbers_like(old, was, written.to_numpy(), 0)
    return _in_place_of(old, written)


def pooled_like(old: pa.ChunkedArray, pooled: np.ndarray) -> pa.Array:
    """The cells, with one word for those that are `pooled`. No other cell has that word."""
    taken = {fold(one) for one in _texts(old)[~pooled].dropna().unique()}
    words = (_POOLED if at == 0 else f"{_POOLED} (pooled{f' {at}' * (at > 1)})" for at in count())
    word = next(one for one in words if fold(one) not in taken)
    return _in_place_of(old, pd.Series(word, range(len(old))).where(pooled))


def _decimal_mark(cells: pd.Series, values: np.ndarray) -> str:
    """The last mark in a cell that holds a fraction."""
    fractions = cells[np.round(values, 9) % 1 != 0].head(100)
    return "," if fractions.str.contains(r",[^.,]*$").any() else "."


def _in_place_of(old: pa.ChunkedArray, new: pd.Series) -> pa.Array:
    """The old cell stays wherever there is no new one."""
    texts = pa.array(as_text(new).array).cast(pa.large_string())
    cells = pc.coalesce(texts, old.cast(pa.large_string()))
    if pa.types.is_dictionary(old.type):
        return cells.cast(pa.string()).dictionary_encode()
    return cells.cast(old.type) if _is_text(old) else cells


def _typed(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    """In the column's own type, unless that cannot hold them."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return cells.cast(kind)
    return cells


def _texts(cells: pa.ChunkedArray) -> pd.Series:
    return as_text(cells.cast(pa.large_string()).to_pandas())


def _is_text(cells: pa.ChunkedArray) -> bool:
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))
