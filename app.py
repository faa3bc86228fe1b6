"""MIA Dashboard: navigation, and nothing else."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from mia_engine.ui.frame import PAGES, asset, frame
from mia_engine.ui.hosting import VisitorCookie
from mia_engine.ui.preload import HeadStart, library_route
from mia_engine.ui.visitor import gate, is_admitted, needs_sign_in, sign_out_page

HERE = Path(__file__).resolve().parent


def main() -> None:
    # First, or the browser would fetch a page's icon from a font server.
    st.set_page_config(page_icon=asset("icon.svg"), layout="wide")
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
    if needs_sign_in():
        pages.append(
            st.Page(sign_out_page, title="Sign out", icon=":material/logout:", url_path="sign-out")
        )
    admitted = is_admitted()
    page = st.navigation(pages, position="top" if admitted else "hidden")
    with frame(page.title):
        if admitted:
            page.run()
        else:
            gate()


app = st.App(
    main, routes=[library_route()], middleware=[Middleware(VisitorCookie), Middleware(HeadStart)]
)
