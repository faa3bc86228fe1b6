"""The course's small pieces of HTML. One element redraws faster than a row of metrics."""

from collections.abc import Mapping
from html import escape

import numpy as np
import streamlit as st

from mia_engine.ui import widgets


def eyebrow(text: str) -> None:
    st.html(f'<div class="eyebrow">{escape(text)}</div>')


def digit(pixels: np.ndarray, described: str) -> str:
    """A digit's picture, in the text's colour, so that it suits both themes."""
    cells = "".join(f'<i style="opacity:{ink:.2f}"></i>' for ink in pixels)
    return f'<div class="digit" role="img" aria-label="{escape(described)}">{cells}</div>'


def readout(figures: Mapping[str, str], pictures: Mapping[str, np.ndarray] | None = None) -> None:
    parts = [
        f"<figure><figcaption>{escape(caption)}</figcaption>{digit(pixels, caption)}</figure>"
        for caption, pixels in (pictures or {}).items()
    ]
    widgets.readout(figures, f'<div class="pictures">{"".join(parts)}</div>' if parts else "")


def definitions(meanings: Mapping[str, str]) -> None:
    entries = (
        f"<div><dt>{escape(term)}</dt><dd>{escape(meaning)}</dd></div>"
        for term, meaning in meanings.items()
    )
    # Streamlit indents a list that has no wrapper.
    st.html(f'<div><dl class="glossary">{"".join(entries)}</dl></div>')
