"""Showing in which encoding the uploads are read, beside a sample, and asking for another."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st

from mia_engine.core.errors import InputError
from mia_engine.data.readers.samples import Sample, sample_of
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.tables import content_of, tables_kept, use_encoding
from mia_engine.ui.state import code_of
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


def use_chosen_encoding(form: AuditForm, paths: Sequence[str]) -> str:
    """Have `table_of` read these files in the encoding that was chosen, and return it."""
    chosen = form.value(_key(paths), _before(form), _options(form).__contains__)
    use_encoding(paths, encoding := "" if chosen == _AUTO else str(chosen))
    return encoding


def pick_encoding(form: AuditForm, paths: Sequence[str]) -> str:
    """The value of `data.encoding`. It is asked for only if it could matter."""
    encoding = use_chosen_encoding(form, paths)
    try:
        with tables_kept():
            samples = [one for path in paths if (one := _sample(path, encoding))]
    except InputError as error:
        # Reading the file shows the error. Another encoding may mend it.
        if "data.encoding" in str(error):
            _box(form, paths, "")
        return encoding
    if not samples:
        return ""
    shown = next((one for one in samples if one.words), samples[0])
    if shown.words or encoding:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _box(form, paths, "" if encoding else shown.encoding)
            if shown.words:
                st.caption(
                    f"Sample: **{plain(', '.join(shown.words))}**  \n"
                    "If these letters look wrong, choose another encoding."
                )
    return encoding


def _key(paths: Sequence[str]) -> str:
    """A choice holds for this first file alone."""
    return f"encoding.{code_of(content_of(paths[0]))}"


def _before(form: AuditForm) -> str:
    return str(form.before("data").get("encoding") or _AUTO)


def _options(form: AuditForm) -> list[str]:
    return list(dict.fromkeys([_AUTO, *_LANGUAGES, _before(form)]))


def _box(form: AuditForm, paths: Sequence[str], found: str) -> None:
    def title(name: str) -> str:
        if name == _AUTO:
            return f"Automatic: {title(found)}" if found else "Automatic"
        return f"{_LANGUAGES[name]} ({name})" if name in _LANGUAGES else name

    form.choice(
        "Encoding", _key(paths), _options(form), _before(form), format_func=title, width=340
    )


@st.cache_data(show_spinner="Reading the file…", max_entries=16, ttl=3600)
def _sample(path: str, encoding: str) -> Sample | None:
    return sample_of(Path(path), encoding)
