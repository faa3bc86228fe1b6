"""The person at the screen: whether they may come in, and which runs are theirs."""

import secrets
from html import escape

import streamlit as st

from mia_engine.runs.manager import Runs
from mia_engine.ui.allowed import allowed, refusal
from mia_engine.ui.demo import DemoRuns
from mia_engine.ui.examples import demo_examples
from mia_engine.ui.hosting import VISITOR_COOKIE, Access, access, sign_in_obstacle
from mia_engine.ui.text import plain


def _access() -> Access:
    return access(st.get_option("server.address"))


def in_demo() -> bool:
    return _access() == Access.DEMO


def needs_sign_in() -> bool:
    return _access() == Access.SIGN_IN


def is_admitted() -> bool:
    if not needs_sign_in():
        return True
    return bool(st.user.get("is_logged_in")) and not refusal(st.user, allowed())


def gate() -> None:
    """What every page shows to a visitor who is not admitted."""
    if st.user.get("is_logged_in"):
        st.title("This account has no access", anchor=False)
        _say_who(refusal(st.user, allowed()))
        st.markdown("Sign out to use another account, or ask whoever runs the dashboard.")
        _sign_out_button()
        return
    st.title("Sign in to go on", anchor=False)
    if obstacle := sign_in_obstacle(allowed()):
        st.error(plain(obstacle))
    else:
        st.button("Sign in", type="primary", on_click=st.login)


def sign_out_page() -> None:
    st.title("Sign out", anchor=False)
    _say_who("Your audits go on after you sign out.")
    _sign_out_button()


def _sign_out_button() -> None:
    st.button("Sign out", type="primary", icon=":material/logout:", on_click=st.logout)


def _say_who(then: str) -> None:
    # Markdown would turn the address into a link.
    st.html(f"<p>You are signed in as <b>{escape(who())}</b>. {then}</p>")


def my_runs() -> Runs:
    if not in_demo():
        return Runs()
    visitor = st.context.cookies.get(VISITOR_COOKIE) or st.session_state.setdefault(
        "visitor", secrets.token_hex(16)
    )
    return DemoRuns(visitor, demo_examples())


def who() -> str:
    """The name under which a review's changes are logged. Empty stands for this machine's user."""
    if _access() == Access.LOCAL:
        return ""
    return str(st.user.get("email") or st.user.get("name") or "a visitor")
