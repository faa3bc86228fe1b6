"""Which columns of a synthetic table are audited, and what is wrong if the tables' differ."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import fold
from mia_engine.data.readers.notes import Note, notes_of
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import as_text, is_text
from mia_engine.data.readers.table_file import garbled_names
from mia_engine.data.settings import DataSettings

_REMOVE = "Remove from the synthetic table whatever will not be shared, and audit the rest."


def naming_columns(data: DataSettings) -> set[str]:
    """The columns that name a row or its person, in `fold`ed form. No table needs to have them."""
    return {"id", fold(data.id), fold(data.person)} - {""}


def compared_columns(table: pd.DataFrame, data: DataSettings) -> dict[str, str]:
    """Those that the other tables must have too, by their `fold`ed names."""
    free = naming_columns(data) | set(map(fold, data.ignore))
    return {fold(name): name for name in table if fold(name) not in free}


def require_the_same_columns(tables: Mapping[str, pd.DataFrame], data: DataSettings) -> None:
    """`tables` go by their names in a message. Each is held to the first."""
    (first, own), *others = ((side, compared_columns(one, data)) for side, one in tables.items())
    for side, theirs in others:
        lacking, extra = (
            [name for key, name in one.items() if key not in other]
            for one, other in ((own, theirs), (theirs, own))
        )
        if not (lacking or extra):
            continue
        causes = [f"only the {first} table has {quoted(lacking)}"] if lacking else []
        causes += [f"only the {side} table has {quoted(extra)}"] if extra else []
        remedy = "Name them alike, or remove those that do not belong."
        if not extra:
            remedy = f"If that is meant, say so with data.ignore={','.join(lacking[:20])}."
        elif not lacking:
            remedy = f"Remove that from the {side} table, or add it to the {first} table."
        raise InputError(
            f"The tables need the same columns, but {' and '.join(causes)}. {remedy}"
            + garbled_names(tables[side])
        )


def audited_columns(
    synthetic: pd.DataFrame, real: pd.DataFrame, data: DataSettings
) -> tuple[dict[str, str], list[Note]]:
    """The real table's name for each synthetic column that is attacked; and notes on the rest.

    IDs that a generator has copied give people away like any other value, so they are attacked too.
    """
    known, unread = {fold(name): name for name in real}, set(map(fold, data.unread))
    audited, harmless, unseen = {}, list[str](), list[str]()
    for name, column in synthetic.items():
        key = fold(name)
        if _only_counts(column, real.get(known.get(key)), is_id=key in naming_columns(data)):
            harmless.append(name)
        elif key in known and key not in unread:
            audited[name] = known[key]
        else:
            (harmless if column.nunique() < 2 or _is_counted_off(column) else unseen).append(name)
    if not audited:
        raise InputError("The synthetic table has no column to audit, besides IDs and data.ignore.")
    return audited, [*_notes(harmless, unseen), *_of_nested(synthetic)]


def _notes(harmless: list[str], unseen: list[str]) -> Iterator[Note]:
    if harmless:
        why = "which only numbers the synthetic rows, or has one value"
        yield "column-left-out", f"Left out of the audit: {quoted(harmless)}, {why}."
    if unseen:
        unlooked = f"The synthetic table has {quoted(unseen)}, which the audit did not look at."
        yield "columns-unaudited", f"{unlooked} {_REMOVE}"


def _of_nested(synthetic: pd.DataFrame) -> Iterator[Note]:
    for code, message in notes_of(synthetic):
        if code == "column-left-out":
            yield "columns-unaudited", f"{message} {_REMOVE}"


def _only_counts(column: pd.Series, real: pd.Series | None, *, is_id: bool) -> bool:
    """Whether it holds fresh IDs. With the prefix of the `real` ones, they may be real."""
    if not is_text(column):
        return is_id and _is_counted_off(column)
    if not (is_id or column.is_unique) or not _is_counted_off(column):
        return False
    prefixed = column[~column.str.isdecimal()]
    return real is None or not prefixed.map(fold).isin(as_text(real).dropna().map(fold)).any()


def _is_counted_off(column: pd.Series) -> bool:
    """Whether its values run 1, 2, 3 or the like, perhaps after one prefix, as in syn-001."""
    parts = as_text(column.drop_duplicates()).str.extract(r"^(\D*)([0-9]{1,15})(?:\.0)?$")
    if parts[1].isna().any() or parts[0].nunique() > 1:
        return False
    return bool((np.diff(parts[1].to_numpy(dtype=np.int64)) == 1).all())
