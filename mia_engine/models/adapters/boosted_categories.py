"""Which records hold a category that a boosted model never learnt."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.inputs import Inputs
from mia_engine.models.adapters.adapter import Unknown
from mia_engine.models.adapters.features import Features
from mia_engine.models.booster_formats import catboost_json
from mia_engine.models.file.boosting.catboost_hashes import (
    entries_of,
    hashed_text,
    hashes_in,
    keys_of,
    one_column,
)


def not_listed(features: Features, inputs: Inputs) -> Mapping[str, Unknown]:
    """For XGBoost and LightGBM, which list the categories that pandas gave them."""
    if not (features.categories and isinstance(inputs.given, pd.DataFrame)):
        return {}
    table = features.select(inputs)
    return {
        str(table.columns[at]): _unknown(table.iloc[:, at], table.iloc[:, at].isin(known))
        for at, known in features.categories.items()
    }


def not_hashed(
    model: Any, pool_of: Callable[[Any], Any], features: Features, inputs: Inputs
) -> Mapping[str, Unknown]:
    """For CatBoost, which has a hash of every category of a column that it keeps statistics of.

    Of a one-hot column it has only those that it splits on, so that is judged as a whole.
    """
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        return {}  # It cannot write such a model as JSON.
    table = features.select(inputs)
    held = catboost_json(model, pool_of(table.copy()))
    about, found = held["features_info"], {}
    hashes = hashes_in(held)
    for column in about["categorical_features"]:
        at = column["flat_feature_index"]
        own = table.iloc[:, at].astype(object).map(lambda cell: hashes[hashed_text(cell)])
        if len(keys := _keys(held.get("ctr_data", {}), column["feature_index"])):
            known = pd.Series(keys.get_indexer(keys_of([own.to_numpy(np.int64)])) >= 0, own.index)
        elif "values" in column:
            known = pd.Series(own.isin(column["values"]).any(), own.index)
        else:
            continue
        found[str(table.columns[at])] = _unknown(table.iloc[:, at], known)
    return found


def _keys(statistics: Mapping[str, Any], column: int) -> pd.Index:
    for name, table in statistics.items():
        if json.loads(name)["identifier"] == one_column(column):
            return entries_of(table)[0]
    return pd.Index([])


def _unknown(column: pd.Series, known: pd.Series) -> Unknown:
    return Unknown(np.where(column.isna(), np.nan, ~known.to_numpy()))
