"""The one card above the plots: what fits on the first screen, and that nothing below it moves."""

import re

import numpy as np
import pytest
import skops.io
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeClassifier

from benchmarks.shifted import shifted
from mia_engine import audit, audit_predictions, audit_synthetic
from mia_engine.runs import worker
from mia_engine.runs.store import Lane, State
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.keys import with_settings
from mia_engine.spec.presets import build_spec
from tests.browser.steps import chart, press, run_of, unfold
from tests.generative.test_texts import scores_table
from tests.synthetic import tables
from tests.test_people import FEATURES, patients

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
AN_ID = re.compile(r"[0-9]{8}-[0-9a-f]{8}")
TREE = {"data.dataset": "anes96", "model.name": "decision-tree", "attacks": "loss"}
# The boxes of the card, the sliders and the ROC, and how many of the card's texts are cut off.
MEASURE = """() => {
  const all = (what) => [...document.querySelectorAll(what)];
  const boxes = (what) => all(what).map((one) => one.getBoundingClientRect().toJSON());
  const texts = all(".st-key-answer :is(.said, .then), .st-key-next-step button p");
  const isCut = (one) =>
    one.scrollHeight > one.clientHeight + 1 || one.scrollWidth > one.clientWidth + 1;
  return {
    card: boxes(".verdict"),
    sliders: boxes(".st-key-sliders :is([data-testid=stSlider], [data-testid=stSelectbox])"),
    roc: boxes(".st-key-roc"),
    cut: texts.filter(isCut).length,
  };
}"""


@pytest.fixture(scope="module")
def dashboard(idle_dashboard):
    return idle_dashboard


def work_through(runs):
    while any(worker.run_next(runs.store, lane) for lane in Lane):
        pass


def launched(runs, keys):
    return runs.launch(build_spec(from_keys(keys.items())))


def every_kind(runs, folder):
    """A small run of each kind of subject, and a step with eleven sliders."""
    visits, rows = patients(150, 4), tables.patients(400)
    train, test = visits[:300], visits[300:]
    model = DecisionTreeClassifier(random_state=0).fit(train[FEATURES], train["ill"])
    skops.io.dump(model, folder / "model.skops")
    files = tables.written(folder, {"data.label": "ill", "attacks": "loss"}, train=train, test=test)
    drifted = shifted(0, shift=0.6, lift=0.5).assign(month=np.arange(2000) // 250)
    limit = {"tolerance.tpr": 0.05}
    boosted = {"model.name": "lightgbm", "model.trees": 10, "attacks": "loss,stacked"}
    generated = {"data.dataset": "anes96", "generator.name": "trees", "attacks": "distance"}
    kinds = {
        "trained here": launched(runs, TREE | boosted | {"shadows.count": 4} | limit),
        "regression": launched(runs, TREE | {"data.dataset": "diabetes"}),
        "people in a file": launched(runs, files | {"target.file": str(folder / "model.skops")}),
        "repaired": launched(runs, TREE | {"repair.method": "coarse"} | limit),
        "generated table": launched(runs, generated),
    }
    work_through(runs)
    origin = runs.get(kinds["regression"])
    shallow = with_settings(runs.folder(origin.id).spec(), {"model.max_depth": 4})
    kinds["kept step"] = runs.step(origin, shallow)
    work_through(runs)
    runs.keep(kinds["kept step"])
    origin = runs.get(kinds["trained here"])
    more = {"attacks": "loss,stacked,rmia,quantile,ensemble"}
    kinds["many sliders"] = runs.step(origin, with_settings(runs.folder(origin.id).spec(), more))
    runs.cancel(kinds["many sliders"])
    sides = [(one[[*FEATURES, "patient"]], one["ill"]) for one in (train, test)]
    made = {
        "Python object": audit(model, *sides, ["loss"], settings={"data.person": "patient"}),
        "outputs with drift": audit_predictions(drifted, ["loss"], settings=limit),
        "generative": audit_predictions(scores_table(lift=1, count=240)),
        "given table": audit_synthetic(rows[:200], rows[:200], rows[200:], ["distance"]),
    }
    return kinds | {kind: one.to_dict()["run"] for kind, one in made.items()}


def open_run(page, run):
    """As Back or Forward would, which spares loading the page again."""
    page.evaluate(f"history.pushState(null, '', '/results?run={run}')")
    page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")
    page.locator(f'h1[data-run="{run}"]').wait_for()
    drawn(page)


def drawn(page):
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    expect(page.locator('[data-stale="true"], [data-testid="stSkeleton"]')).to_have_count(0)


def test_every_kind_of_subject_fits_the_first_screen(page, runs, tmp_path):
    kinds, heights = every_kind(runs, tmp_path), set()
    page.goto("/results")
    page.locator(".verdict").wait_for()
    for kind, run in kinds.items():
        page.set_viewport_size(LAPTOP)
        open_run(page, run)
        expect(chart(page, "roc").last).to_be_visible()
        seen = page.evaluate(MEASURE)
        assert len(seen["card"]) == 1 and not seen["cut"], kind
        assert seen["sliders"] or kind in ("repaired", "Python object", "given table"), kind
        for box in (*seen["card"], *seen["sliders"], *seen["roc"]):
            assert box["top"] > 0 and box["bottom"] <= 768 and box["right"] <= 1366, kind
        assert not AN_ID.search(page.get_by_test_id("stMain").inner_text()), kind
        page.set_viewport_size(PHONE)
        narrow = page.evaluate(MEASURE)
        assert not narrow["cut"] and narrow["card"][0]["bottom"] <= 844, kind
        expect(page.get_by_role("tab", name="Report")).to_be_in_viewport(ratio=0.9)
        heights.add((seen["card"][0]["bottom"], narrow["card"][0]["height"]))
    assert len(heights) == 1

    open_run(page, kinds["outputs with drift"])
    expect(unfold(page)).to_contain_text("What differed")


def test_no_slider_moves_in_the_whole_life_of_a_step(page, runs):
    first = launched(runs, TREE | {"attacks": "loss,zero-one"})
    work_through(runs)
    page.goto(f"/results?run={first}")
    card, places = page.locator(".st-key-answer"), {"laptop": [], "phone": []}

    def shows(words):
        expect(card).to_contain_text(words)
        drawn(page)
        for name, size in (("phone", PHONE), ("laptop", LAPTOP)):
            page.set_viewport_size(size)
            page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
            seen = page.evaluate(MEASURE)
            assert len(seen["sliders"]) == 3 and not seen["cut"], (name, words)
            places[name].append([one["top"] for one in seen["sliders"]])

    shows("Verdict: leak")
    page.get_by_role("slider", name="Depth").press("Home")
    shows("No verdict yet")
    step = run_of(page)
    runs.store.update(step, only_if=State.QUEUED, state=State.FAILED, error="It broke. " * 90)
    shows("This run failed")
    press(page, "Resume")
    shows("No verdict yet")
    press(page, "Cancel")
    shows("This run was cancelled")
    press(page, "Resume")
    expect(card).to_contain_text("No verdict yet")
    work_through(runs)
    shows("Verdict: no evidence")
    press(page, "Keep this step")
    shows("Confirm on a fresh split")
    page.get_by_role("radio", name="Start").click()
    press(page, "Choose a tolerance")
    page.get_by_role("slider", name="Members found").press("ArrowRight")
    shows("You tolerate at most")
    assert all(each == [each[0]] * len(each) for each in places.values()), places
