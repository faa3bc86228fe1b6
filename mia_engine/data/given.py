"""Records from Python: tables, arrays, tensors or lists of sentences."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mia_engine.data import splits
from mia_engine.data.arrays import flattened
from mia_engine.data.dataset import ImageFormat
from mia_engine.data.labelled import Wishes, labelled
from mia_engine.data.places import quoted
from mia_engine.data.records import Records, is_number
from mia_engine.data.settings import DataSettings
from mia_engine.data.tables import row_namers
from mia_engine.errors import InputError


@dataclass(frozen=True)
class Given:
    """`table` has the train rows and then the test rows, as the user's model takes them."""

    table: pd.DataFrame
    labels: pd.Series
    members: int
    row_shape: tuple[int, ...] | None = None
    pixels: tuple[pd.DataFrame, ImageFormat | None] | None = None

    @classmethod
    def of(cls, train: Any, test: Any) -> Self:
        (x, y), (x2, y2) = _pair(train, "train"), _pair(test, "test")
        labels = pd.Series(np.concatenate([y, y2]), name="label").infer_objects()
        if isinstance(x, pd.DataFrame) and isinstance(x2, pd.DataFrame):
            return cls(_stacked(x, x2), labels, len(x))
        if np.shape(x)[1:] != np.shape(x2)[1:]:
            raise InputError("The train and test records have different shapes.")
        both = np.concatenate([x, x2])
        table = pd.DataFrame(both.reshape(len(both), -1)).infer_objects()
        return cls(
            table, labels, len(x), both.shape[1:], flattened(both) if both.ndim > 2 else None
        )


def records_from(
    given: Given, data: DataSettings, seed: int, wishes: Wishes, used: Collection[str]
) -> Records:
    """An id or a saved index is no feature, unless the model is known to have `used` it."""
    unused = [name for name in row_namers(given.table) if name not in used]
    features, image = given.pixels or (_readable(given.table.drop(columns=unused)), None)
    records = labelled(features, given.labels, wishes, image=image)
    records = replace(records, trained=records.rows < given.members, table=given.table)
    splits.check_enough(records)
    return splits.with_subjects(records, data.subjects, seed) if data.subjects else records


def _stacked(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    for table in (train, test):
        if len(twice := table.columns[table.columns.duplicated()]):
            raise InputError(f"Column names are repeated: {quoted(twice)}. Give each its own.")
    if odd := set(train.columns) ^ set(test.columns):
        raise InputError(f"train and test must have the same columns, but differ in {quoted(odd)}.")
    both = pd.concat([train, test[train.columns]], ignore_index=True)
    # pandas makes text of categories that differ between the two, and the codes would be lost.
    for name, kind in train.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype) and both[name].dtype != kind:
            new = pd.Index(both[name].dropna().unique()).difference(kind.categories, sort=False)
            both[name] = pd.Categorical(both[name], [*kind.categories, *new], kind.ordered)
    return both


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers and text under text names, for the baselines and the groups."""
    columns = {
        f"x{name}" if isinstance(name, int) else str(name): column
        if is_number(column)
        else column.astype("str")
        for name, column in table.items()
    }
    return pd.DataFrame(columns).replace([np.inf, -np.inf], np.nan)


def _pair(given: Any, name: str) -> tuple[Any, np.ndarray]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(f"{name} must be a pair, (X, y).")
    try:
        x = given[0] if isinstance(given[0], pd.DataFrame) else _array(given[0])
        y = _array(given[1])
    except ValueError as error:
        raise InputError(f"The records of {name}, and its labels, need one shape each.") from error
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.ndim != 1 or not x.ndim or len(x) != len(y) or not len(y):
        raise InputError(
            f"{name} needs one label for each record, but has {x.shape} and {y.shape}."
        )
    return x, y


def _array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16.
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return np.asarray(tensor.float() if narrow else tensor)
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values)
