"""One reader for each file format. Each gives the columns as they are stored."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mia_engine.data.cells import cell_text
from mia_engine.data.grid import HEAD_ROWS, filled_rows, text_table, usual_width
from mia_engine.data.limits import check_limit, check_shape
from mia_engine.data.places import number_rows, quoted
from mia_engine.errors import InputError

# A tie goes to the first, since the comma is the likeliest to stand inside a cell.
_SEPARATORS = "\t;|,"
_NOT_UTF8 = "The file is not UTF-8 text. Save it again as UTF-8 (in Excel, as 'CSV UTF-8')."


class _QuoteError(InputError):
    pass


def read_delimited(path: Path) -> tuple[pd.DataFrame, str]:
    """The table and its separator."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            filled = (line for line in file if line.strip(_SEPARATORS + " \n"))
            head = list(islice(filled, HEAD_ROWS))
            if not head:
                raise InputError("The file is empty.")
            if any("\0" in line for line in head):
                raise InputError(_NOT_UTF8)
            separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate))
            file.seek(0)
            try:
                return text_table(_rows(file, separator)), separator
            except _QuoteError:
                if separator != "\t":
                    raise
            # Tab-separated sentences are often written with no quoting at all.
            file.seek(0)
            return text_table(line.rstrip("\n").split("\t") for line in file), separator
    except UnicodeDecodeError as error:
        raise InputError(_NOT_UTF8) from error


def _fit(lines: list[str], separator: str) -> int:
    """How many of the first rows the separator cuts into the same number of cells."""
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return usual_width(row for _, row in filled_rows(rows))[0]
    except csv.Error:
        return 0


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    # Strict reading stops an open quote from swallowing rows, but allows no space after a quote.
    edge = re.escape(separator)
    padded = re.compile(rf'((?:^|(?<={edge})) *"(?:[^"]|"")*+") *(?={edge}|$)')
    trimmed = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
    done = 0
    try:
        for row in csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True):
            done += 1
            yield row
    except csv.Error as error:
        raise _QuoteError(
            f"A quote in row {done + 1} is not closed at the end of its cell, or a cell there has "
            f"over {csv.field_size_limit():,} characters. Close the quote, and write a quote "
            'inside a cell as "".'
        ) from error


def read_workbook(path: Path) -> pd.DataFrame:
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                book.get_sheet_by_name(sheet.name)
                for sheet in book.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            ]
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(
            "The file is not an Excel workbook, or it is damaged or has a password. "
            "Save it again as .xlsx or .csv."
        ) from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError("The file is empty.")
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets[:1]
    if len(tables) > 1:
        raise InputError(
            f"The workbook has several sheets with tables ({quoted(s.name for s in tables)}). "
            "Hide the others, or save the one to audit as a file of its own."
        )
    check_shape(tables[0].height, tables[0].width)
    rows = tables[0].to_python(skip_empty_area=False)
    return text_table([cell_text(cell) for cell in row] for row in rows)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_limit(sum(part.file_size for part in archive.infolist()), "bytes once unpacked")
        for part in archive.infolist():
            # The reader allocates the whole rectangle, so one far-off cell can exhaust memory.
            with archive.open(part) as xml:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                check_shape(int(corner[2]), width)


def read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            meta = file.metadata
            check_shape(meta.num_rows, meta.num_columns)
            size = sum(meta.row_group(at).total_byte_size for at in range(meta.num_row_groups))
            check_limit(size, "bytes once unpacked")
            batches, size = [], 0
            # A repeated value is stored once, so the declared size can be far too low.
            for batch in file.iter_batches(batch_size=8192):
                size += batch.nbytes
                check_limit(size, "bytes once unpacked")
                batches.append(batch)
            stored = pa.Table.from_batches(batches, file.schema_arrow)
        stored.validate(full=True)
        # Without pandas' notes a saved index is an ordinary column, as it is in a CSV file.
        table = stored.replace_schema_metadata().to_pandas()
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("The file is not Parquet, or it is damaged. Export it again.") from error
    number_rows(table, np.arange(1, len(table) + 1))
    return table
