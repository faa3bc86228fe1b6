"""Texts with no label: a table's column, chats, the lines of a file, or a folder of files.

A text is kept exactly as it was stored, since a space more or less changes its tokens.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import each_below, names_below
from mia_engine.data.readers import packing
from mia_engine.data.readers.arrow_files import parquet_parts
from mia_engine.data.readers.formats import recoded
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.places import number_rows
from mia_engine.data.readers.table_file import encoding_of, set_encoding
from mia_engine.data.readers.tables import read_stored, tidy_table
from mia_engine.data.readers.text_columns import TEXT_COLUMN, texts_in

_GUESSED, _MOST_ACCENTED = "cp1252", 0.4


def holds_text_files(path: Path) -> bool:
    """Whether this is a folder or a zip of .txt files, rather than of a table or of images."""
    if not (path.is_dir() or (path.is_file() and path.suffix.lower() == ".zip")):
        return False
    suffixes = [name.suffix.lower() for name in names_below(path)]
    return suffixes.count(".txt") > max(1, len(suffixes) / 2)


def is_table(path: Path) -> bool:
    """Whether its texts stand in a column, rather than on a line or in a file each."""
    if parquet_parts(path):
        return True
    return not (path.is_dir() or path.suffix.lower() == ".txt" or holds_text_files(path))


def read_texts(
    path: Path, named: str = "", encoding: str = ""
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The texts, with their turns beside them if they are chats; and the other columns."""
    with naming(path.name):
        is_text_file = path.suffix.lower() == ".txt"
        if is_table(path) or (is_text_file and named):
            stored, point_is_usual = read_stored(path, encoding=encoding)
        else:
            stored, point_is_usual = (_lines if is_text_file else _files)(path, encoding), True
        texts, others = texts_and_others(stored, named, point_is_usual)
        if not encoding and _GUESSED in encoding_of(stored):
            _require_western(texts[TEXT_COLUMN])
        set_encoding(others, encoding_of(stored))
        return texts, others


def texts_and_others(
    stored: pd.DataFrame, named: str, point_is_usual: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not len(stored):
        raise InputError("It holds no text.")
    texts, used = texts_in(stored, named, point_is_usual)
    return texts, tidy_table(stored.drop(columns=used), point_is_usual=point_is_usual)


def _require_western(texts: pd.Series) -> None:
    """Any bytes can be read as Western letters, but no Western language is mostly accents."""
    letters = [one for one in "".join(texts.head(1000).str[:1000]) if one.isalpha()]
    if sum(not one.isascii() for one in letters) > _MOST_ACCENTED * len(letters):
        raise InputError(
            f"It is not UTF-8, and read as Western European ({_GUESSED}) its texts are garbled. "
            "Name its encoding in data.encoding, such as cp1251 for Cyrillic."
        )


def _files(path: Path, encoding: str) -> pd.DataFrame:
    """A row for each .txt file. Its subfolder, if any has one, can name its person."""
    names = [name for name in names_below(path) if name.suffix.lower() == ".txt"]
    if not names:
        raise InputError("It holds no .txt file.")
    read = []
    for name, data in each_below(path, names):
        try:
            read.append(_decoded(data, encoding))
        except InputError as error:
            raise InputError(
                f"{name} is not text that can be read. Save it as UTF-8, or set data.encoding."
            ) from error
    texts, encodings = zip(*read, strict=True)
    table = pd.DataFrame({TEXT_COLUMN: texts, "id": [str(name) for name in names]})
    set_encoding(table, " and ".join(sorted(set(encodings))))
    if len({name.parent for name in names}) > 1:
        table["folder"] = [name.parent.name or "(none)" for name in names]
    return table


def _lines(path: Path, encoding: str) -> pd.DataFrame:
    with packing.opened(path) as (_, file):
        text, encoding = _decoded(file.read(), encoding)
    lines = text.split("\n")
    check_limit(len(lines), "rows")
    numbers = np.flatnonzero([bool(line.strip()) for line in lines])
    table = pd.DataFrame({TEXT_COLUMN: [lines[at] for at in numbers]})
    number_rows(table, numbers + 1)
    set_encoding(table, encoding)
    return table


def _decoded(data: bytes, encoding: str) -> tuple[str, str]:
    """As Python's `open` reads a text file, which is how it was most likely read for training."""
    data, encoding = recoded(data, encoding)
    return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n"), encoding
