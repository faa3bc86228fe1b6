"""The records as groups see them. Models and blind baselines get each cell as it was written."""

from dataclasses import replace

from mia_engine.data.inputs import Inputs, Table
from mia_engine.data.labels import one_spelling


def in_one_spelling(inputs: Inputs) -> Inputs:
    """The inputs with one spelling for categories that differ only in case or spacing."""
    if not isinstance(inputs, Table):
        return inputs
    features, merged = inputs.features, {}
    for name in features.columns.intersection(list(inputs.categories)):
        column = features[name]
        if (spelt := one_spelling(column)) is not column:
            merged[name] = spelt
    if not merged:
        return inputs
    return replace(
        inputs, given=features.assign(**merged), from_file=True, hidden=(), dates={}, meanings={}
    ).with_categories()
