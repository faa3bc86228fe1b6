"""Which of the user's columns each of a model's columns is, and which the model never sees."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mia_engine.data.inputs import Inputs, feature_name
from mia_engine.models.adapters.adapter import Unknown
from mia_engine.models.adapters.columns import by_name, without_id
from mia_engine.models.adapters.features import Features


def users_columns(features: Features, inputs: Inputs) -> list[str | None]:
    """The user's name for each of the model's columns, or None for one that the data lacks."""
    inputs = inputs.take(slice(1))
    table = inputs.frame
    if features.as_given:
        return list(map(feature_name, table))
    if features.takes_text(inputs):
        return [inputs.text or feature_name(without_id(table).columns[0])]
    if features.names is None:
        return list(map(feature_name, table if features.keeps_table else without_id(table)))
    header = pd.DataFrame([list(map(feature_name, table))], columns=table.columns, dtype=object)
    chosen = by_name(header, features.names, features.unused).iloc[0]
    return [None if pd.isna(name) else name for name in chosen]


def dropped_inside(features: Features, inputs: Inputs) -> list[str]:
    """The user's columns that a pipeline is given, and drops by itself."""
    names = users_columns(features, inputs) if features.unused else []
    return [name for at, name in enumerate(names) if name and at in features.unused]


def by_column(found: Iterable[tuple[str | None, Unknown]]) -> dict[str, Unknown]:
    """A column that reaches several encoders, as in folds, is unknown as far as it is to all."""
    joined: dict[str, Unknown] = {}
    for name, one in found:
        if name is None:
            continue
        if other := joined.get(name):
            words = one.words or other.words
            # Each fold may know another part of a text.
            pruned = words or (one.pruned and other.pruned)
            one = Unknown(np.minimum(one.shares, other.shares), words, pruned)
        joined[name] = one
    return joined
