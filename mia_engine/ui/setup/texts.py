"""Choosing texts with no label, for a generative model."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from mia_engine.core.errors import InputError, naming
from mia_engine.data.chats import TURNS
from mia_engine.data.names import words_of
from mia_engine.data.personal import masked
from mia_engine.data.readers.tables import read_stored
from mia_engine.data.readers.text_columns import TEXT_COLUMN, is_layout
from mia_engine.data.readers.text_files import is_table, read_texts
from mia_engine.present.recitation import WHAT_IS_MASKED
from mia_engine.ui import widgets
from mia_engine.ui.setup.changes import note_files
from mia_engine.ui.setup.encoding import pick_encoding
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.kinds import earlier_language_model
from mia_engine.ui.setup.people import person_box, proposed_person
from mia_engine.ui.setup.problems import ControlError
from mia_engine.ui.setup.tables import encoding_for
from mia_engine.ui.setup.uploads import upload

TUNED = "tuned"
_SHOWN = 5
_TEXT = "columns.text"
_JOINED = "Several columns, joined"
_LAYOUT = r"Q: {question}\nA: {answer}"


def is_tuned(form: AuditForm) -> bool:
    """Whether the user has said that their model is tuned already."""
    return bool(form.value(TUNED, bool(earlier_language_model(form.earlier))))


def pick_texts(form: AuditForm, guide: DeltaGenerator) -> dict[str, Any]:
    """The `data` section, which is empty until the files are there."""
    start, tuned = form.before("data"), is_tuned(form)
    path = upload(form, "Texts", "texts", start.get("file") or start.get("train"))
    label, before = "I have other texts, not trained on", start.get("test")
    # No split of ours can say which texts a model that is tuned already was trained on.
    both = tuned or form.switch(label, "own-texts", bool(before))
    test = upload(form, "Other texts (non-members)", "others", before) if both else ""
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
    note_files(form, data, lambda one: _columns(one, encoding_for(one)))
    checking = guide.expander("Check the texts", expanded=True, icon=":material/notes:")
    with checking:
        encoding = data["encoding"] = pick_encoding(form, paths)
    if len(names := _columns(path, encoding)) > 1:
        data["text"] = _pick_text(form, names)
    try:
        read = [_read(one, data.get("text", ""), encoding) for one in paths]
    except InputError as error:
        raise ControlError(_TEXT, str(error)) from None
    texts, others = read[0]
    if names := list(others):
        data["person"] = person_box(form, names, proposed_person([one for _, one in read]))
    with checking:
        _preview(texts, others.get(data.get("person", "")), path)
    return data | {"task": "generation"}


def _pick_text(form: AuditForm, names: list[str]) -> str:
    """The column of text, or a layout that the user types to join several."""
    before = form.before("data").get("text", "")
    start = before if before in names else _JOINED if is_layout(before) else ""
    form.note_place(_TEXT, "Column of text", box := st.container(), "data.text")
    with box:
        chosen = form.pick(
            "Column of text",
            _TEXT,
            ["", *names, _JOINED],
            start,
            format_func=lambda name: name or "Decide from the file",
        )
        if chosen != _JOINED:
            return chosen
        layout = form.value(key := "columns.layout", before if start == _JOINED else "")
        label = "How training joined them"
        st.text_input(label, layout, placeholder=_LAYOUT, **form.field(key, layout))
    if not is_layout(layout):
        raise ControlError(_TEXT, f"Write the columns' names in braces, as in {_LAYOUT}")
    return str(layout)


def _preview(texts: pd.DataFrame, people: pd.Series | None, path: str) -> None:
    kind = "chats" if TURNS in texts else "texts"
    st.caption(f"The first of {len(texts):,} {kind}.")
    first = texts[TEXT_COLUMN].head(_SHOWN)
    if not st.toggle("Unmask personal details", key=f"reveal.{path}", help=WHAT_IS_MASKED):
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
