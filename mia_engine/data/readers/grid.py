"""Finding the table among the rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Iterable
from itertools import repeat

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mia_engine.core.errors import InputError
from mia_engine.data.readers.limits import check_shape
from mia_engine.data.readers.numbers import is_number
from mia_engine.data.readers.places import number_rows, quoted
from mia_engine.data.readers.strings import TEXT

HEAD_ROWS = 100


def usual_width(widths: Iterable[int]) -> tuple[int, int]:
    """How many rows have the most common number of cells above one, and that number."""
    counts = Counter(width for width in widths if width > 1)
    return max(((count, width) for width, count in counts.items()), default=(0, 1))


def text_table(cells: pa.Table, widths: np.ndarray) -> pd.DataFrame:
    """The cells below the header, as text, under the header's names as they were written.

    `cells` has every row of the file, and `widths` say how many cells each row had there.
    """

    def rows_at(places: np.ndarray) -> list[list[str]]:
        start = cells.slice(places[0], places[-1] + 1 - places[0]).take(places - places[0])
        rows = zip(*(column.to_pylist() for column in start.columns), strict=True)
        return [list(row[:width]) for row, width in zip(rows, widths[places], strict=True)]

    every = np.arange(len(cells))
    filled = np.delete(every, _rows_that_read(cells, every, repeat("")))
    if not len(filled):
        raise InputError("The file is empty.")
    at, header = _header(rows_at(filled[:HEAD_ROWS]), filled + 1)
    body, width = filled[at + 1 :], len(header)
    check_shape(len(body), width)
    beyond = cells.select(range(width, cells.num_columns))
    fitting = _rows_that_read(beyond, body[widths[body] >= width], repeat(""))
    if len(odd := np.setdiff1d(body, fitting, assume_unique=True)[:1]):
        [row] = rows_at(odd)
        raise InputError(
            f"The header names {width} columns, but row {odd[0] + 1} has {len(row)} cells "
            f"({quoted(row, 6)}). Give each column a name and each row one cell for each "
            "column, and put quotes around cells that contain the separator."
        )
    if len(again := _rows_that_read(cells, body, header)):
        raise InputError(f"The header is repeated in row {again[0] + 1}. Remove that row.")
    # A slice copies nothing.
    whole = len(body) and body[-1] - body[0] + 1 == len(body)
    below = cells.slice(body[0], len(body)) if whole else cells.take(body)
    table = below.select(range(width)).to_pandas(types_mapper=lambda _: TEXT)
    table.columns = header
    number_rows(table, body + 1)
    return table


def _rows_that_read(cells: pa.Table, places: np.ndarray, words: Iterable[str]) -> np.ndarray:
    """Those of the rows at `places` whose cells are these words, but for spaces around them."""
    for column, word in zip(cells.columns, words, strict=False):
        if len(places):
            own = pc.utf8_trim_whitespace(column.take(places))
            places = places[pc.equal(own, word.strip()).to_numpy()]
    return places


def _header(head: list[list[str]], numbers: np.ndarray) -> tuple[int, list[str]]:
    """The header's place among the first rows, which have these `numbers`, and its names."""
    at = _header_position(head)
    names = [name.strip() for name in head[at] if name.strip()]
    if all(map(is_number, names)) and names != [str(n) for n in range(len(names))]:
        raise InputError(
            f"The header is missing: row {numbers[at]} holds numbers ({quoted(names, 3)}). "
            "Add a first row that names the columns."
        )
    header = ["", *head[at]] if _has_row_names(head[at], head[at + 1 :]) else head[at]
    while len(header) > 1 and not header[-1].strip():
        header = header[:-1]
    return at, header


def _header_position(head: list[list[str]]) -> int:
    """The first of the fullest rows above the data. Titles and notes fill fewer cells."""
    _, width = usual_width(map(len, head))
    # An index column has no name, so an empty first cell does not count against a row.
    sizes = [min(width, 1 + sum(bool(cell.strip()) for cell in row[1:])) for row in head]
    best = 0
    for at, (row, size) in enumerate(zip(head, sizes, strict=True)):
        wide_enough = sizes[best] > max(1, max(sizes) / 2)
        if wide_enough and any(is_number(cell.strip()) for cell in row):
            break
        if size > sizes[best]:
            best = at
    return best


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R's write.table starts each row with its number and leaves that out of the header."""
    return (
        len({row[0] for row in body}) == len(body) > 1
        and all(len(row) == len(header) + 1 and row[0].strip().isdecimal() for row in body)
        and any(row[-1].strip() for row in body)
    )
