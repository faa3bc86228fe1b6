"""Limits and methods that a reader may want, folded away under the figure that they are about."""

import streamlit as st

from mia_engine.ui.text import message


def small_print(label: str, *paragraphs: str) -> None:
    with st.expander(label, type="compact"):
        st.caption("\n\n".join(message(one) for one in paragraphs if one))
