"""Picking a model's columns out of a table, and spelling their cells as it saw them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.codes import code_key
from mia_engine.data.readers.numbers import MISSING, NOT_AVAILABLE
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.table_file import garbled_names

# From the strictest to the loosest. ONNX converters turn other signs into underscores.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    fold,
    lambda name: re.sub(r"[^\w]", "_", fold(name)).lstrip("_"),
)


def is_unnamed(table: pd.DataFrame) -> bool:
    return list(table.columns) == list(range(table.shape[1]))


def without_id(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=[name for name in table.columns if fold(str(name)) == "id"])


def by_position(table: pd.DataFrame, count: int | None) -> pd.DataFrame:
    table = without_id(table)
    if count is not None and table.shape[1] != count:
        raise InputError(
            f"The model takes {count} features and does not name them, but the data has "
            f"{table.shape[1]}: {quoted(table.columns)}. Give exactly the columns that it was "
            "trained on, in the same order."
        )
    return table


def by_name(table: pd.DataFrame, names: Sequence[str], unused: Collection[int]) -> pd.DataFrame:
    """The named columns in the model's order. Those at the `unused` positions may be absent."""
    found: dict[int, int] = {}
    for spell in _SPELLINGS:
        free: dict[str, list[int]] = {}
        for at in sorted(set(range(table.shape[1])) - set(found.values())):
            free.setdefault(spell(str(table.columns[at])), []).append(at)
        for wanted, name in enumerate(names):
            if wanted not in found and len(free.get(spell(name), ())) == 1:
                found[wanted] = free[spell(name)].pop()
    if missing := [name for at, name in enumerate(names) if at not in found and at not in unused]:
        if is_unnamed(table):
            return by_position(table, len(names)).set_axis(list(names), axis="columns")
        extra = without_id(table).columns.difference(table.columns[list(found.values())], False)
        raise InputError(
            f"The data lacks columns that the model needs: {quoted(missing)}."
            + (f" It has these, which the model does not know: {quoted(extra)}." * bool(len(extra)))
            + (garbled_names(table) or " Give the columns as the model got them in training.")
        )
    chosen = table.iloc[:, list(found.values())]
    return chosen.set_axis([names[at] for at in found], axis="columns").reindex(columns=names)


def as_trained(column: pd.Series, categories: Sequence[Any] | None) -> pd.Series:
    """Undo what reading a file does to cells.

    An encoder that knows " Private", "007" or True would silently take "Private", 7 or "True"
    for a category that it never saw. So it would "PRIVATE", which can only mean the same.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if categories is None:
        if not is_text(column) or not column.dropna().isin(["True", "False"]).all():
            return column
        flags = column == "True"
        return flags.astype(float).mask(column.isna()) if column.hasnans else flags
    exact, known = set(categories), {_as_read(value): value for value in categories}
    if any(map(pd.isna, categories)):
        known = dict.fromkeys(MISSING, np.nan) | known
    cases = Counter(map(canonical, categories))
    known = {canonical(one): one for one in categories if cases[canonical(one)] == 1} | known
    known[""] = np.nan  # A category of spaces alone is not the empty text.
    changes = {
        value: known[key]
        for value in column.dropna().unique()
        for key in (canonical(value), _as_read(value))
        if value not in exact and key in known and not _is_other_code(value, known[key])
    }
    if changes:
        column = column.astype(object).map(lambda value: changes.get(value, value))
    # An encoder tells None, which Parquet and SQL give under pandas 2, from NaN.
    if None in exact and column.hasnans:
        column = column.astype(object).where(column.notna(), None)
    return column


def _is_other_code(cell: Any, category: Any) -> bool:
    """0420 is not 420, unless a reader made numbers of the column or of the model's categories."""
    return (
        isinstance(cell, str) and isinstance(category, str) and code_key(cell) != code_key(category)
    )


def as_category(column: pd.Series, categories: Sequence[Any] | None) -> pd.Series:
    """The column as pandas' categories, with those that the model knows first and in its order."""
    if categories is None or isinstance(column.dtype, pd.CategoricalDtype):
        return column.astype("category")
    known = [one for one in categories if not pd.isna(one)]
    seen = set(known)
    new = [value for value in column.dropna().unique() if value not in seen]
    return column.astype(object).astype(pd.CategoricalDtype([*known, *new]))


def as_word(cell: Any) -> Any:
    """A category as CatBoost takes it: text or a whole number."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return cell if isinstance(cell, str | int | np.integer | np.bool_) else str(cell)


def respelt(column: pd.Series, spellings: Mapping[str | None, str]) -> pd.Series:
    """The column with each cell in the given spelling. That of an empty cell is under None."""

    def spelt(cell: Any) -> Any:
        return spellings.get(None if pd.isna(cell) else str(as_word(cell)), cell)

    return column.astype(object).map(spelt).astype(object)


def _as_read(value: object) -> str:
    """What is left of a cell after reading. The case of ordinary words survives."""
    name = canonical(value)
    if name in NOT_AVAILABLE | {"true", "false", "none"} or re.fullmatch(r"[-\d.e]*\d", name):
        return name
    return unicodedata.normalize("NFC", str(value).strip())
