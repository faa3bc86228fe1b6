"""Codes and IDs, in which 0420 is not 420, though a spreadsheet or pandas may have made it so."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.strings import as_text, is_text

_PADDED = re.compile(r"0[0-9]+(\.[0-9]*)?")


def is_padded(value: object) -> bool:
    return isinstance(value, str) and bool(_PADDED.fullmatch(value.strip()))


def code_key(value: object) -> str:
    """One text for all spellings of a code. Case and spaces do not count, but leading zeros do."""
    return fold(str(value)) if is_padded(value) else canonical(value)


def as_codes(column: pd.Series, written: pd.Series | None = None) -> pd.Series:
    """A column as text. Its numbers are as `written`, if that tells more of them apart."""
    if is_text(column):
        return as_text(column)
    if written is not None:
        written = written.str.strip().where(column.notna().to_numpy())
        if written.nunique() > column.nunique() or written.map(is_padded).any():
            return written
    values = column.dropna().unique()
    texts = {one: f"{one:.15g}" if isinstance(one, float) else str(one) for one in values}
    return as_text(column.map(texts))


def find_codes(codes: Iterable[object], wanted: Iterable[object]) -> np.ndarray:
    """The place of each wanted code, or -1 unless exactly one is like it.

    If one list has no leading zero at all, it may have lost them, and so they do not count.
    """
    codes, wanted = list(codes), list(wanted)
    key = code_key if any(map(is_padded, codes)) and any(map(is_padded, wanted)) else canonical
    known = pd.Index(map(key, codes))
    once = ~known.duplicated(keep=False)
    return np.append(np.flatnonzero(once), -1)[known[once].get_indexer(list(map(key, wanted)))]
