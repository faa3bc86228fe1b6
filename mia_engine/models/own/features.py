"""Records in the form that a model takes: a table, an array, images or a list of texts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.data.places import quoted
from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs
from mia_engine.models.own.columns import as_trained, by_name, by_position, is_unnamed, without_id

# Kernels and neighbours need memory for every pair of a chunk's row and a stored row.
CHUNK_ROWS = 1024
CHUNK_VALUES = 2**20

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Features:
    """What is known of a model's input. Columns are referred to by the model's positions.

    `shape` is one record's, with None for a side of any length. `dtype` is set for a model that
    takes only numbers. One that `keeps_table` picks its own columns.
    """

    names: tuple[str, ...] | None = None
    count: int | None = None
    shape: Shape | None = None
    dtype: str | None = None
    text: bool = False
    keeps_table: bool = False
    unused: tuple[int, ...] = ()
    categorical: tuple[int, ...] = ()
    categories: Mapping[int, Sequence[Any]] = field(default_factory=dict)

    def select(self, inputs: Inputs) -> pd.DataFrame:
        """The model's columns, for all the records, so that every chunk gets the same types."""
        table = pd.DataFrame(inputs.values) if inputs.table is None else inputs.table
        if self._takes_text(inputs):
            return _texts(inputs, table)
        if self.names is not None:
            table = by_name(table, self.names, self.unused)
        else:
            table = table.copy(deep=False) if self.keeps_table else by_position(table, self.count)
        worded = {at for at, dtype in enumerate(table.dtypes) if dtype.kind == "O"}
        for at in worded | set(self.categories):
            table.isetitem(at, as_trained(table.iloc[:, at], self.categories.get(at)))
        for at in self.categorical:
            table.isetitem(at, table.iloc[:, at].astype("category"))
        return table

    def argument(self, selected: pd.DataFrame, inputs: Inputs) -> Any:
        """Some of the selected rows as a copy, since a model may write over what it is given."""
        if self._takes_text(inputs):
            return selected.iloc[:, 0].tolist()
        whole = self.names is not None or (self.keeps_table and not is_unnamed(selected))
        if (whole and self.shape is None and self.dtype is None) or self.categorical:
            return selected.copy()
        rows = as_numbers(selected, self.dtype) if self.dtype else selected.to_numpy(copy=True)
        return rows if self.shape is None else shaped(rows, self.shape, inputs.image)

    def ask(self, inputs: Inputs, call: Callable[[Any], Any]) -> np.ndarray:
        return in_chunks(self.select(inputs), lambda rows: call(self.argument(rows, inputs)))

    def _takes_text(self, inputs: Inputs) -> bool:
        if self.text or inputs.texts is None or self.names or self.count or self.dtype:
            return self.text
        return not self.keeps_table or inputs.table is None or inputs.table.shape[1] < 2


def in_chunks(table: pd.DataFrame, call: Callable[[Any], Any], size: int = 0) -> np.ndarray:
    size = size or max(1, min(CHUNK_ROWS, CHUNK_VALUES // max(1, table.shape[1])))
    answers = []
    for start in range(0, len(table), size):
        rows = table.iloc[start : start + size]
        answer = np.array(call(rows))
        if len(rows) == 1 and answer.shape[:1] != (1,):
            answer = answer[None]  # The model squeezed its only row away.
        if answer.shape[:1] != (len(rows),):
            raise InputError(
                f"The model must give one answer for each record, but for {len(rows)} records it "
                f"gave an array of shape {answer.shape}."
            )
        answers.append(answer.reshape(len(rows), -1) if answer.ndim == 1 else answer)
    return np.concatenate(answers)


def as_numbers(table: pd.DataFrame, dtype: Any) -> np.ndarray:
    if worded := [name for name, kind in table.dtypes.items() if kind.kind not in "biuf"]:
        try:
            table = table.astype(dict.fromkeys(worded, float))
        except (TypeError, ValueError):
            raise InputError(
                f"The model takes only numbers, but there is text in {quoted(worded)}. Encode "
                "the data as it was for training."
            ) from None
    if np.dtype(dtype).kind == "f":
        return table.to_numpy(dtype=dtype, na_value=np.nan, copy=True)
    with np.errstate(invalid="ignore"):
        exact = table.to_numpy(dtype=float, na_value=np.nan)
        changed = (exact.astype(dtype) != exact).any(axis=0)
    if changed.any():
        raise InputError(
            f"The model takes whole numbers ({np.dtype(dtype)}), but there are other values or "
            f"empty cells in {quoted(table.columns[changed])}."
        )
    return table.to_numpy(dtype=dtype, copy=True)


def shaped(rows: np.ndarray, shape: Shape, image: tuple[int, int, int] | None) -> np.ndarray:
    """Flat rows in the model's shape. Images come with their channels last."""
    if image is not None and len(shape) == 3:
        height, width, channels = image
        last, first = _fits(image, shape), _fits((channels, height, width), shape)
        if first and last and image != (1, 1, 1):
            raise InputError(
                f"Images of shape {image} fit the model's input with their channels first or "
                "last. Export it with a fixed input shape that tells the two apart."
            )
        if first or last:
            images = rows.reshape(-1, *image)
            return np.ascontiguousarray(images.transpose(0, 3, 1, 2)) if first else images
    elif image is not None and len(shape) == 2:
        if image[2] == 1 and _fits(image[:2], shape):
            return rows.reshape(-1, *image[:2])
    elif shape == (None,):
        return rows
    elif None not in shape and prod(side or 0 for side in shape) == rows.shape[1]:
        return rows.reshape(-1, *(side or 0 for side in shape))
    wanted = " × ".join(str(side or "any") for side in shape) or "1"
    given = " × ".join(map(str, image or rows.shape[1:]))
    raise InputError(f"The model takes records of {wanted} values, but the data's are {given}.")


def _fits(sides: Sequence[int], shape: Shape) -> bool:
    return all(wanted in (None, side) for side, wanted in zip(sides, shape, strict=True))


def _texts(inputs: Inputs, table: pd.DataFrame) -> pd.DataFrame:
    if inputs.texts is not None:
        return pd.DataFrame({"text": inputs.texts})
    table = without_id(table)
    if table.shape[1] != 1 or table.dtypes.iloc[0].kind != "O":
        raise InputError(
            f"The model takes one column of text, but the data has {quoted(table.columns)}. "
            "Say which column holds the text."
        )
    return table.fillna("")
