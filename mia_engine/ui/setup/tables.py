"""Reading the files of a form: once for each visit, and in the encoding that was chosen."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd
import streamlit as st

from mia_engine.core.folders import checksum
from mia_engine.data.readers import parsed
from mia_engine.data.readers.predictions import check_classes
from mia_engine.data.readers.tables import read_table


def tables_kept() -> AbstractContextManager[None]:
    """Within this block, each of the visit's files is parsed only once."""
    tables = st.session_state.setdefault("tables", {})
    for key in [key for key in tables if not Path(key[0]).exists()]:
        del tables[key]
    return parsed.keeping(tables)


def use_encoding(paths: Iterable[str], encoding: str) -> None:
    st.session_state.setdefault("encodings", {}).update(dict.fromkeys(paths, encoding))


def encoding_for(path: str) -> str:
    """The encoding that the visitor chose. What is cached from a table must be keyed by it too."""
    return str(st.session_state.get("encodings", {}).get(path, ""))


def table_of(path: str) -> pd.DataFrame:
    with tables_kept(), st.spinner("Reading the file…"):
        return read_table(Path(path), check_classes, encoding_for(path))


@st.cache_data(show_spinner=False, max_entries=64)
def content_of(path: str) -> str:
    """A file's checksum. A folder, or a model's name, stands for itself."""
    # pathlib would raise for some typed text.
    return checksum(Path(path)) if os.path.isfile(path) else path  # noqa: PTH113
