"""A table's cells as its file has them, and the way to write them in that form again."""

import codecs
import csv
import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mia_engine.data.labels import fold
from mia_engine.data.readers import packing
from mia_engine.data.readers.arrow_files import parquet_parts
from mia_engine.data.readers.cells import as_written
from mia_engine.data.readers.delimited import read_delimited
from mia_engine.data.readers.formats import recoded
from mia_engine.data.readers.tables import read_stored


@dataclass(frozen=True)
class Stored:
    """The `cells` of a file. Parquet's keep their types, and all others are text.

    A format that cannot be written becomes CSV.
    """

    cells: pa.Table
    suffix: str = ".csv"
    separator: str = ","
    encoding: str = "utf-8"
    line_end: str = "\n"

    @classmethod
    def read(cls, path: Path, encoding: str = "") -> Self:
        if parquet_parts(path):
            frame = read_stored(path)[0]
            return cls(pa.Table.from_pandas(frame, preserve_index=False), ".parquet")
        with packing.opened(path) as (suffix, file):
            data = file.read()
        if suffix in packing.PARQUET:
            return cls(pq.read_table(io.BytesIO(data)), suffix)
        if suffix not in packing.TEXT:
            return cls(_as_text(read_stored(path, encoding=encoding)[0]))
        text, encoding = recoded(data, encoding)
        frame, separator = read_delimited(text)
        encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else encoding
        line_end = "\r\n" if text.partition(b"\n")[0].endswith(b"\r") else "\n"
        return cls(_as_text(frame), suffix, separator, encoding, line_end)

    def place_of(self, name: str) -> int:
        return [fold(one) for one in self.cells.column_names].index(fold(name))

    def column(self, name: str) -> pa.ChunkedArray:
        return self.cells.column(self.place_of(name))

    def with_column(self, name: str, cells: pa.Array) -> Self:
        at = self.place_of(name)
        return replace(self, cells=self.cells.set_column(at, self.cells.column_names[at], cells))

    def keeping(self, columns: list[str], rows: np.ndarray) -> Self:
        """These columns, in the file's own order, and the rows that are marked."""
        places = sorted(map(self.place_of, columns))
        return replace(self, cells=self.cells.select(places).filter(pa.array(rows)))

    def to_bytes(self) -> bytes:
        if self.suffix in packing.PARQUET:
            pq.write_table(_with_nothing_left_over(self.cells), packed := io.BytesIO())
            return packed.getvalue()
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.separator, lineterminator=self.line_end)
        writer.writerow(self.cells.column_names)
        writer.writerows(zip(*(one.to_pylist() for one in self.cells.columns), strict=True))
        return text.getvalue().encode(self.encoding)


def _as_text(frame: pd.DataFrame) -> pa.Table:
    columns = [pa.array(as_written(column).array) for _, column in frame.items()]
    return pa.table(columns, [str(name) for name in frame])


def _with_nothing_left_over(cells: pa.Table) -> pa.Table:
    """A file's notes and its lists of categories would still hold what was removed."""
    columns = [
        one.cast(one.type.value_type).dictionary_encode()
        if pa.types.is_dictionary(one.type)
        else one
        for one in cells.columns
    ]
    return pa.table(columns, cells.column_names)
