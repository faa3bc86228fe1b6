"""A result says what is really short, names controls and not flags, and keeps its lists folded."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from mia_engine.runs import worker
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Lane
from mia_engine.spec.presets import build_spec
from tests.browser.conftest import without_workers
from tests.browser.steps import unfold


@pytest.fixture
def finished_run(dashboard, tmp_path, monkeypatch):
    """Audit a table of predictions in this process, and return the run's ID."""
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    runs = Runs(dashboard.home)

    def audit(table, **draft):
        table.to_csv(path := tmp_path / "outputs.csv", index=False)
        data = {"predictions": str(path), "drawn": "random"}
        run = runs.launch(build_spec({"data": data, "attacks": ["loss"]} | draft), workers=1)
        while any(worker.run_next(runs.store, lane) for lane in Lane):
            pass
        return run

    with without_workers(dashboard.home):
        yield audit


def test_a_total_leak_among_few_non_members_reads_as_what_it_is(page, finished_run, predictions):
    run = finished_run(predictions(300, exposed=1.0), tolerance={"tpr": 0.05})
    page.goto(f"/results?run={run}")
    expect(page.get_by_text("300 non-members are too few for this rate")).to_be_attached()
    things = unfold(page)
    expect(things).to_contain_text("set “Against this attacker” to “One with no shadow models”")
    said = page.get_by_test_id("stMain").text_content() + things.text_content()
    assert not re.search(r"tolerance\.attacker|too few records|no more than guessing|−0\.00", said)


def test_small_groups_are_counted_and_their_list_is_one_click_away(page, finished_run, predictions):
    # The column is named like one of our keys.
    table = predictions(300).assign(**{"data.person": np.tile(list("ABCDEFGHIJKL"), 50)})
    page.goto(f"/results?run={finished_run(table)}&view=Who+is+at+risk")
    view = page.get_by_role("tabpanel")
    folded = view.get_by_test_id("stExpander").filter(has_text="12 groups are too small to test.")
    expect(folded).to_be_visible()
    expect(page.get_by_text("data.person is L")).to_be_hidden()
    folded.locator("summary").click()
    expect(folded.get_by_text("data.person is A")).to_be_visible()
    expect(folded.locator("tr")).to_have_count(1 + 12)
    members = folded.locator("th abbr").first
    expect(members).to_have_attribute("title", "Records that the model was trained on.")
