"""Opening a table's file, which may be packed as .gz or .zip."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from mia_engine.core.errors import InputError
from mia_engine.core.folders import each_below, names_below
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.places import quoted

TEXT = (".csv", ".tsv", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
WORKBOOK = (".xlsx", ".xlsm", ".xls")
PARQUET = (".parquet", ".pq")
FEATHER = (".feather", ".arrow")
STATISTICAL = (".dta", ".sav", ".zsav", ".sas7bdat", ".xpt")
_TABLES = (*TEXT, *JSON_LINES, *WORKBOOK, *PARQUET, *FEATHER, *STATISTICAL)
SUFFIXES = (*_TABLES, ".gz", ".zip")


@contextmanager
def opened(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The table's own suffix and its bytes. Nothing is ever unpacked onto the disk."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError("This is a folder, and not one of Parquet files. Give the table's file.")
    if not path.is_file():
        raise InputError("There is no such file.")
    if suffix not in SUFFIXES:
        raise InputError(f"This file type is not supported. Use {', '.join(SUFFIXES)}.")
    if not (size := path.stat().st_size):
        raise InputError("The file is empty.")
    check_limit(size, "bytes")
    try:
        if suffix == ".gz":
            inner = Path(path.stem).suffix.lower()
            with gzip.open(path) as unpacked:
                yield inner if inner in _TABLES else ".csv", cast(IO[bytes], unpacked)
        elif suffix == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_only_table(archive)) as file:
                yield PurePosixPath(file.name).suffix.lower(), file
        else:
            with path.open("rb") as file:
                yield suffix, file
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"The file is not {suffix}, or it is damaged. Pack it again.") from error


def sas_catalog(path: Path) -> bytes:
    """The catalog of value labels that lies beside a SAS table in a zip, if one does."""
    if path.suffix.lower() != ".zip":
        return b""
    names = [name for name in names_below(path) if name.suffix.lower() == ".sas7bcat"]
    if len(names) > 1:
        raise InputError(f"The zip holds several catalogs ({quoted(names, 6)}). Keep one.")
    return b"".join(data for _, data in each_below(path, names))


def _only_table(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    check_limit(len(archive.infolist()), "files in a zip")
    paths = {PurePosixPath(part.filename): part for part in archive.infolist()}
    # macOS and Spark add hidden files, and people add a README.txt.
    tables = [p for p in paths if p.suffix.lower() in _TABLES and not p.name.startswith(".")]
    tables = [path for path in tables if path.suffix.lower() != ".txt"] or tables
    if len(tables) != 1:
        raise InputError(
            f"The zip must hold one table, but it holds {quoted(tables or paths, 6) or 'nothing'}. "
            "Unpack it, and give the table itself."
        )
    part = paths[tables[0]]
    check_limit(part.file_size, "bytes once unpacked")
    # The other methods are unpacked without a bound on memory.
    if part.flag_bits & 0x61 or part.compress_type not in (
        zipfile.ZIP_STORED,
        zipfile.ZIP_DEFLATED,
    ):
        raise InputError("The zip has a password or an unusual compression. Unpack it yourself.")
    return part
