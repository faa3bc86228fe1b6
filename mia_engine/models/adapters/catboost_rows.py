"""Rows as CatBoost takes them."""

from typing import Any

import catboost
import numpy as np
import pandas as pd

from mia_engine.models.adapters.columns import as_word
from mia_engine.models.adapters.features import as_numbers


def pool_of(categorical: list[int], texts: list[int], rows: Any, **more: Any) -> catboost.Pool:
    rows = typed(rows, categorical, texts)
    return catboost.Pool(
        rows, cat_features=categorical, text_features=texts, thread_count=1, **more
    )


def typed(rows: Any, categorical: list[int], texts: list[int]) -> Any:
    """The rows with words where CatBoost takes words, and numbers elsewhere."""
    if isinstance(rows, np.ndarray) and (categorical or rows.dtype.kind not in "biuf"):
        rows = pd.DataFrame(rows)
    if not isinstance(rows, pd.DataFrame):
        return rows
    for at, kind in enumerate(rows.dtypes):
        column = rows.iloc[:, at]
        if at in categorical:
            if kind.kind not in "biu":
                rows.isetitem(at, column.astype(object).map(as_word).astype(object))
        elif at in texts:
            rows.isetitem(at, column.astype(object).where(column.notna(), ""))
        elif kind.kind not in "biuf":
            rows.isetitem(at, as_numbers(rows.iloc[:, [at]], "float64")[:, 0])
    return rows
