"""The hashes by which CatBoost knows categories, and the keys of its tables of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.adapters.columns import as_word

_MAGIC = np.uint64(0x4906BA494954CB65)
_UNUSED_KEY = np.uint64(2**64 - 1)


def hashes_in(held: Mapping[str, Any]) -> dict[str, int]:
    """The signed hash of each category, from a model's JSON that was written with rows."""
    listed = held["features_info"]["cat_features_hash"]
    return {one["value"]: (one["hash"] + 2**31) % 2**32 - 2**31 for one in listed}


def hashed_text(cell: Any) -> str:
    """The text that it hashes for a category. True is 1."""
    return str(int(cell) if isinstance(cell, bool | np.bool_) else as_word(cell))


def keys_of(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Each row's key in a table, from its categories' hashes and its splits' sides."""
    keys: Any = np.uint64(0)
    for column in columns:
        keys = _MAGIC * (keys + _MAGIC * column.astype(np.int64).view(np.uint64))
    return keys


def entries_of(table: Mapping[str, Any]) -> tuple[pd.Index, np.ndarray]:
    """A table's keys, with a row of numbers for each."""
    stride, flat = table["hash_stride"], table["hash_map"]
    keys = np.array([int(one) for one in flat[::stride]], np.uint64)
    counts = np.column_stack([flat[at::stride] for at in range(1, stride)]).astype(float)
    return pd.Index(keys[keys != _UNUSED_KEY]), counts[keys != _UNUSED_KEY]


def one_column(at: int) -> list[dict[str, Any]]:
    """What a table is of, if it is of this column of categories alone."""
    return [{"cat_feature_index": at, "combination_element": "cat_feature_value"}]
