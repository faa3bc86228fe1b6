"""Reading a table of text with separators. Arrow's parser splits every row."""

import io
import re
from codecs import BOM_UTF8
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mia_engine.core.errors import InputError
from mia_engine.data.readers.grid import HEAD_ROWS, text_table, usual_width
from mia_engine.data.readers.limits import LIMITS, check_limit, check_shape

# A tie goes to the first, since the comma is the likeliest to stand inside a cell.
_SEPARATORS = "\t;|,"
_QUOTED = r'"(?:[^"]++|"")*+"'
_HEADER_LINES = 6
_BLOCK_BYTES = 2**24
_MOST_CHARACTERS = 131_072


def read_delimited(text: bytes) -> tuple[pd.DataFrame, str]:
    """The table in this UTF-8 text, with every cell as text, and its separator."""
    text = text.removeprefix(BOM_UTF8)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text += b"" if text.endswith(b"\n") else b"\n"
    if not re.search(f"[^{_SEPARATORS} \n]".encode(), text):
        raise InputError("The file is empty.")
    separator, width = _layout(text)
    tidy, bad_row = _with_plain_quotes(text, separator)
    # Tab-separated sentences are often written with no quoting at all.
    if bad_row and separator != "\t":
        raise InputError(
            f"A quote in row {bad_row} is not closed at the end of its cell. Close the quote, and "
            'write a quote inside a cell as "".'
        )
    cells, widths = _cells(text if bad_row else tidy, separator, width, quotes=not bad_row)
    for column in cells.columns:
        if pc.max(pc.binary_length(column)).as_py() > _MOST_CHARACTERS:
            lengths = pc.utf8_length(column).to_numpy()
            if lengths.max() > _MOST_CHARACTERS:
                row = lengths.argmax() + 1
                raise InputError(f"A cell in row {row} has over {_MOST_CHARACTERS:,} characters.")
    return text_table(cells, widths), separator


def header_of(start: bytes) -> list[str]:
    """The names of the columns, from the start of the text alone; none if that is too little."""
    whole_lines = b"\n".join(start.splitlines()[:-1][:_HEADER_LINES]) or start
    check_limit(_layout(whole_lines)[1], "columns")
    with suppress(InputError):  # Any other fault is reported once the whole file is read.
        return list(read_delimited(whole_lines)[0])
    return []


def _layout(text: bytes) -> tuple[str, int]:
    """The separator that cuts the most of the first rows alike, and into how many cells."""
    filled = (line for line in io.BytesIO(text) if line.strip(f"{_SEPARATORS} \n".encode()))
    head, fits = b"".join(islice(filled, HEAD_ROWS)) + b"\n", {}
    for one in _SEPARATORS:
        _, wider = _split(_with_plain_quotes(head, one)[0], one, 1, quotes=True)
        fits[one] = usual_width(row.actual_columns for row in wider)
    best = max(fits, key=lambda one: fits[one][0])
    return best, fits[best][1]


def _with_plain_quotes(text: bytes, separator: str) -> tuple[bytes, int]:
    """The text without spaces around its quoted cells, and the first row with a faulty quote, or 0.

    Arrow takes a quote after a space for text, and lets an open quote swallow the rows below it.
    """
    ends = f"{separator}\n"
    # Cells with no quote, a quoted cell, or one with a quote in its midst, again and again.
    sound = re.compile(f'(?:(?:[^"]*|{_QUOTED}|(?! *")[^{ends}]*+)[{ends}])*+'.encode())
    # Many programs quote only the header.
    if sound.fullmatch(text, 0, text.find(b"\n", text.rfind(b'"') + 1) + 1):
        return text, 0
    padded = re.compile(f"(?<![^{ends}]) *+({_QUOTED}) *+(?=[{ends}])".encode())
    text = padded.sub(rb"\1", text)
    before = next(sound.finditer(text))[0]
    return text, 0 if before == text else padded.sub(b"", before).count(b"\n") + 1


def _cells(text: bytes, separator: str, width: int, *, quotes: bool) -> tuple[pa.Table, np.ndarray]:
    """Every row, filled up with empty cells to the widest, and how many cells each had."""
    usual, others = _split(text, separator, width, quotes=quotes)
    widths = np.full(len(usual) + len(others), width)
    if not others:
        return usual, widths
    places = np.array([row.number - 1 for row in others])
    widths[places] = [row.actual_columns for row in others]
    widest = max(width, int(widths.max()))
    check_shape(len(widths) // 2, widest)
    filled = "".join(f"{row.text}{separator * (widest - row.actual_columns)}\n" for row in others)
    rest, _ = _split(filled.encode(), separator, widest, quotes=quotes)
    both = pa.concat_tables([usual, rest], promote_options="default")
    order = np.argsort(np.append(np.delete(np.arange(len(widths)), places), places))
    return pa.table([one.fill_null("") for one in both.take(order)], both.column_names), widths


def _split(
    text: bytes, separator: str, width: int, *, quotes: bool
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """The rows that are empty or have `width` cells; and the others, which are not yet split."""
    check_limit(width, "columns")
    check_limit(text.count(b"\n") // 2 * width, "cells")  # Arrow fills up every empty line.
    types = dict.fromkeys(map(str, range(width)), pa.large_string())
    others: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        others.append(row)
        return "skip" if len(others) // 2 <= LIMITS["rows"] else "error"

    batches, rows = [], 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, column_names=list(types)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        ):
            rows += len(batch)
            check_shape(rows // 2, width)  # Some programs write an empty row after every row.
            batches.append(batch)
    except pa.ArrowInvalid as error:
        check_limit(len(others) // 2, "rows")
        raise InputError(f"A row has over {_BLOCK_BYTES:,} bytes. Shorten its cells.") from error
    return pa.Table.from_batches(batches, pa.schema(types)), others
