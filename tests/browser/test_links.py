"""Links into the Results page, on the runs that the first release stored."""

import shutil
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import serving, without_workers
from tests.browser.steps import chart, open_tab, settle

STORED = Path(__file__).parents[1] / "stored" / "format-1" / "home"
RUN, OTHER = "20261225-26fd3528", "20261225-a46d2aa7"
# Each view that a released link can name, its tab today, and words that only it shows.
RELEASED = {
    "Overview": ("Does it leak?", "RTA: its running average"),
    "Who is caught": ("Who is at risk?", "Scores of members and non-members"),
    "Who is at risk": ("Who is at risk?", "The most exposed members"),
    "Subsets": ("How was it measured?", "How often each classifier wins"),
    "One record": ("How was it measured?", "With and without this record"),
    "Studies": ("How was it measured?", "Preparations against indicators"),
    "Defences": ("What would fix it?", "Try defences"),
    "Report": ("Report", "A report to file"),
}


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    home = shutil.copytree(STORED, tmp_path_factory.mktemp("links") / "home")
    with without_workers(home), serving(home) as running:
        yield running


def expect_open(page, tab):
    expect(page.get_by_role("tab", name=tab)).to_have_attribute("aria-selected", "true")


def test_every_released_link_opens_its_view_and_no_other(page):
    for view, (tab, words) in RELEASED.items():
        page.goto(f"/results?run={RUN}&view={quote(view)}")
        expect(page.get_by_text(words).first).to_be_visible()
        expect_open(page, tab)
        settle(page)
        drawn = [name for name, (_, own) in RELEASED.items() if page.get_by_text(own).count()]
        assert drawn == [view]


def test_the_open_view_follows_the_url_and_not_the_last_run(page):
    page.goto(f"/results?run={RUN}&view=Re-score")
    expect_open(page, "Does it leak?")
    open_tab(page, "Who is at risk?", "Who is caught")
    page.reload()
    expect(chart(page, "histogram")).to_be_visible()
    open_tab(page, "Report")
    page.go_back()
    expect(chart(page, "histogram")).to_be_visible()
    for run in (OTHER, RUN):
        page.get_by_role("link", name="Runs").click()
        page.locator(f".st-key-run-{run} a").click()
        page.wait_for_url(f"**/results?run={run}")
        settle(page)
    expect_open(page, "Does it leak?")
    expect(page.get_by_text("You tolerate at most 5% of")).to_be_visible()


def test_the_verdict_and_the_curves_are_on_the_first_screen(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"/results?run={RUN}")
    for shown in (page.locator(".verdict").first, chart(page, "roc"), chart(page, "rta")):
        expect(shown).to_be_in_viewport(ratio=1)
