"""Showing in which encoding the uploads are read, beside a sample, and asking for another."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.data.readers.samples import Sample, sample_of
from mia_engine.ui.setup import uploads
from mia_engine.ui.state import Form
from mia_engine.ui.text import plain

_AUTO = "auto"
_LANGUAGES = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "cp1252": "Western European",
    "iso8859-1": "Latin-1",
    "mac-roman": "Western, old Mac",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "koi8-r": "Cyrillic",
    "cp866": "Cyrillic, DOS",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}


def pick_encoding(paths: Sequence[str], start: Mapping[str, Any]) -> str:
    """The value of `data.encoding`, which `uploads.table_of` then uses for these files."""
    form, key = Form.for_this_visit("encoding"), paths[0]
    before = start.get("encoding") if paths[0] in start.values() else ""
    options = list(dict.fromkeys([_AUTO, *_LANGUAGES, before or _AUTO]))
    chosen = form.value(key, before or _AUTO, options.__contains__)
    encoding = "" if chosen == _AUTO else str(chosen)
    uploads.use_encoding(paths, encoding)
    try:
        with uploads.tables_kept():
            samples = [one for path in paths if (one := _sample(path, encoding))]
    except InputError as error:
        # Reading the file shows the error. Another encoding may mend it.
        if "data.encoding" in str(error):
            _box(form, key, options, chosen, "")
        return encoding
    if not samples:
        return ""
    shown = next((one for one in samples if one.words), samples[0])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _box(form, key, options, chosen, "" if encoding else shown.encoding)
        st.caption(
            f"Sample: **{plain(', '.join(shown.words))}**  \n"
            "If these letters look wrong, choose another encoding."
            if shown.words
            else "The text has no accents or other alphabets, so there is nothing to check."
        )
    return encoding


def _box(form: Form, key: str, options: list[str], chosen: str, found: str) -> None:
    def title(name: str) -> str:
        if name == _AUTO:
            return f"Automatic: {title(found)}" if found else "Automatic"
        return f"{_LANGUAGES[name]} ({name})" if name in _LANGUAGES else name

    form.choice("Encoding", key, options, chosen, format_func=title, width=340)


@st.cache_data(show_spinner="Reading the file…", max_entries=16, ttl=3600)
def _sample(path: str, encoding: str) -> Sample | None:
    return sample_of(Path(path), encoding)
