"""Text for a page or a spreadsheet. Users' text stays text, and our messages name controls."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import streamlit as st

from mia_engine.present.on_screen import Screen, on_screen
from mia_engine.present.on_screen.controls import Kind

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_START = ("=", "+", "-", "@", "\t", "\r")


def plain(users: object) -> str:
    """Escape text that Streamlit reads as Markdown, where a name could load a remote image."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(users)).replace("\n", "  \n")


def message(ours: object) -> str:
    """One of our messages as Markdown, with controls in place of the terminal's flags and keys."""
    return plain(in_words(ours))


def in_words(ours: object) -> str:
    """The same, for HTML or a cell, where it must not be escaped as Markdown."""
    return on_screen(str(ours), screen())


def screen() -> Screen:
    return st.session_state.get("screen") or Screen()


def note_screen(
    page: str, kind: Kind = "model", own_names: Callable[[], Collection[str]] = tuple
) -> None:
    """Remember what this page is about, so that its messages and tips use the right words."""
    st.session_state["screen"] = Screen(page, kind, own_names)


def csv(table: pd.DataFrame) -> bytes:
    """CSV in which no cell can run as a formula."""

    def defused(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_START)
        return f"'{cell}" if risky else cell

    safe = table.rename(columns=defused)
    words = safe.select_dtypes(exclude=["number", "bool"]).columns
    return (
        safe.assign(**{name: safe[name].map(defused) for name in words})
        .to_csv(index=False)
        .encode()
    )
