"""Files that the user uploads."""

import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import pandas as pd
import streamlit as st

from mia_engine.core.home import atomic_write
from mia_engine.core.scratch import Scratch
from mia_engine.data.readers import parsed
from mia_engine.data.readers.packing import SUFFIXES
from mia_engine.data.readers.predictions import check_classes
from mia_engine.data.readers.tables import read_table
from mia_engine.runs.folder import safe_name
from mia_engine.ui.text import plain

# A name that is kept as it is, so that the report can give it.
_HARMLESS = re.compile(r"\w[\w .,()+&-]{0,58}\w")


def upload(
    label: str, key: str, earlier: str | None, suffixes: Sequence[str] | None = SUFFIXES
) -> str | None:
    """The upload's path, in a folder that goes when the visit ends or the file is replaced.

    Leaving the page empties the uploader, but the file is still there on coming Back.
    """
    state, kept = st.session_state, f"saved.{key}"
    file = st.file_uploader(
        label, suffixes and list(suffixes), key=key, on_change=lambda: state.pop(kept, None)
    )
    if file is not None and state.get(kept, [None])[0] != file.file_id:
        folder = Scratch()
        name = file.name if _HARMLESS.fullmatch(file.name) else safe_name(file.name)
        with atomic_write(folder.path / name) as copy:
            copy.write(file.getbuffer())
        state[kept] = file.file_id, folder, folder.path / name
    if kept in state:
        if file is None:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                st.caption(f"Using {plain(state[kept][2].name)}, as before.")
                st.button(
                    "Remove", f"remove.{key}", type="tertiary", on_click=state.pop, args=(kept,)
                )
        return str(state[kept][2])
    if earlier and Path(earlier).exists():
        st.caption(f"Using {plain(Path(earlier).name)} from the earlier run.")
        return earlier
    return None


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
