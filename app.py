"""MIA Dashboard: navigation, and nothing else."""

from pathlib import Path

import streamlit as st

from mia_engine.ui.frame import PAGES, frame

HERE = Path(__file__).resolve().parent


def main() -> None:
    pages = [
        st.Page(
            HERE / "pages" / f"{name}.py",
            title=title,
            icon=icon,
            url_path=name,
            default=name == "home",
        )
        for name, (title, icon) in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    with frame(page.title):
        page.run()


app = st.App(main)
