"""The public demo, and a server that listens beyond its machine."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving
from tests.browser.steps import choose, launch, run_of


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("demo"), "--demo") as running:
        yield running


def test_a_visitor_has_only_their_own_runs_and_the_examples(page, browser, dashboard):
    page.goto("/audit?source=predictions")
    choose(page, "Dataset", "breast-cancer")
    expect(page.locator("input[type=file]")).to_have_count(0)
    own = launch(page)
    page.reload()
    expect(page.get_by_role("heading", name="on breast-cancer")).to_be_visible()

    other = browser.new_context(base_url=dashboard.url).new_page()
    other.goto(f"/results?run={own}")
    expect(other.get_by_text("There is no run")).to_be_visible()
    for visitor in (page, other):
        visitor.goto("/")
        visitor.locator(".st-key-example-0 button").click()
        visitor.wait_for_url("**/results?run=*")
    assert run_of(page) == run_of(other)
    other.goto("/runs")
    expect(other.locator("[class*=st-key-run-]")).to_have_count(1)
    other.context.close()


def test_a_public_server_shows_nothing_before_sign_in(browser, tmp_path, monkeypatch):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text('[auth]\ncookie_secret = "for a test"\n')
    monkeypatch.chdir(tmp_path)
    with serving(tmp_path / "home", "--allowed-host", "audit.example.org") as public:
        visitor = browser.new_page()
        for path in ("/runs", "/results", "/"):
            visitor.goto(public.url + path)
            expect(visitor.get_by_role("button", name="Sign in")).to_be_visible()
            expect(visitor.get_by_role("heading")).to_have_count(1)
        visitor.close()
