"""A sample of a file's words, by which its owner can tell whether the encoding is right."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mia_engine.core.errors import naming
from mia_engine.core.folders import each_below, names_below
from mia_engine.data.readers import packing
from mia_engine.data.readers.arrow_files import parquet_parts
from mia_engine.data.readers.formats import recoded
from mia_engine.data.readers.limits import LIMITS, check_limit
from mia_engine.data.readers.table_file import encoding_of
from mia_engine.data.readers.tables import read_table
from mia_engine.data.readers.text_files import holds_text_files

_WORD = re.compile(r"[A-Za-z]{0,12}[^\x00-\x7f\ufeff][^\x00-\x40\x5b-\x60\x7b-\x7f]{0,20}")
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_MOST_WORDS, _MOST_FILES, _MOST_ROWS, _MOST_BYTES = 6, 200, 2000, 2**16


@dataclass(frozen=True)
class Sample:
    """The `encoding` in which a file is read, and its first `words` that are not plain English."""

    encoding: str
    words: tuple[str, ...]


def sample_of(path: Path, encoding: str) -> Sample | None:
    """None for a format that leaves no choice of encoding."""
    with naming(path.name):
        suffix, data = _content(path)
        if suffix in (*packing.TEXT, *packing.JSON_LINES):
            return _sample(*recoded(data, encoding))
    if suffix not in packing.STATISTICAL:
        return None
    table = read_table(path, encoding=encoding)
    return _sample(table.head(_MOST_ROWS).to_csv().encode(), encoding_of(table))


def _content(path: Path) -> tuple[str, bytes]:
    """The kind of file, and its bytes if they are text."""
    if parquet_parts(path):
        return packing.PARQUET[0], b""
    if holds_text_files(path):
        names = [name for name in names_below(path) if name.suffix.lower() == ".txt"]
        files = [data for _, data in each_below(path, names[:_MOST_FILES])]
        return ".txt", next((data for data in files if not data.isascii()), files[0])
    with packing.opened(path) as (suffix, file):
        is_text = suffix in (*packing.TEXT, *packing.JSON_LINES)
        data = file.read(LIMITS["bytes once unpacked"] + 1) if is_text else b""
    check_limit(len(data), "bytes once unpacked")
    return suffix, data


def _sample(utf8: bytes, encoding: str) -> Sample:
    if utf8.isascii():
        return Sample(encoding, ())
    first = _NOT_ASCII.search(utf8, 3) or _NOT_ASCII.search(utf8)
    start = max(0, first.start() - 40) if first else 0
    words = _WORD.findall(utf8[start : start + _MOST_BYTES].decode(errors="ignore"))
    return Sample(encoding, tuple(islice(dict.fromkeys(words), _MOST_WORDS)))
