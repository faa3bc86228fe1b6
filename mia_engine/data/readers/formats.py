"""Bytes as text, JSON lines and workbooks. Each reader gives the columns as they are stored."""

import io
import json
import re
import zipfile
import zlib
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from mia_engine.core.errors import InputError
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.grid import text_table
from mia_engine.data.readers.limits import check_limit, check_shape
from mia_engine.data.readers.places import number_rows, quoted

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_NAME_IT = "Name its encoding in data.encoding, or save it again as 'CSV UTF-8'."


def as_utf8(data: bytes, encoding: str = "") -> bytes:
    """A text file's content in UTF-8."""
    return recoded(data, encoding)[0]


def recoded(data: bytes, encoding: str = "") -> tuple[bytes, str]:
    """The same, with the encoding in which it was read: the named one, or else the first to fit."""
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"Line {line} is not {encoding} text. {_NAME_IT}") from None
    else:
        # With next to no text to weigh, the first encoding that fits every byte is taken.
        found = from_bytes(
            data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        ).best()
        if found is None:
            raise InputError(f"The file is not text that can be read. {_NAME_IT}")
        encoding = "utf-8" if found.encoding == "ascii" else found.encoding.replace("_", "-")
        data = data if encoding == "utf-8" else found.output()
    if b"\0" in data[:4096]:
        raise InputError(f"The file is not text that can be read as {encoding}. {_NAME_IT}")
    return data, encoding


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
