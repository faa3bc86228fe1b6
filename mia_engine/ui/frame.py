"""What surrounds every page, and how pages lead to each other."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, ParamSpec

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from mia_engine.core.errors import InputError
from mia_engine.core.home import dashboard_folder
from mia_engine.ui.looking import stop_looking
from mia_engine.ui.state import note_page
from mia_engine.ui.text import message, note_screen, screen

PAGES = {
    "home": ("Home", ":material/home:"),
    "audit": ("New audit", ":material/add_circle:"),
    "results": ("Results", ":material/monitoring:"),
    "compare": ("Compare", ":material/compare_arrows:"),
    "runs": ("Runs", ":material/list:"),
    "learn": ("Learn", ":material/school:"),
}
P = ParamSpec("P")


@cache
def asset(name: str) -> Any:
    """A TOML file's contents, or any other file's text."""
    text = (dashboard_folder() / "assets" / name).read_text(encoding="utf-8")
    return tomllib.loads(text) if name.endswith(".toml") else text


@cache
def stylesheet() -> str:
    """`style.css`, then each file of `assets/styles/` by name, so that those may override it.

    A rule for what lies inside `[class*=…]` makes the browser restyle much of any page at each
    redraw. So such rules go into a sheet that only their own page loads.
    """
    further = sorted((dashboard_folder() / "assets" / "styles").glob("*.css"))
    return "\n".join([asset("style.css"), *(asset(f"styles/{path.name}") for path in further)])


def tip(term: str) -> str | None:
    """The glossary's meaning of a term, or of the term that a heading starts with."""
    glossary: dict[str, str] = asset("glossary.toml")
    first: dict[str, str] = asset("table_glossary.toml") if screen().kind == "table" else {}
    each = (*first.items(), *glossary.items())
    return next((meaning for key, meaning in each if term.startswith(key)), None)


@contextmanager
def frame(title: str) -> Iterator[None]:
    st.set_page_config(f"{title} · MIA Dashboard")
    st.logo(asset("logo.svg"), size="large")
    st.html(f"<style>{stylesheet()}</style>")
    with st.container(key="unseen"):
        st.html(f"<script>{asset('history.js')}</script>", unsafe_allow_javascript=True)
    note_page(title)
    note_screen(title)
    if title != PAGES["results"][0]:
        stop_looking()
    with problems_shown():
        yield


@contextmanager
def problems_shown(box: Callable[..., Any] = st.error) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        box(message(error), icon=":material/error:")


def fragment(draw: Callable[P, None], run_every: float | None = None) -> Callable[P, None]:
    """A part that redraws by itself. It may outlive its run, which must give no traceback."""

    @wraps(draw)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        with problems_shown():
            draw(*args, **kwargs)

    return st.fragment(guarded, run_every=run_every)


def is_page_being_drawn() -> bool:
    """Whether the whole page is being drawn, and not a fragment alone."""
    context = get_script_run_ctx()
    return not (context and context.fragment_ids_this_run)


def redraw_page() -> None:
    """For a fragment that finds the page around it out of date.

    While that page is itself being drawn, this does nothing: starting over would lose a click on
    any button further down. The fragment's next look finds the change again.
    """
    if not is_page_being_drawn():
        st.rerun()


def _page(name: str) -> Path:
    return dashboard_folder() / "pages" / f"{name}.py"


def go_to(page: str, **query: str) -> None:
    st.switch_page(_page(page), query_params=query)


def link(page: str, label: str, icon: str | None = None, **query: str) -> None:
    st.page_link(_page(page), label=label, icon=icon, query_params=query)
