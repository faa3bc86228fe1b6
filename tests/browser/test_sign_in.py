"""Signing in, through an OIDC provider on this machine."""

import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urljoin

import pytest
import tomli_w
from playwright.sync_api import expect

from mia_engine.ui.frame import PAGES
from tests.browser.conftest import free_port, new_visitor, serving, wait_for, without_workers
from tests.browser.steps import press, settle
from tests.conftest import ROOT, lacking

PROVIDER = ROOT / ".venv" / "oidc"
RUN, TITLE = "20261225-26fd3528", "Random forest on train.csv"


@pytest.fixture
def provider(monkeypatch):
    """The address of the provider's metadata."""
    if not PROVIDER.is_dir():
        lacking("The OIDC provider comes with `make install`.")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = free_port()
    command = [sys.executable, "-m", "oidc_provider_mock", "--port", str(port)]
    url = f"http://127.0.0.1:{port}/.well-known/openid-configuration"
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(PROVIDER)}) as process:
        try:
            wait_for(url, process)
            yield url
        finally:
            process.kill()


@pytest.fixture
def public(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    port = free_port()
    auth = {
        "redirect_uri": f"http://127.0.0.1:{port}/oauth2callback",
        "cookie_secret": "a secret of enough length, for a test",
        "client_id": "mia",
        "client_secret": "for a test",
        "server_metadata_url": provider,
    }
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(tomli_w.dumps({"auth": auth}))
    home = shutil.copytree(ROOT / "tests" / "stored" / "format-1" / "home", tmp_path / "home")
    flags = ("--allowed-host", "audit.example.org", "--allow", "example.org")
    with without_workers(home), serving(home, *flags, port=port) as server:
        yield server


def expect_only_the_gate(visitor, button="Sign in"):
    main = visitor.get_by_test_id("stMain")
    settle(visitor)
    expect(main.get_by_role("button")).to_have_text([re.compile(button)])
    expect(visitor.get_by_role("heading")).to_have_count(1)
    expect(visitor.get_by_role("link", name="Runs")).to_have_count(0)
    expect(visitor.get_by_text(TITLE)).to_have_count(0)


def sign_in(visitor, public, name):
    press(visitor, "Sign in")
    visitor.locator("input[name=sub]").fill(name)
    press(visitor, "Authorize")
    visitor.wait_for_url(f"{public.url}/")


def sign_out(visitor):
    press(visitor, "Sign out")
    press(visitor, "End session")
    expect_only_the_gate(visitor)


def test_only_whom_the_provider_admits_and_allow_names_gets_in(browser, public, provider):
    visitor, other = (new_visitor(browser, public.url) for _ in range(2))
    visitor.goto("/runs")
    expect_only_the_gate(visitor)

    press(visitor, "Sign in")
    press(visitor, "Deny")
    expect_only_the_gate(visitor)

    sign_in(visitor, public, "guest@notexample.org")
    for path in (*(f"/{name}" for name in PAGES if name != "home"), f"/results?run={RUN}", "/"):
        visitor.goto(path)
        expect(visitor.get_by_text("signed in as guest@notexample.org")).to_be_visible()
        expect_only_the_gate(visitor, "Sign out")
    sign_out(visitor)

    claims = {"email": "claimed@example.org", "email_verified": False}
    assert visitor.request.put(urljoin(provider, "/users/unverified"), data=claims).ok
    sign_in(visitor, public, "unverified")
    expect(visitor.get_by_text("has not verified")).to_be_visible()
    expect_only_the_gate(visitor, "Sign out")
    sign_out(visitor)

    sign_in(visitor, public, "Staff@Example.org")
    visitor.get_by_role("link", name="Runs").first.click()
    expect(visitor.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    expect(visitor.get_by_text(TITLE).first).to_be_visible()
    for path in ("/runs", "/results"):
        other.goto(path)
        expect_only_the_gate(other)

    visitor.get_by_role("link", name="Sign out").click()
    expect(visitor.get_by_text("signed in as Staff@Example.org")).to_be_visible()
    sign_out(visitor)
    visitor.goto("/runs")
    expect_only_the_gate(visitor)
    visitor.context.close()
    other.context.close()
