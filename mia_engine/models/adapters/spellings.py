"""Finding how a CatBoost model's categories were spelt in training.

It keeps only a hash of each, and reading a file trims spaces and makes numbers of codes. But it
knows a spelling if, and only if, it answers otherwise than for a word that it never saw.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.inputs import Inputs
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.columns import as_word

_UNSEEN = "\x01 a word that no table holds"
_ROWS_EACH = 40
# A call costs as much as this many rows, so several spellings are tried in one.
_ROWS_A_CALL = 2000
_MOST_DIGITS = 10
# CatBoost refuses an empty cell in a category, so its owner wrote something there.
_FILLS = (
    *("nan", "NaN", "", "None", "NA", "N/A", "<NA>", "null", "NULL", "none", "na", "n/a", "NAN"),
    *("missing", "Missing", "MISSING", "unknown", "Unknown", "UNKNOWN", "?", " ?", "-"),
    *("-999", "-999.0", "-1", "-1.0"),
)


def with_spellings(
    categorical: Sequence[int], call: Callable[[Any], Any], adapter: Adapter, inputs: Inputs
) -> Adapter:
    """The adapter with the model's own spelling of each category, and of an empty cell."""
    if not isinstance(inputs.given, pd.DataFrame):
        return adapter
    table = adapter.features.select(inputs).reset_index(drop=True)
    spellings: dict[int, dict[str | None, str]] = {}
    notes = []
    for at in categorical:
        column = table.iloc[:, at]
        if inputs.from_file:
            spellings[at] = _spellings(table[column.notna()], at, call)
        if column.hasnans:
            gaps, held = table[column.isna()].head(5 * _ROWS_EACH), spellings.setdefault(at, {})
            tried = [fill for fill in _FILLS if fill not in held.values()]
            known = next(compress(tried, map(any, _are_known(gaps, at, tried, call))), None)
            held[None] = "nan" if known is None else known
            how = "a category that it never saw" if known is None else f"{known!r}, which it knows"
            notes.append(f"Empty cells in {quoted([column.name])} went to the model as {how}.")
    features = replace(adapter.features, spellings=spellings)
    return replace(adapter, features=features, notes=(*adapter.notes, *notes))


def _spellings(table: pd.DataFrame, at: int, call: Callable[[Any], Any]) -> dict[str | None, str]:
    words = table.iloc[:, at].astype(object).map(lambda cell: str(as_word(cell)))
    words = words.groupby(words).head(_ROWS_EACH)
    found: dict[str, str] = {}
    usual: Callable[[str], str] = str
    most, rules = 0, _rules(words)
    while len(left := words[~words.isin(found)]):
        if not (some := list(islice(rules, max(1, _ROWS_A_CALL // len(left))))):
            break
        spelt = [list(map(rule, left)) for rule in some]
        for rule, hits in zip(
            some, _are_known(table.loc[left.index], at, spelt, call), strict=True
        ):
            known = set(left.to_numpy()[hits]) - set(found)
            found |= {word: rule(word) for word in known}
            if len(known) > most:
                usual, most = rule, len(known)
    return {word: found.get(word, usual(word)) for word in words.unique()}


def _rules(words: pd.Series) -> Iterator[Any]:
    yield from (str, " {}".format, "{} ".format)
    if words.isin(["True", "False"]).all():
        yield from (str.lower, str.upper, {"True": "1", "False": "0"}.get)
    elif words.map(lambda word: word.lstrip("-").isdecimal()).any():
        yield "{}.0".format
        for width in range(2, _MOST_DIGITS + 1):
            yield lambda word, width=width: word.zfill(width)


def _are_known(
    rows: pd.DataFrame, at: int, tried: Sequence[Any], call: Callable[[Any], Any]
) -> np.ndarray:
    """For each word tried, or list with a word for each row: which rows show it known."""
    cells = np.empty((len(tried) + 1, len(rows)), dtype=object)
    for place, words in enumerate([_UNSEEN, *tried]):
        cells[place] = words
    changed = rows.iloc[np.tile(np.arange(len(rows)), len(cells))].reset_index(drop=True)
    changed.isetitem(at, pd.Series(cells.ravel(), dtype=object))
    answers = np.reshape(call(changed), (*cells.shape, -1))
    return (answers[1:] != answers[0]).any(axis=2)
