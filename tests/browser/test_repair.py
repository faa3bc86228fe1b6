"""From a model that is beyond its tolerance to a repaired one."""

import hashlib
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from mia_engine.cli.commands import app
from mia_engine.runs import worker
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Lane
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec
from tests.browser.steps import chart, choose, downloaded, open_tab, press, settle

WITHIN = "A repaired model is within your tolerance"


@pytest.fixture(scope="module")
def dashboard(idle_dashboard):
    return idle_dashboard


def work_through(runs):
    while any(worker.run_next(runs.store, lane) for lane in Lane):
        pass


def test_a_search_is_stopped_carried_on_and_followed_by_the_review(
    page, dashboard, people, tmp_path, monkeypatch
):
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    monkeypatch.setattr(worker, "default_workers", lambda: 1)
    people(1000).to_csv(tmp_path / "people.csv", index=False)
    keys = {"data.file": str(tmp_path / "people.csv"), "data.label": "risk", "shadows.count": 8}
    keys |= {"model.name": "random-forest", "model.trees": 10, "attacks": "loss,stacked"}
    keys |= {"tolerance.tpr": 0.3, "tolerance.fpr": 0.1}
    runs = Runs()
    run = runs.launch(build_spec(from_keys(keys.items())))
    runs.review(run).change({"release": "served"})
    work_through(runs)

    page.goto(f"/results?run={run}")
    press(page, "Repair the model")
    press(page, "Cancel them")
    expect(page.get_by_text("The search is not finished")).to_be_visible()
    runs.review(run).change({"tolerance.tpr": 0.11})
    page.reload()
    expect(page.get_by_text("The records are too few to confirm a repair")).to_be_visible()
    printed = CliRunner().invoke(app, ["show", run]).stdout
    assert "Use more records" in printed and "To finish the search" not in printed
    runs.review(run).change({"tolerance.tpr": 0.3})
    page.reload()
    press(page, "Carry on")
    expect(page.get_by_text("runs to go")).to_be_visible()
    assert len({one.batch for one in runs.latest() if one.batch}) == 1
    page.get_by_role("link", name="Back to the audit").click()
    expect(page.get_by_text("Wait for the trials to end")).to_be_visible()
    # One trial and its confirmation are enough for the screens.
    for one in runs.latest():
        if one.batch and runs.folder(one.id).spec().repair.method != "coarse":
            runs.cancel(one.id)
    work_through(runs)
    expect(page.get_by_text(WITHIN)).to_be_visible()
    expect(page.get_by_text("Beyond your tolerance")).to_be_visible()
    expect(page.get_by_role("button", name="Repair the model")).to_have_count(0)
    assert all(one.confirms or one.id == run for one in runs.listed())

    printed = CliRunner().invoke(app, ["show", run]).stdout
    assert WITHIN in printed and "Next step: Release the repaired model" in printed

    press(page, "Get the repaired model")
    expect(chart(page, "defences").get_by_text("The original")).to_be_visible()
    expect(page.get_by_role("cell", name="within (chosen)")).to_have_count(1)
    choose(page, "Rank usefulness by", "Log loss")
    expect(chart(page, "defences").get_by_text("Change in test log loss")).to_be_visible()
    assert runs.review(run).read().measure == "log-loss"
    released = ZipFile(downloaded(page, "The model and its report"))
    digest, name = released.read("release/SHA256SUMS").decode().split()
    assert hashlib.sha256(released.read(f"release/{name}")).hexdigest() == digest
    assert set(released.namelist()) == {
        f"release/{one}" for one in (name, "SHA256SUMS", "report.pdf")
    }

    page.get_by_role("link", name="own audit").click()
    expect(page.get_by_text("This is a repaired model.")).to_be_visible()
    settle(page)
    expect(page.get_by_role("link", name="Run again")).to_have_count(0)
    open_tab(page, "The repair")
    assert "private/audit.mia" in ZipFile(downloaded(page, "The audit and the script")).namelist()

    runs.review(run).change({"tolerance.tpr": 0.15})
    page.get_by_role("link", name="The original’s audit").click()
    expect(page.get_by_role("button", name="See the repairs")).to_be_visible()
    expect(page.get_by_text(WITHIN)).to_have_count(0)
    press(page, "See the repairs")
    press(page, "Compare others")
    expect(page.get_by_role("combobox", name="Old version")).to_be_visible()
