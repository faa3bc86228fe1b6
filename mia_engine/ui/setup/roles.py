"""The table in which the user gives each of a file's columns its role."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd
import streamlit as st

from mia_engine.core.fingerprint import fingerprint
from mia_engine.ui.setup.tables import content_of, table_of
from mia_engine.ui.state import Form, code_of, shows

ROLE = "Role"
_EXAMPLES = 4
_UNEDITED: dict[str, Any] = {"edited_rows": {}, "added_rows": [], "deleted_rows": []}
_MOST_UNSCROLLED = 60
# The last row is cut in half, which shows that the table scrolls.
_SCROLLED_HEIGHT = 650


def edited_roles(
    form: Form,
    path: str,
    proposed: Mapping[str, Mapping[str, str]],
    options: Mapping[str, Sequence[str]],
) -> pd.DataFrame:
    """The cells as the user has them, in a row for each of the file's columns.

    Under each heading, `proposed` has every column's cell, and `options` what a cell may hold.
    """
    # Any heading but the role's offers values from the file.
    salts = {heading: "" if heading == ROLE else content_of(path) for heading in proposed}
    names = list(proposed[ROLE])
    cells = {
        heading: [
            form.among(_key(heading, name), options[heading], each[name], salts[heading])
            for name in names
        ]
        for heading, each in proposed.items()
    }
    key = f"roles.{fingerprint(path, names)}"
    # The editor holds its own edits. It is replaced, and loses its place, only if they are stale.
    held = form.notes.get(key, _UNEDITED)
    if any(cells[heading][row] != cell for row, heading, cell in _edits_in(held)):
        held = _UNEDITED

    def changed(state: Mapping[str, Any]) -> None:
        form.notes[key] = state
        for row, heading, cell in _edits_in(state):
            form.edits[_key(heading, names[row])] = code_of(cell, salts[heading])

    head = table_of(path).head(_EXAMPLES)
    examples = [", ".join(map(_example, head[name])) for name in names]
    st.caption("Double-click a role to change it.")
    st.data_editor(
        pd.DataFrame({"Column": names, **cells, "First values": examples}, dtype=object),
        hide_index=True,
        placeholder="",
        disabled=["Column", "First values"],
        height=height_for(len(names), "columns"),
        **shows(key, held, changed),
        column_config={
            heading: st.column_config.SelectboxColumn(options=each, required=heading == ROLE)
            for heading, each in options.items()
        },
    )
    return pd.DataFrame(cells, names, dtype=object)


def height_for(rows: int, of: str) -> int | Literal["content"]:
    """A height that shows every row of a table. A very long one scrolls, and this says so."""
    if rows <= _MOST_UNSCROLLED:
        return "content"
    st.caption(f"Scroll the table to see all {rows:,} {of}.")
    return _SCROLLED_HEIGHT


def _key(heading: str, column: str) -> str:
    return f"columns.{heading.split()[-1].lower()}.{code_of(column)}"


def _edits_in(state: Mapping[str, Any]) -> list[tuple[int, str, str]]:
    rows = state["edited_rows"]
    return [(row, heading, one or "") for row in rows for heading, one in rows[row].items()]


def _example(cell: object) -> str:
    if pd.isna(cell):
        return "(empty)"
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)
