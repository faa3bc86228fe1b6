"""New audit keeps what was entered, drops what has gone stale, and launches what it shows."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from mia_engine import audit_synthetic
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec
from mia_engine.spec.review import RELEASES
from tests.browser.steps import choose, launch, settle, upload
from tests.synthetic.tables import patients


@pytest.fixture(scope="module")
def dashboard(idle_dashboard):
    return idle_dashboard


@pytest.fixture
def runs(dashboard):
    return Runs(dashboard.home)


def held(page, slot):
    return page.locator(f".st-key-upload-{slot}")


def message_beside(page, role, name):
    """The error in the smallest box that holds this control."""
    control = page.get_by_role(role, name=name, exact=True)
    box = page.get_by_test_id("stVerticalBlock").filter(has=control).last
    return box.get_by_test_id("stAlertContentError")


def enter(page, name, text):
    page.get_by_role("textbox", name=name).fill(text)
    page.keyboard.press("Enter")


def role_in(page, row):
    return page.get_by_test_id(f"glide-cell-1-{row}")


def give_role(page, row, role):
    """The grid is a canvas, which ignores a click until it has been drawn."""
    grid = page.get_by_test_id("stDataFrame")
    selected = role_in(page, row).and_(page.locator("[aria-selected=true]"))
    role_in(page, row).wait_for(state="attached")
    for _ in range(10):
        spot = {"x": grid.bounding_box()["width"] * 0.4, "y": 35 * row + 52}
        grid.click(position=spot, delay=50)
        with suppress(PlaywrightTimeoutError):
            selected.wait_for(state="attached", timeout=3000)
            break
    page.keyboard.press("Enter")
    page.get_by_role("option", name=role, exact=True).click()
    settle(page)


def test_files_and_their_roles_outlast_a_reload_and_back_and_go_with_the_run(page, runs, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(240, 12))).add_prefix("gauge")
    # Each day keeps to one side, as a person's rows would.
    table["admitted"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(table.index // 4, "D")
    table["outcome"] = table["sequel"] = rng.choice(["cured", "relapsed"], 240)
    table[:120].to_csv(tmp_path / "early.csv", index=False)
    table[120:].to_csv(tmp_path / "late.csv", index=False)
    page.set_viewport_size({"width": 1280, "height": 1600})
    page.goto("/audit?source=data&own-test=true&attack.ensemble=false")
    upload(page, tmp_path / "early.csv")
    upload(page, tmp_path / "late.csv", 1)
    expect(page.get_by_role("combobox", name="whose each row")).to_have_value("None")
    choose(page, "Column to predict", "outcome")
    give_role(page, 13, "ignore")
    page.go_back()
    expect(role_in(page, 13)).to_have_text("category")
    page.go_forward()
    expect(role_in(page, 13)).to_have_text("ignore")
    settle(page)
    page.reload()
    expect(held(page, "table")).to_contain_text("early.csv")
    assert not re.search("early|outcome|sequel", page.url)
    run = launch(page)
    data = runs.folder(run).spec().data
    assert (data.label, data.ignore, data.person) == ("outcome", ("sequel",), "")
    page.go_back()
    expect(role_in(page, 13)).to_have_text("ignore")
    settle(page)

    runs.delete(run)
    assert not list(runs.store.home.rglob("*.csv"))
    page.reload()
    expect(page.get_by_text("The file that was added here is gone")).to_have_count(2)
    upload(page, tmp_path / "early.csv")
    upload(page, tmp_path / "late.csv", 1)
    expect(role_in(page, 13)).to_have_text("ignore")
    expect(page.get_by_role("combobox", name="Column to predict")).to_have_value("outcome")


def test_another_dataset_resets_what_was_chosen_for_the_last(page, runs):
    sizes = "ensemble.subset_size=200&ensemble.sample_size=100&ensemble.runs=3"
    page.goto(f"/audit?dataset=anes96&groups.columns=agee&{sizes}")
    too_large = page.get_by_role("tabpanel", name="Ensemble").get_by_test_id("stAlertContentError")
    expect(too_large).to_contain_text("“Subset size” is 200")
    page.get_by_role("slider", name="Sample size").press("End")
    expect(message_beside(page, "textbox", "Protected columns")).to_be_visible()
    expect(page.get_by_role("button", name="Launch")).to_have_count(0)
    enter(page, "Protected columns", "age")
    expect(page.get_by_role("button", name="Launch")).to_be_visible()
    choose(page, "Dataset", "breast-cancer")
    expect(page.get_by_text("changed: Protected columns · Subset size")).to_be_visible()
    spec = runs.folder(launch(page)).spec()
    ensemble = spec.attacks["ensemble"]
    assert (spec.groups.columns, ensemble.subset_size, ensemble.runs) == ((), 50, 3)


def test_a_preset_applies_whole_after_run_again(page, runs):
    earlier = {"data": {"dataset": "digits"}, "model": "mlp", "groups": {"columns": "label"}}
    runs.review(like := runs.launch(build_spec(earlier))).change({"release": "served"})
    page.goto(f"/audit?like={like}&shadows.count=4&dataset=anes96")
    choose(page, "Preset", "Paper: AMIA")
    page.get_by_text("Defences, studies and your tolerance").click()
    expect(page.get_by_role("combobox", name="Release")).to_have_value(RELEASES["served"])
    choose(page, "Release", RELEASES["published"])
    attacker = page.get_by_role("combobox", name="Against this attacker")
    expect(attacker).to_have_value("One with shadow models")
    expect(page.get_by_text("Since its file is published")).to_be_visible()
    page.set_viewport_size({"width": 1366, "height": 600})
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, main.scrollHeight)")
    assert page.get_by_role("button", name="Launch").bounding_box()["y"] > 60
    for agreement in page.get_by_text("Run it anyway").all():
        agreement.click()
    spec = runs.folder(run := launch(page)).spec()
    assert runs.review(run).read().release == "published"
    assert (spec.data.subjects, spec.shadows.count, spec.study.indicators) == (200, 100, True)
    assert (spec.recipe.name, spec.groups.columns) == ("mlp", ())


@pytest.mark.filterwarnings("ignore")
def test_an_earlier_runs_files_can_be_removed(page, runs, people, tmp_path):
    import skops.io
    from sklearn.tree import DecisionTreeClassifier

    table = people(120).dropna().drop(columns="town")
    files = {name: str(tmp_path / f"{name}.csv") for name in ("train", "test", "check")}
    for name, rows in zip(files, (table[:50], table[50:], table[:10]), strict=True):
        rows.to_csv(files[name], index=False)
    model = DecisionTreeClassifier().fit(table[["age", "loan"]][:50], table["risk"][:50])
    skops.io.dump(model, tmp_path / "model.skops")
    target = {"file": str(tmp_path / "model.skops"), "check": files.pop("check")}
    run = runs.launch(build_spec({"data": files | {"label": "risk"}, "target": target}))
    page.goto(f"/audit?like={run}")
    # This check file holds no outputs.
    expect(held(page, "check").get_by_test_id("stAlertContentError")).to_be_visible()
    held(page, "check").get_by_role("button", name="Remove").click()
    assert runs.folder(launch(page)).spec().target.check == ""
    page.go_back()
    held(page, "model").get_by_role("button", name="Remove").click()
    folder = "Or an MLflow or Hugging Face folder on this machine"
    enter(page, folder, str(tmp_path / "nowhere"))
    expect(message_beside(page, "textbox", folder)).to_contain_text("no such folder")
    expect(held(page, "test")).to_contain_text("test.csv, from the earlier run")


def test_texts_keep_their_layout_and_bad_input_leaves_the_rest(page, tmp_path):
    rows = [{"ask": f"why is {at} so", "reply": f"since {at} was"} for at in range(40)]
    pd.DataFrame(rows).to_csv(tmp_path / "chats.csv", index=False)
    page.set_viewport_size({"width": 800, "height": 1000})
    page.goto("/audit?source=texts&causal-lm.date=soon")
    switch = page.get_by_text("I have other texts, not trained on")
    assert switch.bounding_box()["height"] > 30, "It is too long for one line, and must wrap."
    upload(page, tmp_path / "chats.csv")
    choose(page, "Column of text", "Several columns")
    enter(page, "How training joined them", "{ask} {answer}")
    expect(message_beside(page, "combobox", "Column of text")).to_contain_text("'answer'")
    enter(page, "How training joined them", "{ask}? {reply}")
    expect(message_beside(page, "textbox", "Day of training")).to_be_visible()
    page.reload()
    expect(page.get_by_test_id("glide-cell-0-0")).to_have_text("why is 0 so? since 0 was")
    expect(page.get_by_role("slider", name="Members found", include_hidden=True)).to_be_attached()


def test_contents_are_masked_and_dates_are_dates(page, dashboard, monkeypatch):
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    real = patients(120)[["age", "sex", "admitted"]]
    real["contact"] = [f"desk{at % 3}@example.org" for at in range(120)]
    result = audit_synthetic(real[:60], real[:60], real[60:], ["distance"])
    page.goto(f"/results?run={result.to_dict()['run']}&view=Who is at risk")
    page.get_by_text("Show contents").click()
    grid = page.get_by_test_id("stDataFrame").last
    expect(grid).to_contain_text(re.compile(r"202\d-\d\d-\d\d•••••@•••••••"))
    page.get_by_text("Unmask personal details").click()
    expect(grid).to_contain_text("@example.org")
