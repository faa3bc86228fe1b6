"""Showing where a synthetic table differs from the real rows, with a control that mends it.

A column or a category that has another name is renamed in a copy of the synthetic table.
"""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import streamlit as st

from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.home import atomic_write
from mia_engine.core.scratch import Scratch
from mia_engine.data.labels import fold
from mia_engine.data.readers.notes import notes_of
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.tables import find_column, read_file
from mia_engine.data.settings import DataSettings
from mia_engine.data.synthetic.columns import compared_columns
from mia_engine.data.synthetic.reading import from_source_files, with_named_codes
from mia_engine.data.synthetic.spelling import SpeltOtherwiseError
from mia_engine.ui.setup.form import AuditForm
from mia_engine.ui.setup.tables import content_of, table_of, tables_kept
from mia_engine.ui.setup.uploads import my_uploads
from mia_engine.ui.state import Form, code_of
from mia_engine.ui.text import plain

_SET_ASIDE = "Set it aside"
_SUFFIX = "-respelt"
_ACROSS, _MOST_OFFERED = 350, 50

# The new names of a table's columns, and then a column, an old value and its new one.
_Names = dict[str, str]
_Values = list[tuple[str, str, str]]


def with_the_same_columns(form: AuditForm, data: dict[str, Any]) -> dict[str, Any]:
    """The `data` section with the user's answers; or nothing, while one is still needed."""
    if not data.get("synthetic"):
        return data
    # An earlier run may have set aside a column that only its synthetic table has.
    own = set(table_of(data["synthetic"])) - set(table_of(data["train"]))
    own &= set(form.before("data").get("ignore", ()))
    data = data | {"ignore": [*data["ignore"], *sorted(own)]}
    if own:
        st.caption(f"Set aside, as in the earlier run: {plain(quoted(sorted(own)))}.")
    if uneven := _in_one_real_file(data):
        label = f"Leave out {plain(quoted(uneven))}, which only one file of real rows has"
        with st.container(border=True):
            if not form.switch(label, _key(data, "uneven", *uneven), False):
                return {}
        data["ignore"] += uneven
    if not (answered := _columns(form, data)):
        return {}
    names, aside = answered
    data["ignore"] += aside
    values: _Values = []
    while True:
        respelt = data | {"synthetic": _copy(data, names, values)}
        if not (found := _misspelt(respelt)):
            break
        column, made, real = found
        if any(one[:2] == (column, made) for one in values):
            # The copy did not mend it, so it is left to the message beside Launch.
            return respelt
        if not (same := _pick_spelling(form, data, column, made, real)):
            return {}
        values.append((column, made, same))
    if names or values:
        st.caption("The audit reads a copy of the synthetic table, with these names changed.")
    return respelt


def _compared(data: dict[str, Any], key: str) -> _Names:
    return compared_columns(table_of(data[key]), _settings(data))


def _in_one_real_file(data: dict[str, Any]) -> list[str]:
    if "test" not in data:
        return []
    members, others = _compared(data, "train"), _compared(data, "test")
    return [name for key, name in (members | others).items() if (key in members) != (key in others)]


def _columns(form: Form, data: dict[str, Any]) -> tuple[_Names, list[str]] | None:
    """The synthetic columns to rename, and the columns to set aside."""
    real, made = _compared(data, "train"), _compared(data, "synthetic")
    lacking = [name for key, name in real.items() if key not in made]
    extra = [name for key, name in made.items() if key not in real]
    if not (lacking or extra):
        return {}, []
    with st.container(border=True):
        st.markdown("**The tables’ columns differ**")
        with st.container(horizontal=True, gap="medium"):
            offered = lacking if _can_be_copied(data) else []
            answers = {name: _pick_column(form, data, name, offered) for name in extra}
        names = {name: one for name, one in answers.items() if one in lacking}
        aside = [name for name, one in answers.items() if one == _SET_ASIDE]
        if aside:
            st.caption(
                "A column that is set aside is not attacked. Unless it only numbers the rows, the "
                "table cannot be cleared with it."
            )
        if len(set(names.values())) < len(names):
            st.warning("Two columns cannot both be the same real one.", icon=":material/warning:")
            return None
        if not all(answers.values()):
            return None
        if left := [name for name in lacking if name not in names.values()]:
            label = f"Leave out {plain(quoted(left))}, which only the real rows have"
            if not form.switch(label, _key(data, "left out", *left), False):
                return None
    return names, [*aside, *left]


