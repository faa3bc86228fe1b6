"""CatBoost's tables of categories, which count the training rows that have each."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.file.boosting.catboost_hashes import (
    entries_of,
    keys_of,
    one_column,
)
from mia_engine.models.file.boosting.catboost_trees import Cells, Columns, Split
from mia_engine.models.file.leaves import (
    COUNT_ROUNDING,
)
from mia_engine.models.file.parts import Held
from mia_engine.models.file.sums import Batch, Candidates, kinds_of


@dataclass(frozen=True)
class Table:
    """For each combination of some `elements`, its key and its count of rows, maybe by class."""

    elements: Sequence[Split]
    keys: pd.Index
    counts: np.ndarray


def tables_of(statistics: Mapping[str, Any], classes: int) -> list[Table]:
    """One table for each combination: the one that counts each class apart, if any does."""
    found: dict[str, Table] = {}
    for name, table in statistics.items():
        about, (keys, counts) = json.loads(name), entries_of(table)
        if about["type"].endswith("MeanValue"):
            counts = counts[:, 1:]
        elif counts.shape[1] != classes:
            # A regression's labels are cut at a border that the file omits.
            counts = counts.sum(axis=1, keepdims=True)
        combination = json.dumps(about["identifier"])
        if combination not in found or counts.shape[1] > 1:
            found[combination] = Table(about["identifier"], keys, counts)
    return list(found.values())


def categories_of(
    tables: Sequence[Table], columns: Columns, about: Mapping[str, Any], params: Mapping[str, Any]
) -> Iterator[Held]:
    """The hashes of each column's categories, with any counts and outcomes."""

    def places(at: int, keys: pd.Index, candidates: Candidates) -> np.ndarray:
        return keys.get_indexer(keys_of([columns.hashes(candidates.rows, at)]))

    for at, column in enumerate(about.get("categorical_features", [])):
        what = f"hashes of the categories of {column['feature_id'] or column['flat_feature_index']}"
        if table := next((one for one in tables if one.elements == one_column(at)), None):
            counts = table.counts.sum(axis=1)
            outcomes = table.counts / counts[:, None] if table.counts.shape[1] > 1 else None
            match = partial(places, at, table.keys)
            if is_pruned(params):
                yield Held(what, table.keys, match)
            else:
                yield Held(what, table.keys, match, True, outcomes, counts=counts)
        elif "values" in column:
            keys = pd.Index(keys_of([np.array(column["values"])]))
            yield Held(what, column["values"], partial(places, at, keys))


def is_pruned(params: Mapping[str, Any]) -> bool:
    """Whether its tables keep only the commonest categories."""
    return params.get("cat_feature_params", {}).get("ctr_leaf_count_limit", 2**64) < 2**63


def table_batch(table: Table, cells: Cells, labels: np.ndarray) -> Batch:
    """A table's counts as sums. A combination that it lacks has no training row."""
    width = table.counts.shape[1]
    leaf = table.keys.get_indexer(keys_of(map(cells.side, table.elements)))
    totals = np.vstack([np.zeros(width), table.counts])
    terms = np.ones((len(leaf), 1))
    if width > 1:
        terms = np.column_stack([terms, labels[:, None] == np.arange(1, width)])
        totals[:, 0] = totals.sum(axis=1)
    return Batch(leaf + 1, terms, totals, COUNT_ROUNDING, kinds_of(count=1, weight=width - 1))
