"""Rows that were saved with a model to show what it takes. They are often its first members."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mia_engine.data.inputs import Inputs, is_number
from mia_engine.data.readers.cells import cell_text
from mia_engine.models.adapters.features import Features
from mia_engine.models.file.parts import FilePart, Held
from mia_engine.models.file.sums import Candidates, UnreadError
from mia_engine.models.file.values.row_matching import row_places

NAME = "Input example"
_MOST_CELLS = 20_000_000
# MLflow puts an example under one of these, for serving or beside its `params`.
_WRAPPERS = ("inputs", "instances", "dataframe_split", "dataframe_records")


def example_table(content: bytes, *, by_column: bool = False) -> pd.DataFrame:
    """An example in any of MLflow's forms. A sparse one may be kept `by_column`."""
    example = json.loads(content)
    if isinstance(example, dict) and len(keys := [one for one in example if one != "params"]) == 1:
        example = example[keys[0]] if keys[0] in _WRAPPERS else example
    if isinstance(example, dict):
        return _from_mapping(example, by_column)
    if isinstance(example, list) and all(isinstance(one, dict) for one in example):
        return pd.DataFrame(example)
    return _from_array(example)


def _from_mapping(example: dict[str, Any], by_column: bool) -> pd.DataFrame:
    if set(example) == {"data", "indices", "indptr", "shape"}:
        if prod(example["shape"]) > _MOST_CELLS:
            raise UnreadError("It is too large to compare with the records.")
        arrays = (np.array(example["data"], float), example["indices"], example["indptr"])
        matrix = (sparse.csc_array if by_column else sparse.csr_array)(arrays, example["shape"])
        matrix.check_format()
        return pd.DataFrame(matrix.toarray())
    if "data" in example and set(example) <= {"data", "columns", "index"}:
        return pd.DataFrame(example["data"], columns=example.get("columns"))
    columns = {name: np.array(one, dtype=object, ndmin=1) for name, one in example.items()}
    if len(columns) == 1 and (only := next(iter(columns.values())))[0:1].size > 1:
        return _from_array(only)
    return pd.DataFrame({name: one.ravel() for name, one in columns.items()}).infer_objects()


def _from_array(example: Any) -> pd.DataFrame:
    cells = np.array(example, dtype=object, ndmin=1)
    is_one_row = cells.ndim == 1 and not all(isinstance(one, str) for one in cells)
    return pd.DataFrame(cells.reshape(1 if is_one_row else len(cells), -1)).infer_objects()


def example_part(tables: Iterable[pd.DataFrame], features: Features) -> FilePart:
    """The example as a part that takes the run's inputs. Of MLflow's two copies, one is kept."""
    distinct = {repr(one.to_numpy(dtype=object).tolist()): one for one in tables}
    # An example that is all zeros, say, only shows a shape.
    real = [one for one in distinct.values() if not _is_blank(one)]
    if not real:
        return FilePart(NAME, "Only the shape of a record.")
    held = (Held("rows", one, partial(_places, one, features), rows=True) for one in real)
    count = sum(map(len, real))
    return FilePart(NAME, f"{count:,} whole row{'s' * (count > 1)}.", held=tuple(held))


def _is_blank(table: pd.DataFrame) -> bool:
    return all(map(is_number, table.dtypes)) and set(np.unique(table)) in (set(), {0}, {1})


def _places(example: pd.DataFrame, features: Features, candidates: Candidates) -> np.ndarray:
    records, example = _same_columns(candidates.rows, example, features)
    both = [_alike(records.iloc[:, at], example.iloc[:, at]) for at in range(example.shape[1])]
    own, stored = (pd.DataFrame(dict(enumerate(side))) for side in zip(*both, strict=True))
    return row_places(own, stored)


def _same_columns(
    inputs: Inputs, example: pd.DataFrame, features: Features
) -> tuple[pd.DataFrame, pd.DataFrame]:
    shared = [one for one in example.columns if isinstance(one, str) and one in inputs.frame]
    if len(shared) > example.shape[1] / 2:
        return inputs.frame[shared], example[shared]
    rows = replace(features, missing=np.nan).arguments(inputs)(slice(None))
    if not isinstance(rows, pd.DataFrame):
        rows = rows.toarray() if sparse.issparse(rows) else np.asarray(rows)
        rows = pd.DataFrame(rows.reshape(len(rows), -1)).infer_objects()
    if rows.shape[1] != example.shape[1]:
        raise UnreadError("Its columns are not those of the records.")
    return rows, example


def _alike(cells: pd.Series, stored: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Two columns as numbers or as text. JSON and a CSV file may spell a cell differently."""
    both = pd.concat([cells.astype(object), stored.astype(object)], ignore_index=True)
    if (numbers := pd.to_numeric(both, errors="coerce")).count() == both.count():
        values = numbers.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = both.map(cell_text, na_action="ignore").astype(object).fillna("").str.strip()
        # MLflow writes a date as 2024-01-31T00:00:00.
        values = values.str.replace(r"(?<=\d)[T ]00:00:00$", "", regex=True)
        values = values.str.replace(r"(?<=\d)T(?=\d\d:)", " ", regex=True).to_numpy(dtype=object)
    return values[: len(cells)], values[len(cells) :]
