"""The person at the screen: whether they may come in, and which runs are theirs."""

import secrets
from functools import cache

import streamlit as st

from mia_engine.demo import DemoRuns, request_id
from mia_engine.hosting import VISITOR_COOKIE, Access, access
from mia_engine.presets import build_spec
from mia_engine.runs.manager import Runs
from mia_engine.ui.frame import asset


def _access() -> Access:
    return access(st.get_option("server.address"))


def in_demo() -> bool:
    return _access() == Access.DEMO


def require_sign_in() -> None:
    if _access() != Access.SIGN_IN or st.user.get("is_logged_in"):
        return
    st.title("Sign in to go on", anchor=False)
    if st.secrets.load_if_toml_exists() and "auth" in st.secrets:
        st.button("Sign in", type="primary", on_click=st.login)
    else:
        st.error("This server listens beyond its own machine, and has no sign-in set up.")
    st.stop()


def my_runs() -> Runs:
    if not in_demo():
        return Runs()
    visitor = st.context.cookies.get(VISITOR_COOKIE) or st.session_state.setdefault(
        "visitor", secrets.token_hex(16)
    )
    return DemoRuns(visitor, _examples())


@cache
def _examples() -> frozenset[str]:
    return frozenset(
        request_id(build_spec(one["spec"])) for one in asset("examples.toml")["example"]
    )
