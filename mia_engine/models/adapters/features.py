"""Records in the form that a model takes: a table, an array, images or a list of texts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Images, Inputs, Rows, Table, is_number
from mia_engine.data.pictures import Pictures
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import with_default_text
from mia_engine.models.adapters.columns import (
    as_category,
    as_trained,
    by_name,
    by_position,
    is_unnamed,
    respelt,
    without_id,
)

# Kernels and neighbours need memory for every pair of a chunk's row and a stored row.
CHUNK_ROWS = 1024
CHUNK_VALUES = 2**20
CHUNK_PICTURES = 16

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Features:
    """What is known of a model's input. Columns are referred to by the model's positions.

    `shape` is one record's, with None for a side of any length. `dtype` is set for a model that
    takes only numbers. One that `keeps_table` picks its own columns. With `as_given`, it gets the
    owner's own container instead, made `dense` if that is set. A cell equal to `missing` is empty,
    and `spellings` have the word that the model knows for each cell of a column.
    A file's dates are text, as the train file spells them, unless `parse_dates` is set.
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
    spellings: Mapping[int, Mapping[str | None, str]] = field(default_factory=dict)
    as_given: bool = False
    dense: bool = False
    missing: float = np.nan
    # The most records to put to it at once; 0 leaves that to us.
    batch: int = field(default=0, repr=False)
    parse_dates: bool = False

    def ask(self, inputs: Inputs, call: Callable[[Any], Any]) -> np.ndarray:
        argument = self.arguments(inputs)
        size = CHUNK_PICTURES if isinstance(inputs, Pictures) else 0
        return in_chunks(inputs.given.shape, lambda rows: call(argument(rows)), self.batch or size)

    def arguments(self, inputs: Inputs) -> Callable[[Rows], Any]:
        """A function that gives some rows as the model takes them, in a copy of their own."""
        if self.as_given:
            return lambda rows: self.masked(self._unconverted(inputs.take(rows).copy()))
        selected = self.masked(self.select(inputs))
        return lambda rows: self.converted(selected.iloc[rows], inputs)

    def select(self, inputs: Inputs) -> pd.DataFrame:
        """The model's columns, for all the records, so that every chunk gets the same types."""
        table = inputs.frame
        if self.takes_text(inputs):
            return _texts(inputs)
        if self.parse_dates and isinstance(inputs, Table):
            table = inputs.with_parsed_dates()
        table = self.picked(table)
        worded = {at for at, dtype in enumerate(table.dtypes) if dtype.kind == "O"}
        for at in worded | set(self.categories) if inputs.from_file else ():
            table.isetitem(at, as_trained(table.iloc[:, at], self.categories.get(at)))
        table = with_default_text(table) if inputs.from_file else table
        for at in self.categorical:
            table.isetitem(at, as_category(table.iloc[:, at], self.categories.get(at)))
        for at, spellings in self.spellings.items():
            table.isetitem(at, respelt(table.iloc[:, at], spellings))
        return table

    def picked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The model's columns of this table, under its names for them."""
        if self.names is not None:
            return by_name(table, self.names, self.unused)
        return table.copy(deep=False) if self.keeps_table else by_position(table, self.count)

    def converted(self, selected: pd.DataFrame, inputs: Inputs) -> Any:
        """Some of the selected rows, in the container that the model is known to take."""
        if self.takes_text(inputs):
            return selected.iloc[:, 0].tolist()
        whole = self.names is not None or (self.keeps_table and not is_unnamed(selected))
        if (whole and self.shape is None and self.dtype is None) or self.categorical:
            numbered = isinstance(inputs, Table) and inputs.numbered
            return (selected.reset_index(drop=True) if numbered else selected).copy()
        rows = as_numbers(selected, self.dtype) if self.dtype else selected.to_numpy(copy=True)
        return rows if self.shape is None else shaped(rows, self.shape, image_shape(inputs))

    def cast(self, rows: np.ndarray) -> np.ndarray:
        if self.dtype is None or rows.dtype == self.dtype:
            return rows
        cells = pd.DataFrame(rows.reshape(len(rows), -1))
        return as_numbers(cells, self.dtype).reshape(rows.shape)

    def masked(self, rows: Any) -> Any:
        """The rows, with NaN for the value that stands for an empty cell."""
        if np.isnan(self.missing):
            return rows
        if not isinstance(rows, pd.DataFrame):
            return np.where(np.asarray(rows) == self.missing, np.nan, rows)
        rows = rows.copy()
        for at in np.flatnonzero([is_number(kind) for kind in rows.dtypes]):
            column = rows.iloc[:, at].astype(float)
            rows.isetitem(at, column.mask(column == self.missing))
        return rows

    def takes_text(self, inputs: Inputs) -> bool:
        if self.text or inputs.text is None or self.names or self.count or self.dtype:
            return self.text
        return not self.keeps_table or inputs.frame.shape[1] < 2

    def _unconverted(self, rows: Any) -> Any:
        if self.dense and hasattr(rows, "toarray"):
            rows = rows.toarray()
        return self.cast(np.asarray(rows)) if self.dtype and not hasattr(rows, "toarray") else rows


def image_shape(inputs: Inputs) -> tuple[int, int, int] | None:
    return inputs.given_shape if isinstance(inputs, Images) else None


def in_chunks(shape: Sequence[int], call: Callable[[slice], Any], size: int = 0) -> np.ndarray:
    """The answers for records of this shape, asked for a slice of them at a time."""
    size = size or max(1, min(CHUNK_ROWS, CHUNK_VALUES // max(1, prod(shape[1:]))))
    answers = []
    for start in range(0, shape[0], size):
        count = min(size, shape[0] - start)
        answer = np.array(call(slice(start, start + size)))
        if count == 1 and answer.shape[:1] != (1,):
            answer = answer[None]  # The model squeezed its only row away.
        if answer.shape[:1] != (count,):
            raise InputError(
                f"The model must give one answer for each record, but for {count} records it "
                f"gave an array of shape {answer.shape}."
            )
        answers.append(answer.reshape(count, -1) if answer.ndim == 1 else answer)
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


def _texts(inputs: Inputs) -> pd.DataFrame:
    table = inputs.features[[inputs.text]] if inputs.text else without_id(inputs.frame)
    if table.shape[1] != 1 or table.dtypes.iloc[0].kind != "O":
        raise InputError(
            f"The model takes one column of text, but the data has {quoted(table.columns)}. "
            "Say which column holds the text."
        )
    return table.fillna("")