def _pick_column(form: Form, data: dict[str, Any], name: str, real: list[str]) -> str:
    likeliest_first = get_close_matches(name, real, len(real) or 1, 0)
    label = f"Only the synthetic table has {plain(quoted([name]))}"
    return _pick_twin(form, data, label, [*likeliest_first, _SET_ASIDE])


def _pick_spelling(
    form: Form, data: dict[str, Any], column: str, made: str, real: list[str]
) -> str:
    with st.container(border=True):
        st.markdown(f"**A category of {plain(quoted([column]))} is spelt otherwise**")
        label = f"Only the synthetic table has {plain(quoted([made]))}"
        if not _can_be_copied(data):
            st.markdown(f"{label}, and only the real rows have {plain(quoted(real))}.")
        elif same := _pick_twin(form, data, label, real, column):
            return same
        st.caption("If categories were pooled on purpose, pool those of the real rows too.")
    return ""


def _pick_twin(
    form: Form, data: dict[str, Any], label: str, options: list[str], column: str = ""
) -> str:
    """Which real name a synthetic one stands for; nothing until the user has said."""
    return form.pick(
        label,
        _key(data, label, column),
        options,
        None,
        content_of(data["train"]),
        format_func=lambda one: one if one == _SET_ASIDE else f"It is the real {quoted([one])}",
        placeholder="Choose what it is",
        width=_ACROSS,
    )


def _key(data: dict[str, Any], *question: str) -> str:
    """The form's key for an answer about these tables. It gives away no name or value."""
    return f"records.alike.{code_of(repr(question), content_of(data['synthetic']))}"


def _settings(data: dict[str, Any]) -> DataSettings:
    return DataSettings.model_construct(**data)


def _can_be_copied(data: dict[str, Any]) -> bool:
    """A copy would lose the notes on what was left out or assumed in reading the table."""
    return not notes_of(table_of(data["synthetic"]))


@st.cache_data(show_spinner="Comparing the tables…", max_entries=32, ttl=3600)
def _misspelt(data: dict[str, Any]) -> tuple[str, str, list[str]] | None:
    try:
        with tables_kept():
            from_source_files(DataSettings.model_validate(data | {"task": "synthesis"}))
    except SpeltOtherwiseError as error:
        return error.column, error.synthetic, error.real[:_MOST_OFFERED]
    except ValueError:  # It is shown beside Launch.
        return None
    return None


def _copy(data: dict[str, Any], names: _Names, values: _Values) -> str:
    """The path of the synthetic table with these changes. A copy goes with the upload."""
    path = Path(data["synthetic"])
    if not (names or values):
        return str(path)
    if not (folder := my_uploads().folder_holding(path)):
        # The table is an earlier run's, whose folder never changes.
        if "respelt" not in st.session_state:
            st.session_state["respelt"] = Scratch()
        folder = st.session_state["respelt"].path
    name = f"{path.stem.removesuffix(_SUFFIX)}{_SUFFIX}.parquet"
    if not (copy := folder / fingerprint(data, names, values) / name).exists():
        old = {new: name for name, new in names.items()}
        codes = {"categories": [old.get(name, name) for name in data["categories"]]}
        with tables_kept():
            file = read_file(path, encoding=data["encoding"])
        table = with_named_codes(file, _settings(data | codes)).rename(columns=names)
        for column, made, real in values:
            cells = table[name := find_column(table, column)]
            if is_text(cells):
                table[name] = cells.mask(cells.map(fold, na_action="ignore") == fold(made), real)
        with atomic_write(copy) as out:
            table.to_parquet(out, index=False)
    return str(copy)
