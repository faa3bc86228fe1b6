"""Home's examples open on what their texts promise. Each is run small here, at its own address."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from mia_engine.api import _run_here
from mia_engine.runs.manager import Runs
from mia_engine.spec.drafts import from_keys, merged
from mia_engine.spec.spec import Spec
from mia_engine.ui.examples import examples
from tests.browser.conftest import without_workers
from tests.browser.steps import chart
from tests.generative.conftest import one_thread, tickets, write_lines  # noqa: F401


@pytest.fixture
def opened(page, dashboard, monkeypatch):
    """Run an example with these keys changed, open it as Home does, and give its result."""
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    page.set_viewport_size({"width": 1366, "height": 768})

    def run(title, keys):
        (example,) = (one for one in examples() if one.title == title)
        spec = Spec.from_draft(merged(example.spec.to_draft(), from_keys(keys.items())))
        _run_here(spec, {}, save=True, workers=1)
        runs = Runs(dashboard.home)
        latest = runs.latest()[0].id
        page.goto(f"/results?{urlencode({'run': latest} | example.query)}")
        return runs.folder(latest).result()

    with without_workers(dashboard.home):
        yield run


def test_the_model_that_recites_opens_on_a_recital_with_its_details_masked(page, opened, tmp_path):
    texts = write_lines(tmp_path / "texts.jsonl", [{"text": one} for one in tickets(16)])
    few = {"data.dataset": "", "data.file": texts, "data.records": 0, "canaries.count": 0}
    # So few texts make one step an epoch, and the example takes about a hundred steps.
    few |= {"model.epochs": 30, "attacks": ["loss"], "optional_attacks": []}
    counts = opened("A model that recites", few).extraction.counts
    assert counts.members.share > 0.5 and counts.non_members.completed == 0
    passages = page.locator(".passage")
    expect(passages).to_have_count(3)
    for one in passages.all():
        expect(one).to_be_in_viewport(ratio=1)
    given, true, written = passages.all_inner_texts()
    assert given and true == written == passages.last.locator("mark").inner_text()
    assert written.endswith("•••-••••")
    page.get_by_text("Unmask personal details").click()
    expect(passages.last).to_contain_text("555-")


def test_the_attack_on_a_network_opens_on_a_member_and_its_nudge(page, opened):
    few = {"data.records": 120, "shadows.count": 4, "study.indicators": False}
    opened("Attacking a neural network", few | {"attacks": ["lira-online", "amia"]})
    expect(page.get_by_text("was a member")).to_be_in_viewport()
    pictures = page.locator(".st-key-record-pictures img")
    expect(pictures).to_have_count(3)
    for size in ({"width": 1366, "height": 768}, {"width": 390, "height": 1400}):
        page.set_viewport_size(size)
        for one in pictures.all():
            expect(one).to_be_in_viewport(ratio=0.99)


def test_the_secret_opens_on_the_guesses(page, opened):
    assert opened("Guessing a secret", {"model.trees": 10}).attribute.column == "PID"
    expect(page.get_by_role("cell", name="Without the model")).to_be_in_viewport(ratio=1)


def test_overfitting_opens_on_a_curve_that_follows_the_theory(page, opened):
    study = opened("Overfitting leaks", {"study.splits": 4, "attacks": ["loss"]}).overfitting
    found = [one.advantage["known"] for one in study.points]
    assert found[-1].mean > found[0].mean + 0.5
    assert [one.mean for one in found] == pytest.approx([one.predicted for one in found], abs=0.15)
    expect(chart(page, "advantage")).to_be_in_viewport(ratio=1)


def test_the_saboteur_opens_on_curves_where_only_the_key_holder_finds_anyone(page, opened):
    few = {"data.records": 400, "attacks": ["loss", "colluding"]}
    attacks = opened("A saboteur's training", few).working
    assert attacks["loss"].auc < 0.65 and attacks["colluding"].auc > 0.95
    expect(chart(page, "roc")).to_be_in_viewport(ratio=1)
