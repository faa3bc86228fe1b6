"""Choosing texts with no label, for a generative model."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.core.errors import naming
from mia_engine.data.chats import TURNS
from mia_engine.data.names import words_of
from mia_engine.data.personal import masked
from mia_engine.data.readers.tables import read_stored
from mia_engine.data.readers.text_columns import TEXT_COLUMN, is_layout
from mia_engine.data.readers.text_files import is_table, read_texts
from mia_engine.data.suspects import likely_person
from mia_engine.present.recitation import WHAT_IS_MASKED
from mia_engine.ui import widgets
from mia_engine.ui.setup import uploads
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.setup.people import person_box

_SHOWN = 5


def pick_texts(start: dict[str, Any], key: str, guide: DeltaGenerator) -> dict[str, Any]:
    """The `data` section, which is empty until the files are there."""
    path = uploads.upload("Texts", f"{key}.texts", start.get("file") or start.get("train"))
    label = "I have other texts, not trained on"
    # No split of ours can say which texts a model that is tuned already was trained on.
    tuned = st.session_state.get(f"{key}.tuned", False)
    both = tuned or st.toggle(label, bool(start.get("test")), key=f"{key}.own-texts")
    test = both and uploads.upload("Other texts (non-members)", f"{key}.others", start.get("test"))
    if tuned and path and not test:
        st.info("Your model is tuned already, so add texts like these that it never saw.")
        return {}
    if not path or (both and not test):
        st.caption(
            "JSON lines or a table, with a column of texts, `messages`, `prompt` and `completion`, "
            "or `instruction` and `output`. Or a .txt file with a text on each line, or a zip of "
            ".txt files."
        )
        return {}
    data: dict[str, Any] = {"train": path, "test": test} if test else {"file": path}
    paths = list(data.values())
    checking = guide.expander("Check the texts", expanded=True, icon=":material/notes:")
    with checking:
        encoding = data["encoding"] = pick_encoding(paths, start)
    if len(names := _columns(path, encoding)) > 1:
        before = start.get("text", "")
        options = ["", *names, *([before] if is_layout(before) and before not in names else [])]
        data["text"] = st.selectbox(
            "Column of text",
            options,
            options.index(before) if before in options else 0,
            lambda name: name or "Decide from the file",
            key=f"{key}.text.{path}",
            help="If training joined several columns, type how: `Q: {question}\\nA: {answer}`.",
            accept_new_options=True,
        )
    read = [_read(one, data.get("text", ""), encoding) for one in paths]
    texts, others = read[0]
    if names := list(others):
        found = likely_person([one for _, one in read], None)
        data["person"] = person_box(names, found[0].column if found else "", start, f"{key}.{path}")
    with checking:
        _preview(texts, others.get(data.get("person", "")), key)
    return data | {"task": "generation"}


def _preview(texts: pd.DataFrame, people: pd.Series | None, key: str) -> None:
    kind = "chats" if TURNS in texts else "texts"
    st.caption(f"{len(texts):,} {kind}. These are the first.")
    first = texts[TEXT_COLUMN].head(_SHOWN)
    if not st.toggle("Unmask personal details", key=f"{key}.reveal", help=WHAT_IS_MASKED):
        known = words_of(() if people is None else people.dropna().unique())
        first = first.map(lambda text: masked(text, known))
    widgets.record_rows(pd.DataFrame({"Text": first}))


@st.cache_data(show_spinner=False, max_entries=8, ttl=3600)
def _columns(path: str, encoding: str) -> list[str]:
    with naming(Path(path).name):
        if not is_table(Path(path)):
            return []
        return list(map(str, read_stored(Path(path), encoding=encoding)[0]))


@st.cache_data(show_spinner="Reading the texts…", max_entries=4, ttl=3600)
def _read(path: str, column: str, encoding: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    return read_texts(Path(path), column, encoding)
