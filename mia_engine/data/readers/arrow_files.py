"""Parquet and Feather files, and folders of Parquet as Spark, Arrow and Dask write them."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import each_below, names_below
from mia_engine.data.readers.limits import check_limit, check_shape
from mia_engine.data.readers.packing import PARQUET
from mia_engine.data.readers.places import number_rows, quoted

CheckNames = Callable[[list[str]], None]

_BESIDE_PARTS = ("", ".crc", ".json", ".md", ".txt")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_SPLIT = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?![a-z])")


def parquet_parts(path: Path) -> list[PurePosixPath]:
    """The Parquet files of a folder or a zip, if they are what it holds."""
    if not (path.is_dir() or (path.suffix.lower() == ".zip" and zipfile.is_zipfile(path))):
        return []
    names = names_below(path)
    if any("_delta_log" in name.parts for name in names):
        raise InputError(
            "This is a Delta table, whose folder keeps deleted rows too. Export it as Parquet."
        )
    # Spark marks its own files so, as in _SUCCESS and _temporary. A partition may be called _year.
    names = [n for n in names if not any(one[0] == "_" and "=" not in one for one in n.parts)]
    parts = [name for name in names if name.suffix.lower() in PARQUET]
    others = [name for name in names if name.suffix.lower() not in (*PARQUET, *_BESIDE_PARTS)]
    return [] if others else parts


def read_parquet(source: IO[bytes], check_names: CheckNames) -> pd.DataFrame:
    with _reading("Parquet"), pq.ParquetFile(source) as file:
        _check_footers([(file.metadata, file.schema_arrow.names)], check_names)
        return _as_frame(_gathered(file.iter_batches(batch_size=8192), file.schema_arrow))


def read_parts(path: Path, parts: list[PurePosixPath], check_names: CheckNames) -> pd.DataFrame:
    """The rows of every part in the order of their names, with a column for each partition."""
    _check_one_table(parts)
    _check_footers(_footers(path, parts), check_names)
    tables: list[pa.Table] = []
    size = 0
    for name, source in _each_part(path, parts):
        with naming(str(name)), _reading("Parquet"), pq.ParquetFile(source) as file:
            table = _gathered(file.iter_batches(batch_size=8192), file.schema_arrow, size)
        size += table.nbytes
        for key, value in _partitions(name).items():
            if key not in table.column_names:
                table = table.append_column(key, pa.repeat(value, len(table)))
        if tables and (odd := set(table.column_names) ^ set(tables[0].column_names)):
            raise InputError(
                f"Its parts {quoted([parts[0], name])} differ in the columns "
                f"{quoted(sorted(odd))}. Keep only the parts of one table in the folder."
            )
        tables.append(table)
    try:
        return _as_frame(pa.concat_tables(tables, promote_options="permissive"))
    except pa.ArrowException as error:
        raise InputError(
            "Its parts store a column under different types. Export the table again, in one go."
        ) from error


def parts_names(path: Path, parts: list[PurePosixPath]) -> list[str]:
    """The names of the columns, from the first part alone."""
    return next(_footers(path, parts[:1]))[1]


def read_feather(data: bytes, check_names: CheckNames) -> pd.DataFrame:
    """Arrow's own file, in its first form or today's, or its stream, which `datasets` saves."""
    with _reading("Feather"):
        if data.startswith(b"FEA1"):
            table = pyarrow.feather.read_table(pa.BufferReader(data))
        elif data.startswith(b"ARROW1"):
            from pyarrow import dataset

            file = dataset.IpcFileFormat().make_fragment(pa.py_buffer(data))
            check_shape(file.count_rows(), len(file.physical_schema))
            check_names(file.physical_schema.names)
            reader = pa.ipc.open_file(data)
            batches = map(reader.get_batch, range(reader.num_record_batches))
            table = _gathered(batches, reader.schema)
        else:
            stream = pa.ipc.open_stream(data)
            table = _gathered(stream, stream.schema)
        check_shape(*table.shape)
        return _as_frame(table)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"The file is not {kind}, or it is damaged. Export it again.") from error


def _check_one_table(parts: list[PurePosixPath]) -> None:
    """Members and non-members that were stacked unawares would all count as members."""
    plain = ("/".join(one for one in name.parts if "=" not in one).lower() for name in parts)
    splits = {found[-1] for name in plain if (found := _SPLIT.findall(name))}
    if len(splits) > 1:
        raise InputError(
            f"It holds several splits ({quoted(parts, 4)}). Give each split's own file or folder."
        )


def _each_part(
    path: Path, parts: list[PurePosixPath]
) -> Iterator[tuple[PurePosixPath, Path | IO[bytes]]]:
    if path.is_dir():
        return ((name, path / name) for name in parts)
    return ((name, io.BytesIO(data)) for name, data in each_below(path, parts))


def _footers(path: Path, parts: list[PurePosixPath]) -> Iterator[tuple[pq.FileMetaData, list[str]]]:
    for name, source in _each_part(path, parts):
        with naming(str(name)), _reading("Parquet"), pq.ParquetFile(source) as file:
            footer = file.metadata, [*file.schema_arrow.names, *_partitions(name)]
        yield footer


def _check_footers(
    footers: Iterable[tuple[pq.FileMetaData, list[str]]], check_names: CheckNames
) -> None:
    rows = size = 0
    for meta, names in footers:
        rows += meta.num_rows
        size += sum(meta.row_group(at).total_byte_size for at in range(meta.num_row_groups))
        check_shape(rows, meta.num_columns)
        check_names(names)
        check_limit(size, "bytes once unpacked")


def _partitions(name: PurePosixPath) -> dict[str, pa.Scalar]:
    pairs = (folder.split("=", 1) for folder in name.parent.parts if "=" in folder)
    return {
        unquote(key): pa.scalar(None if value == _NO_PARTITION else unquote(value), pa.string())
        for key, value in pairs
    }


def _gathered(batches: Iterable[pa.RecordBatch], schema: pa.Schema, size: int = 0) -> pa.Table:
    """A repeated value is stored once, so a declared size can be far too low."""
    kept = []
    for batch in batches:
        size += batch.nbytes
        check_limit(size, "bytes once unpacked")
        kept.append(batch)
    return pa.Table.from_batches(kept, schema)


def _as_frame(stored: pa.Table) -> pd.DataFrame:
    stored.validate(full=True)
    # Without pandas' notes a saved index is an ordinary column, as it is in a CSV file.
    table = stored.replace_schema_metadata().to_pandas()
    number_rows(table, np.arange(1, len(table) + 1))
    return table
