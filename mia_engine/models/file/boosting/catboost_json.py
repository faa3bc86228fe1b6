"""A CatBoost model written out as JSON, and the hashes by which it knows categories."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mia_engine.core.scratch import Scratch
from mia_engine.models.adapters.columns import as_word

_MAGIC = np.uint64(0x4906BA494954CB65)


def as_json(model: Any, pool: Any = None) -> dict[str, Any]:
    """With a `pool` of rows, it also lists the hash of each of their categories."""
    with Scratch() as folder:
        path = folder / "model.json"
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def hashes_in(held: Mapping[str, Any]) -> dict[str, int]:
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
