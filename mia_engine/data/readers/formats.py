"""One reader for each file format. Each gives the columns as they are stored."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mia_engine.core.errors import InputError
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.grid import text_table
from mia_engine.data.readers.limits import check_limit, check_shape
from mia_engine.data.readers.places import number_rows, quoted

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


def as_utf8(data: bytes) -> bytes:
    """A text file's content in UTF-8."""
    # With next to no text to weigh, the first encoding that fits every byte is taken.
    found = from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if found is not None and found.encoding not in ("ascii", "utf_8"):
        data = found.output()
    if found is None or b"\0" in data[:4096]:
        raise InputError("The file is not text that can be read. Save it again as 'CSV UTF-8'.")
    return data


def read_json_lines(text: bytes) -> pd.DataFrame:
    records, numbers, names = [], [], set[str]()
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), "utf-8-sig"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"Row {number} is not a JSON object ({quoted([line.strip()])}). Write each record "
                'on a line of its own, as {"name": value, …}.'
            )
        records.append(record)
        numbers.append(number)
        names.update(record)
        check_shape(len(records), len(names))
    if not names:
        raise InputError("The file is empty.")
    table = pd.DataFrame(records, dtype=object)
    table.columns = [cell_text(name) for name in table]
    number_rows(table, np.array(numbers))
    return table


def read_workbook(file: IO[bytes]) -> pd.DataFrame:
    try:
        if zipfile.is_zipfile(file):
            _check_archive(file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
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
    columns = [pa.array(map(cell_text, one), pa.large_string()) for one in zip(*rows, strict=True)]
    cells = pa.table(columns, list(map(str, range(len(columns)))))
    return text_table(cells, np.full(len(rows), len(columns)))


def _check_archive(file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:
        check_limit(sum(part.file_size for part in archive.infolist()), "bytes once unpacked")
        for part in archive.infolist():
            # The reader allocates the whole rectangle, so one far-off cell can exhaust memory.
            with archive.open(part) as xml:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                check_shape(int(corner[2]), width)


def read_parquet(source: IO[bytes], check_names: Callable[[list[str]], None]) -> pd.DataFrame:
    try:
        with pq.ParquetFile(source) as file:
            meta = file.metadata
            check_shape(meta.num_rows, meta.num_columns)
            check_names(file.schema_arrow.names)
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
