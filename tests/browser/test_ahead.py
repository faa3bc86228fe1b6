"""A slider's next stops are computed while a visitor reads, by the real worker."""

import time

from playwright.sync_api import expect

from mia_engine.runs.ahead import shelf, wishes
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.spec.presets import build_spec
from tests.browser.conftest import new_visitor, serving
from tests.browser.steps import finished, run_of

TREE = {"data": {"dataset": "anes96", "records": 400}, "attacks": ["loss"]}
TREE |= {"model": {"name": "decision-tree", "max_depth": 4}}


def until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_move_finds_its_stop_ready_and_the_work_ends_with_the_visit(browser, home, monkeypatch):
    monkeypatch.setenv("MIA_AHEAD", "1")
    runs = Runs()
    store, first = runs.store, runs.launch(build_spec(TREE))

    def ready():
        return {one.name for one in store.ahead.glob("[0-9]*") if shelf.is_ready(store, one.name)}

    with serving(home) as dashboard:
        page = new_visitor(browser, dashboard.url)
        page.goto(f"/results?run={first}")
        finished(page)
        # Two depths, one size of leaf, and two signals.
        until(lambda: len(ready()) == 5)
        before = ready()
        assert [one.id for one in runs.latest()] == [first]

        page.get_by_role("slider", name="Depth").press("ArrowRight")
        expect(page.locator(".change")).to_contain_text("Depth 4 → 5: members found")
        step = runs.get(run_of(page))
        assert step.id in before and (step.state, step.pid) == (State.FINISHED, None)
        until(lambda: len(ready()) == 4 and not ready() & before)

        page.get_by_role("link", name="Runs").first.click()
        until(lambda: not wishes.standing(store))
        page.go_back()
        until(lambda: wishes.standing(store))
        page.context.close()
        until(lambda: not wishes.standing(store))
