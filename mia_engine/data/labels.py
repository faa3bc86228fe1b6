"""One name for each class, however it is spelled."""

import math
import re
import unicodedata
from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.readers.numbers import NOT_AVAILABLE
from mia_engine.data.readers.places import quoted, refuse_any
from mia_engine.data.readers.strings import TEXT, as_text

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")
# Tools that store classes as numbers, as ONNX and H2O do, write False and True so.
AS_DIGITS = {"false": "0", "true": "1"}


def fold(text: str) -> str:
    """The text without differences of case, spacing or the encoding of accents."""
    return unicodedata.normalize("NFC", " ".join(text.split()).casefold())


def canonical(value: object) -> str:
    text = fold(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
    if re.fullmatch("[+-]?[0-9]{1,100}", text):
        return str(int(text))  # Exact, where a float would merge long codes.
    if _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return str(int(number)) if number.is_integer() else repr(number)
    return text


def canonical_cells(column: pd.Series) -> pd.Series:
    return column.astype(object).map({cell: canonical(cell) for cell in column.unique()})


def one_spelling(column: pd.Series) -> pd.Series:
    """Text that differs only in case or spacing, all as it is most often spelt; or the column."""
    counts = column.value_counts()
    keys = [fold(cell) for cell in counts.index]
    if len(set(keys)) == len(keys):
        return column
    usual: dict[str, str] = {}
    for _, cell, key in sorted(zip(-counts, counts.index, keys, strict=True)):
        usual.setdefault(key, cell.strip())
    return as_text(column.map(dict(zip(counts.index, map(usual.get, keys), strict=True))))


def class_names(labels: pd.Series, *, known: Container[str] = ()) -> pd.Series:
    """The canonical text of each label: lower case, with 1, 1.0 and " 1 " all as "1".

    A label such as NA counts as empty unless it is among the `known` classes.
    """
    codes, values = pd.factorize(as_text(labels) if labels.dtype == object else labels)
    names = [*map(canonical, values.to_numpy()), ""]  # The last is for the code -1 of a NaN.
    empty = np.array([name in NOT_AVAILABLE and name not in known for name in names])
    refuse_any(labels, empty[codes], "Every row needs a label: fill in the cell or remove the row.")
    result = pd.Series(pd.array(names, dtype=TEXT).take(codes), labels.index, name=labels.name)
    result.attrs = labels.attrs
    return result


def sorted_classes(names: Iterable[str]) -> list[str]:
    """The distinct names, in numerical order if all are numbers and else in text order."""
    distinct = sorted(set(names.unique() if isinstance(names, pd.Series) else names))
    return sorted(distinct, key=float) if all(map(_NUMBER.fullmatch, distinct)) else distinct


def check_told_apart(classes: Iterable[str]) -> None:
    """As in Adult, whose test labels end in a full stop, and so would give the split away."""
    spellings: dict[str, str] = {}
    for name in classes:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).removesuffix("."), name)
        if first != name:
            raise InputError(
                f"The labels {quoted([first])} and {quoted([name])} look like one class. Spell "
                "them alike, or more differently."
            )
