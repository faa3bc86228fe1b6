"""XGBoost's categories, whose names it damages unless they are ASCII.

It joins a column's names as UTF-8, but measures them in letters. So it cuts them in the wrong
places, and loses the end of the list. It still predicts rightly if it is given the very same list.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import pandas as pd
import pyarrow as pa

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Inputs
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.adapter import Adapter

_PARTLY_KEPT = "XGBoost keeps only part of a list of categories that are not ASCII"


def xgboost_categories(booster: Any) -> dict[int, list[Any]]:
    """The categories of each column, which XGBoost keeps from version 3.1 on, if they are whole."""
    return {at: held for at, held in _held(booster).items() if not _is_damaged(held)}


def damaged_categories(booster: Any) -> dict[int, list[bytes]]:
    return {at: held for at, held in _held(booster).items() if _is_damaged(held)}


def with_whole_names(
    damaged: Mapping[int, list[bytes]], adapter: Adapter, inputs: Inputs
) -> Adapter:
    """The adapter with each damaged list made whole from the records' own values."""
    table, lists = adapter.features.select(inputs), dict(adapter.features.categories)
    for at, pieces in damaged.items():
        column = table.iloc[:, at]
        lists[at] = names = whole_names(pieces, column, by_count=True)
        # A file gives its values in sorted order, which settles nothing for a list in another.
        backwards = column.cat.set_categories(names[::-1])
        if inputs.from_file and names != sorted(names) and names != whole_names(pieces, backwards):
            raise InputError(
                f"{_PARTLY_KEPT}, and the order of the rest in {quoted([column.name])} is not "
                "known. Give audit() the model with your own DataFrames, or audit its predictions."
            )
    return replace(adapter, features=replace(adapter.features, categories=lists))


def whole_names(pieces: Sequence[bytes], column: pd.Series, *, by_count: bool = False) -> list[str]:
    """The names that were kept, and for the lost ones the column's others, in its order.

    Where it has too many, those that it lists first are taken, or the commonest if `by_count`.
    """
    text = b"".join(pieces).decode(errors="ignore")
    ends = pairwise(accumulate(map(len, pieces), initial=0))
    starts = [(text[start:end], end - start) for start, end in ends]
    names = [start for start, length in starts if len(start) == length]
    lost, kept = starts[len(names) :], set(names)
    spare = [one for one in column.cat.categories if isinstance(one, str) and one not in kept]
    if by_count:
        spare = _most_held(spare, column, (length for _, length in lost))
    for start, length in lost:
        name = next((one for one in spare if len(one) == length and one.startswith(start)), None)
        if name is None:
            raise InputError(
                f"{_PARTLY_KEPT}, and some of the rest are not in {quoted([column.name])}. If the "
                "file is in another encoding, name that in data.encoding. Otherwise give records "
                "of every category, spelt as in training, or audit the model's predictions."
            )
        spare.remove(name)
        names.append(name)
    return names


def _most_held(names: list[str], column: pd.Series, lengths: Iterable[int]) -> list[str]:
    """As many names of each length as were lost. The rarest are the likeliest to be new."""
    places, counts, chosen = Counter(lengths), column.value_counts().to_dict(), set()
    for name in sorted(names, key=lambda name: -counts[name]):
        if places[len(name)] > 0:
            places[len(name)] -= 1
            chosen.add(name)
    return [name for name in names if name in chosen]


def _held(booster: Any) -> dict[int, list[Any]]:
    if "c" not in (booster.feature_types or ()):
        return {}
    held = booster.get_categories(export_to_arrow=True)
    columns = [] if held.empty() else held.to_arrow()
    return {at: _listed(one) for at, (_, one) in enumerate(columns) if one is not None}


def _listed(names: pa.Array) -> list[Any]:
    if pa.types.is_string(names.type):
        pieces: list[bytes] = names.view(pa.binary()).to_pylist()
        if not all(piece.isascii() for piece in pieces):
            return pieces
    return list(names.to_pylist())


def _is_damaged(held: list[Any]) -> bool:
    return bool(held) and isinstance(held[0], bytes)
