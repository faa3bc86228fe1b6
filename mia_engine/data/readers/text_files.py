"""Texts with no label: a table's column, chats, the lines of a file, or a folder of files.

A text is kept exactly as it was stored, since a space more or less changes its tokens.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.folders import each_below, names_below
from mia_engine.data import chats
from mia_engine.data.labels import fold
from mia_engine.data.readers import packing
from mia_engine.data.readers.cells import cell_text
from mia_engine.data.readers.formats import as_utf8
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.places import number_rows, refuse_any
from mia_engine.data.readers.strings import TEXT
from mia_engine.data.readers.tables import find_column, read_stored, tidy_table
from mia_engine.data.texts import text_column

TEXT_COLUMN = "text"
_MESSAGES = ("messages", "conversations", "conversation")
_COMPLETIONS = ("completion", "response")


def holds_text_files(path: Path) -> bool:
    """Whether this is a folder or a zip of .txt files, rather than of a table or of images."""
    if not (path.is_dir() or (path.is_file() and path.suffix.lower() == ".zip")):
        return False
    suffixes = [name.suffix.lower() for name in names_below(path)]
    return suffixes.count(".txt") > max(1, len(suffixes) / 2)


def is_table(path: Path) -> bool:
    """Whether its texts stand in a column, rather than on a line or in a file each."""
    return not (path.is_dir() or path.suffix.lower() == ".txt" or holds_text_files(path))


def read_texts(path: Path, named: str = "") -> tuple[pd.DataFrame, pd.DataFrame]:
    """The texts, with `chats.TURNS` beside them if they are chats; and the other columns."""
    with naming(path.name):
        is_text_file = path.suffix.lower() == ".txt"
        if is_table(path) or (is_text_file and named):
            stored, point_is_usual = read_stored(path)
        else:
            stored, point_is_usual = _lines(path) if is_text_file else _files(path), True
        if not len(stored):
            raise InputError("It holds no text.")
        texts, used = _texts_in(stored, named, point_is_usual)
        return texts, tidy_table(stored.drop(columns=used), point_is_usual=point_is_usual)


def _texts_in(
    stored: pd.DataFrame, named: str, point_is_usual: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The texts of a table as it was stored, and the columns that they came from."""
    names = {fold(str(name)): name for name in stored}
    messages = next((names[one] for one in _MESSAGES if one in names), None)
    completion = next((names[one] for one in _COMPLETIONS if one in names), None)
    if named:
        used = [find_column(stored, named)]
    elif messages:
        used = [messages]
    elif completion and "prompt" in names:
        used = [names["prompt"], completion]
    elif TEXT_COLUMN in names:
        used = [names[TEXT_COLUMN]]
    else:
        tidy = tidy_table(stored, point_is_usual=point_is_usual)
        used = [find_column(stored, str(text_column(tidy, "", needed=True)))]
    first = stored[used[0]]
    if len(used) == 1 and used[0] != messages and not first.map(pd.api.types.is_list_like).any():
        texts = ["" if pd.isna(cell) else cell_text(cell) for cell in first]
        return pd.DataFrame({TEXT_COLUMN: pd.array(texts, dtype=TEXT)}), used
    return _chats(stored[used]), used


def _chats(columns: pd.DataFrame) -> pd.DataFrame:
    if columns.shape[1] == 1:
        found = [chats.as_chat(cell) for cell in columns.iloc[:, 0]]
        problem = 'Write a list of messages, as [{"role": "user", "content": "…"}, …].'
    else:
        found = [chats.of_pair(*pair) for pair in columns.itertuples(index=False)]
        problem = "The prompt and its completion must both be text, or both lists of messages."
    refuse_any(columns.iloc[:, -1], np.array([one is None for one in found]), problem)
    said = [cell_text("\n".join(turn["content"] for turn in one or ())) for one in found]
    return pd.DataFrame({TEXT_COLUMN: said, chats.TURNS: list(map(json.dumps, found))}, dtype=TEXT)


def _files(path: Path) -> pd.DataFrame:
    """A row for each .txt file. Its subfolder, if any has one, can name its person."""
    names = [name for name in names_below(path) if name.suffix.lower() == ".txt"]
    if not names:
        raise InputError("It holds no .txt file.")
    texts = []
    for name, data in each_below(path, names):
        try:
            texts.append(_decoded(data))
        except InputError as error:
            raise InputError(f"{name} is not text that can be read. Save it as UTF-8.") from error
    table = pd.DataFrame({TEXT_COLUMN: texts, "id": [str(name) for name in names]})
    if len({name.parent for name in names}) > 1:
        table["folder"] = [name.parent.name or "(none)" for name in names]
    return table


def _lines(path: Path) -> pd.DataFrame:
    with packing.opened(path) as (_, file):
        lines = _decoded(file.read()).split("\n")
    check_limit(len(lines), "rows")
    numbers = np.flatnonzero([bool(line.strip()) for line in lines])
    table = pd.DataFrame({TEXT_COLUMN: [lines[at] for at in numbers]})
    number_rows(table, numbers + 1)
    return table


def _decoded(data: bytes) -> str:
    """As Python's `open` reads a text file, which is how it was most likely read for training."""
    return as_utf8(data).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
