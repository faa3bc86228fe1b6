"""Records from Python: tables, arrays, sparse matrices, tensors, sentences or images."""

from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from mia_engine.core.errors import InputError
from mia_engine.core.unsupported import unsupported
from mia_engine.data.containers import Array, Column, Sparse, from_array
from mia_engine.data.inputs import Inputs, Table
from mia_engine.data.readers.images import given_pictures, read_images
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.tables import row_namers
from mia_engine.data.torch_data import as_array, is_torch_data, read_torch_data


def joined(train: Any, test: Any) -> tuple[Inputs, pd.Series, int]:
    """The inputs and the labels of two (X, y) pairs, the train rows first, and their number.

    `test` may be None.
    """
    if _is_path(train) and (test is None or _is_path(test)):
        pictures, labels, first = read_images([Path(one) for one in (train, test) if one])
        return replace(pictures, from_file=False), labels, first
    x, y = _pair(train, "train")
    x2, y2 = (x[:0], y[:0]) if test is None else _pair(test, "test")
    inputs = _joined(x, x2)
    if (
        isinstance(inputs, Array)
        and x.ndim == 1
        and (is_torch_data(train) or isinstance(train[0], list | tuple))
    ):
        inputs = replace(inputs, listed=True)
    labels = pd.Series(np.concatenate([y, y2]), name="label").infer_objects()
    kind: Any = getattr(train[1], "dtype", None) if isinstance(train, tuple | list) else None
    worded = isinstance(kind, pd.CategoricalDtype) and not pd.api.types.is_numeric_dtype(labels)
    if worded and labels.isin(kind.categories).all():
        labels = labels.astype(kind)  # Its order may be that of the model's outputs.
    return inputs, labels, len(y)


def name_of_labels(train: Any) -> str:
    """The name of `y` in an (X, y) pair, if it is a Series that has one."""
    name = getattr(train[1], "name", None) if isinstance(train, tuple | list) else None
    return name if isinstance(name, str) else ""


def hiding_row_names(inputs: Inputs, used: Collection[str]) -> Inputs:
    """An id or a saved index is no feature, unless the model is known to have `used` it."""
    if not isinstance(inputs, Table):
        return inputs
    return replace(inputs, hidden=tuple(one for one in row_namers(inputs.frame) if one not in used))


def _joined(train: Any, test: Any) -> Inputs:
    if _are_pictures(train) and (_are_pictures(test) or not test.shape[0]):
        return given_pictures([*train, *test])
    if type(train) is type(test) and isinstance(train, pd.DataFrame | pd.Series):
        numbered = all(one.index.equals(pd.RangeIndex(len(one))) for one in (train, test))
        if isinstance(train, pd.Series):
            return Column(pd.concat([train, test], ignore_index=numbered), numbered=numbered)
        return Table(_stacked(train, test, numbered), numbered=numbered)
    if train.shape[1:] != test.shape[1:]:
        raise InputError("The train and test records have different shapes.")
    if _is_sparse(train) or _is_sparse(test):
        from scipy import sparse

        kind = type(train if _is_sparse(train) else test)
        return Sparse.of(sparse.vstack([kind(train), kind(test)], format="csr"))
    both = np.concatenate([train, test])
    return from_array(both) if both.ndim > 2 else Array(both)


def _stacked(train: pd.DataFrame, test: pd.DataFrame, numbered: bool) -> pd.DataFrame:
    for table in (train, test):
        if len(twice := table.columns[table.columns.duplicated()]):
            raise InputError(f"Column names are repeated: {quoted(twice)}. Give each its own.")
    if odd := set(train.columns) ^ set(test.columns):
        raise InputError(f"train and test must have the same columns, but differ in {quoted(odd)}.")
    both = pd.concat([train, test[train.columns]], ignore_index=numbered)
    # pandas makes text of categories that differ between the two, and the codes would be lost.
    for name, kind in train.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype) and both[name].dtype != kind:
            new = pd.Index(both[name].dropna().unique()).difference(kind.categories, sort=False)
            both[name] = pd.Categorical(both[name], [*kind.categories, *new], kind.ordered)
    return both


def _pair(given: Any, name: str) -> tuple[Any, np.ndarray]:
    if is_torch_data(given):
        given = read_torch_data(given, name)
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InputError(
            f"{name} must be a pair, (X, y), or a torch Dataset or DataLoader. Or train and test "
            "can both be the paths of folders of images."
        )
    x, y = given[0], _labels(given[1], name)
    try:
        if _is_sparse(x):
            x = x.tocsr()
        elif _are_pictures(x):
            x = np.fromiter(x, dtype=object, count=len(x))
        elif not isinstance(x, pd.DataFrame | pd.Series):
            x = _array(x)
    except ValueError as error:
        raise InputError(f"The records of {name} must all have one shape.") from error
    if y.ndim != 1 or not x.ndim or x.shape[0] != len(y) or not len(y):
        raise InputError(
            f"{name} needs one label for each record, but has {x.shape} and {y.shape}."
        )
    return x, y


def _labels(given: Any, name: str) -> np.ndarray:
    """One class or one number for each record. Labels of any other kind are refused."""
    try:
        labels = _array(given)
    except ValueError:  # Lists of several lengths.
        labels = np.fromiter(given, dtype=object)
    if labels.dtype.names:
        labels = pd.DataFrame(labels.ravel()).to_numpy()
    if labels.ndim > 1 and labels.size > len(labels):
        raise _several(pd.DataFrame(labels.reshape(len(labels), -1)), name)
    if labels.dtype == object and any(map(pd.api.types.is_list_like, labels.flat)):
        raise unsupported("multi-label", f"the labels of {name} are lists")
    return labels.ravel() if labels.ndim else labels


def _several(labels: pd.DataFrame, name: str) -> InputError:
    width, flags = labels.shape[1], labels.isin([0, 1]).all()
    if flags.all() and (labels.sum(axis="columns") == 1).all():
        return InputError(
            f"The labels of {name} are one-hot, with a column for each class. Give one label for "
            "each record, such as y.argmax(axis=1)."
        )
    if flags.all():
        return unsupported("multi-label", f"{name} has {width} labels for each record")
    if width == 2 and flags.any():
        return unsupported("survival", f"the labels of {name} look like an event and a time")
    return unsupported("multi-output", f"{name} has {width} values for each record")


def _is_path(given: Any) -> bool:
    return isinstance(given, str | PathLike)


def _are_pictures(values: Any) -> bool:
    listed = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    return listed and len(values) > 0 and all(isinstance(one, Image.Image) for one in values)


def _is_sparse(values: Any) -> bool:
    return type(values).__module__.startswith("scipy.sparse")


def _array(values: Any) -> np.ndarray:
    return as_array(values.toarray() if _is_sparse(values) else values)
