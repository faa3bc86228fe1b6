"""Whom sign-in lets in. A server that would let in nobody, or anyone, refuses to start."""

import os
import sys

import pytest
import streamlit as st
import tomli_w
from streamlit.runtime.secrets import Secrets

from mia_engine.cli.serve import serve
from mia_engine.core.errors import InputError
from mia_engine.ui.allowed import allowed, parse_allowed, refusal
from mia_engine.ui.hosting import Access, access, sign_in_obstacle

SERVER = {"redirect_uri": "http://localhost:8501/oauth2callback", "cookie_secret": "for a test"}
PROVIDER = {"client_id": "mia", "client_secret": "x", "server_metadata_url": "http://localhost"}


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    path = tmp_path / "secrets.toml"
    option = st.config.get_option
    monkeypatch.setattr(st, "secrets", Secrets())
    monkeypatch.setattr(
        st.config, "get_option", lambda key: [str(path)] if key == "secrets.files" else option(key)
    )
    return path


@pytest.mark.parametrize("auth", [SERVER | PROVIDER, SERVER | {"default": PROVIDER}])
def test_a_whole_section_is_accepted(secrets, auth):
    secrets.write_text(tomli_w.dumps({"auth": auth}))
    assert sign_in_obstacle(["@example.org"]) == ""


@pytest.mark.parametrize("library", ["authlib", "httpx"])
def test_without_the_extra_it_says_what_to_install(secrets, monkeypatch, library):
    secrets.write_text(tomli_w.dumps({"auth": SERVER | PROVIDER}))
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r'-m pip install "streamlit\[auth\]"'):
        serve(None, "127.0.0.1", browser=False, allowed_hosts=["audit.example.org"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (tomli_w.dumps({"auth": PROVIDER}), "lacks redirect_uri, cookie_secret."),
        (tomli_w.dumps({"auth": SERVER | {"google": PROVIDER}}), "lacks client_id, client_secret"),
        ("auth = true", "Set up sign-in"),
        ("[auth", "not valid TOML"),
    ],
)
def test_a_faulty_section_is_named(secrets, text, said):
    secrets.write_text(text)
    assert said in sign_in_obstacle([])


@pytest.fixture
def start(secrets, monkeypatch):
    """`serve`, with sign-in set up, as far as the hand-over to Streamlit."""
    secrets.write_text(tomli_w.dumps({"auth": SERVER | PROVIDER}))
    monkeypatch.setattr("streamlit.web.cli.main", lambda **_: None)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return lambda address="127.0.0.1", **flags: serve(None, address, browser=False, **flags)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"address": "0.0.0.0"}, "Sign-in needs --allow"),
        ({"allowed_hosts": ["audit.example.org"]}, "Sign-in needs --allow"),
        ({"allow": ["example.org"], "demo": True}, "--demo lets in anyone"),
        ({"allow": ["example.org"], "open_to_all": True}, "--open lets in anyone"),
        ({"allow": ["example.org", "example"]}, "'example' is neither"),
    ],
)
def test_flags_that_do_not_say_who_gets_in_are_refused(start, flags, said):
    with pytest.raises(InputError, match=said):
        start(**flags)


def test_allow_asks_for_sign_in_on_this_machine_too(start, secrets, monkeypatch):
    start(allow=["Example.org", "one@example.com"])
    assert (access("127.0.0.1"), allowed()) == (Access.SIGN_IN, ["@example.org", "one@example.com"])
    start()
    assert (access("127.0.0.1"), allowed()) == (Access.LOCAL, [])
    secrets.unlink()
    monkeypatch.setattr(st, "secrets", Secrets())
    with pytest.raises(InputError, match="--allow needs sign-in"):
        start(allow=["example.org"])


@pytest.mark.parametrize(
    "value",
    [
        *("", "@", "*", "org", "one@", "one@example", ".example.org", "example.org."),
        *("*.example.org", "*@example.org", "https://example.org", "one@two@example.org"),
        *("example.org,example.com", "example.org example.com", "One <one@example.org>"),
    ],
)
def test_a_value_that_is_no_address_and_no_domain_is_refused(value):
    with pytest.raises(InputError, match="is neither"):
        parse_allowed([value])


ALLOWED = parse_allowed(["Example.org", "@work.example", " One@example.com"])


@pytest.mark.parametrize(
    "user",
    [
        {"email": "any@example.org"},
        {"email": "ANY@EXAMPLE.ORG", "email_verified": True},
        {"email": "o'any+tag@work.example", "email_verified": "true"},
        {"email": "oNe@Example.com"},
    ],
)
def test_a_whole_address_or_domain_gets_in(user):
    assert refusal(user, ALLOWED) == ""
    assert "not among" in refusal(user, [])


@pytest.mark.parametrize(
    "address",
    [
        *("two@example.com", "someone@example.com", "one+tag@example.com", "one@example.co"),
        *("any@notexample.org", "any@mail.example.org", "any@example.org.example.net"),
        *("example.org", "@example.org", "example.org@example.net", "any@example.net@example.org"),
        *("any@example.org\n", "any@wor\N{KELVIN SIGN}.example"),
    ],
)
def test_an_address_that_only_looks_alike_is_refused(address):
    assert "not among" in refusal({"email": address, "email_verified": True}, ALLOWED)


@pytest.mark.parametrize(
    ("user", "said"),
    [
        ({"name": "any@example.org", "preferred_username": "any@example.org"}, "no email address"),
        ({"email": None}, "no email address"),
        ({"email": ["any@example.org"]}, "no email address"),
        ({"email": "any@example.org", "email_verified": False}, "not verified"),
        ({"email": "any@example.org", "email_verified": "false"}, "not verified"),
        ({"email": "any@example.org", "xms_edov": False}, "not verified"),
    ],
)
def test_a_missing_or_unverified_address_is_refused(user, said):
    assert said in refusal(user, ALLOWED)
