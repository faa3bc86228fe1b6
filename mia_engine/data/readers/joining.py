"""Joining a column of two tables so that its spelling cannot tell members from non-members."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.codes import as_codes, is_padded
from mia_engine.data.readers.numbers import MISSING, NOT_AVAILABLE, is_number, not_numbers
from mia_engine.data.readers.places import quoted, refuse_first
from mia_engine.data.readers.strings import as_text, is_text

_YES_NO = (("0", "1"), ("false", "true"), ("no", "yes"))
_BY_CHANCE = 1e-4


def join_ids(train: pd.Series, test: pd.Series) -> pd.Series:
    """Each ID stays as it was written."""
    parts = [as_codes(train), as_codes(test)] if is_text(train) or is_text(test) else [train, test]
    return pd.concat(parts, ignore_index=True)


def join_columns(
    train: pd.Series, test: pd.Series, tables: tuple[str, str], *, as_trained: bool
) -> pd.Series:
    if not is_text(train) and not is_text(test):
        return pd.concat([train, test], ignore_index=True)
    parts = (train, test)
    ours, theirs = _keys(parts, tables)
    sides = set(ours.values()), set(theirs.values())
    # "?" in one file and "NA" in the other are both gaps.
    gaps = (MISSING - {"none", "nil", "-"}) & (sides[0] ^ sides[1])
    pairs = [next((p for p in _YES_NO if side - gaps <= set(p)), None) for side in sides]
    if pairs[0] and pairs[1] and sides[0] - gaps:
        same = dict(zip(pairs[1], pairs[0], strict=True))
        theirs = {cell: same.get(key, key) for cell, key in theirs.items()}
        if not is_text(train):
            test = test.map(theirs).where(lambda keys: keys.isin(pairs[0])).astype("float64")
            return pd.concat([train, test], ignore_index=True)
    elif train.dtype != test.dtype:
        _check_same_kind(train, test, tables)
    spelling = {key: cell for cell, key in (*theirs.items(), *ours.items()) if is_padded(cell)}
    for cell, key in (*ours.items(), *theirs.items()):
        if key not in gaps:
            is_word = isinstance(cell, str) and not is_number(key) and canonical(cell) == key
            spelling.setdefault(key, cell if is_word else key)
    kept = {
        cell
        for cell, key in ours.items()
        if as_trained and not is_number(key) and key not in NOT_AVAILABLE
    }
    texts = [
        as_text(part.map({c: c if c in kept else spelling.get(k, np.nan) for c, k in own.items()}))
        for part, own in zip(parts, (ours, theirs), strict=True)
    ]
    return pd.concat(texts, ignore_index=True)


def _keys(parts: tuple[pd.Series, pd.Series], tables: tuple[str, str]) -> list[dict[Any, str]]:
    """For each table, a text for each of its cells that is equal for cells that mean the same."""
    numbers = [{cell: canonical(cell) for cell in part.dropna().unique()} for part in parts]
    padded = [[cell for cell in own if is_padded(cell)] for own in numbers]
    # One table has both 0420 and 420, or both 250.0 and 250.00.
    several = {
        key
        for own in numbers
        for key, count in Counter(own.values()).items()
        if count > 1 and is_number(key)
    }
    for at, other in ((0, 1), (1, 0)):
        doubtful = [cell for cell in padded[at] if numbers[at][cell] in several]
        share = parts[at].isin(padded[at]).mean()
        if doubtful and not padded[other] and (1 - share) ** parts[other].count() < _BY_CHANCE:
            raise InputError(
                f"Column {quoted([parts[at].name])} has codes in the {tables[at]} table that "
                f"differ only in their leading zeros, and the {tables[other]} table has lost its "
                "zeros. Export that table again, with this column as text."
            )
    return [
        {
            cell: fold(cell)
            if isinstance(cell, str) and (key in several or (all(padded) and is_padded(cell)))
            else key
            for cell, key in own.items()
        }
        for own in numbers
    ]


def _check_same_kind(train: pd.Series, test: pd.Series, tables: tuple[str, str]) -> None:
    """Codes such as 1, 2 and 3+ may be all numbers in one table; words against numbers may not."""
    side, text, numbers = (tables[1], train, test) if is_text(train) else (tables[0], test, train)
    words = not_numbers(text)
    if numbers.notna().any() and (words.sum() == text.count() or (numbers % 1 > 0).any()):
        refuse_first(
            text, words, f"In the {side} table this column is numbers: spell both tables alike."
        )
