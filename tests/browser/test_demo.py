"""The public demo, and a server that listens beyond its machine."""

import re

import pytest
from playwright.sync_api import expect

from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from mia_engine.ui.demo import DemoRuns
from mia_engine.ui.examples import demo_examples
from mia_engine.ui.hosting import VISITOR_COOKIE
from tests.browser.conftest import new_visitor, serving, without_workers
from tests.browser.steps import choose, launch, press, run_of


@pytest.fixture(scope="module")
def dashboard(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    with without_workers(home), serving(home, "--demo") as running:
        yield running


def test_home_follows_the_examples_of_a_cold_demo(page, dashboard):
    store, buttons = Runs(dashboard.home).store, page.locator("[class*=st-key-example-] button")
    first, *_, last = [one.id for one in store.in_state(State.QUEUED)]
    page.goto("/")
    expect(buttons.filter(has_text="Coming")).to_have_count(len(demo_examples()))
    store.update(first, only_if=State.QUEUED, state=State.FINISHED)
    ready = page.locator(f".st-key-example-{demo_examples()[first].number} button")
    expect(ready).to_contain_text("Ready")
    expect(page.get_by_text(f"1 of its {len(demo_examples())} examples ready")).to_be_visible()
    store.update(first, only_if=State.FINISHED, state=State.QUEUED)
    expect(ready).to_contain_text("Coming")
    page.locator(f".st-key-example-{demo_examples()[last].number} button").click()
    page.wait_for_url(f"**/results?run={last}*")
    assert store.in_state(State.QUEUED)[0].id == last


def test_a_visitor_has_only_their_own_runs_and_the_examples(page, browser, dashboard):
    runs = Runs(dashboard.home)
    assert {one.id for one in runs.latest()} == {*demo_examples()}
    for example in reversed(demo_examples()):
        runs.cancel(example)
    page.goto("/audit?source=predictions&attack.ensemble=false")
    choose(page, "Dataset", "breast-cancer")
    expect(page.locator("input[type=file]")).to_have_count(0)
    own = launch(page)
    page.reload()
    expect(page.get_by_role("heading", name="on breast-cancer")).to_be_visible()

    other = new_visitor(browser, dashboard.url)
    other.goto(f"/results?run={own}")
    expect(other.get_by_text("There is no run")).to_be_visible()
    for visitor in (page, other):
        visitor.goto("/")
        visitor.locator(".st-key-example-0 button").click()
        visitor.wait_for_url("**/results?run=*")
    assert run_of(page) == run_of(other)
    assert {one.id for one in runs.latest()} == {own, *demo_examples()}
    page.get_by_role("button", name="Set your tolerance").click()
    page.get_by_role("slider", name="Members found").press("End")
    expect(page.get_by_role("button", name="Your tolerance", exact=True)).to_be_visible()
    other.reload()
    expect(other.get_by_role("button", name="Set your tolerance")).to_be_visible()
    other.goto("/runs")
    expect(other.locator("[class*=st-key-run-]")).to_have_count(1)
    other.context.close()


def test_deleting_a_run_says_what_goes_and_keeps_a_named_step(page, dashboard, monkeypatch):
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    page.goto("/runs")
    cookies = {one["name"]: one["value"] for one in page.context.cookies()}
    own = DemoRuns(cookies[VISITOR_COOKIE], demo_examples())
    spec = build_spec({"data": {"dataset": "digits"}, "model": "decision-tree", "attacks": "loss"})
    first, steps = own.get(own.launch(spec)), []
    for depth in (2, 3):
        steps.append(own.step(first, with_settings(spec, {"model.max_depth": depth})))
        own.cancel(steps[-1])
    own.review(steps[0]).change({"title": "My shallow tree"})
    page.reload()
    page.locator(f".st-key-run-{first.id}").get_by_role("button", name="More").click()
    press(page, "Delete…")
    dialog = page.get_by_role("dialog").filter(has_text="Delete this run?")
    expect(dialog).to_contain_text(re.compile("1 step that was not.*stay.*My shallow", re.DOTALL))
    dialog.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("[class*=st-key-run-]")).to_have_count(1)
    assert [one.id for one in own.latest() if one.id not in demo_examples()] == steps[:1]
    back = own.step(own.get(steps[0]), spec)
    assert own.settings_tried(own.get(back)) == 3
