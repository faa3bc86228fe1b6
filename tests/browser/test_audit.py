"""A newcomer's path, from the catalogue to the plots."""

import psutil
from playwright.sync_api import expect

from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec
from tests.browser.steps import (
    chart,
    choose,
    finished,
    launch,
    new_audit,
    open_tab,
    press,
    run_of,
    settle,
    unfold,
)


def result_of(dashboard, run):
    return RunFolder(dashboard.home / "runs" / run).result().to_json()


def test_empty_pages_say_what_to_do(page):
    for path in ("/results", "/runs"):
        page.goto(path)
        expect(page.get_by_text("There are no runs yet.")).to_be_visible()
    page.goto("/results?run=../../etc")
    expect(page.get_by_text("There is no run")).to_be_visible()


def test_an_audit_ends_with_the_verdict_and_three_plots(page, dashboard, real_data):
    dataset = "german-credit"
    new_audit(page)
    choose(page, "Dataset", dataset)
    page.get_by_text("Tune the model and the data").click()
    page.get_by_role("slider", name="Trees").press("ArrowLeft")
    settle(page)
    run = launch(page)
    finished(page, "leak")
    for key in ("roc", "rta", "subsets"):
        expect(chart(page, key).locator(".scatterlayer .trace").first).to_be_attached()
        expect(chart(page, key)).to_be_in_viewport(ratio=1)
    assert chart(page, "roc").evaluate("plot => plot.layout.xaxis.type") == "log"
    result = result_of(dashboard, run)
    assert (result["spec"]["model"]["trees"], result["spec"]["data"]["dataset"]) == (50, dataset)
    expect(unfold(page, "in full")).to_contain_text(result["verdict"]["summary"])


def test_exploring_a_result_and_adding_an_attack(page, dashboard):
    page.goto("/")
    page.locator(".st-key-example-1 button").click()
    finished(page, "leak")
    expect(page.get_by_role("cell", name="age over 58")).to_be_in_viewport()
    expect(page.get_by_text("Groups that leak more than the rest")).to_be_in_viewport()
    first = run_of(page)

    open_tab(page, "Who is at risk?", "Who is caught")
    expect(chart(page, "histogram")).to_be_visible()
    page.get_by_role("slider", name="Threshold").press("End")
    expect(page.get_by_text("471 of 471 (100%)")).to_be_visible()

    open_tab(page, "How was it measured?", "Subsets")
    expect(page.get_by_role("heading", name="Subset 1: age")).to_be_visible()
    chart(page, "subsets").scroll_into_view_if_needed()
    point = chart(page, "subsets").locator(".scatterlayer .point").nth(2).bounding_box()
    page.mouse.click(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2, delay=100)
    expect(page.get_by_role("heading", name="Subset 3: age")).to_be_visible()
    assert "subset=3" in page.url

    open_tab(page, "Who is at risk?")
    choose(page, "Group by", "educ")
    expect(page.get_by_role("cell", name="educ is 3")).to_be_visible()
    open_tab(page, "How was it measured?", "One record")
    expect(chart(page, "in-and-out")).to_be_visible()

    page.get_by_role("link", name="Run again with changes").click()
    page.get_by_text("Choose and tune the attacks").click()
    for title in ("Ensemble", "RMIA"):
        page.get_by_test_id("stCheckbox").get_by_text(title).click()
        settle(page)
    choose(page, "Signal", "modified-entropy")
    launch(page)
    expect(page.get_by_text("16 of the shadow models came from the cache")).to_be_visible()
    finished(page)
    again = result_of(dashboard, run_of(page))
    assert (again["shadows"]["trained"], again["spec"]["loss"]["signal"]) == (0, "modified-entropy")
    before = set(result_of(dashboard, first)["attacks"])
    assert set(again["attacks"]) ^ before == {"ensemble", "rmia"} and "rmia" not in before

    open_tab(page, "What would fix it?", "Sweep a setting")
    choose(page, "Setting", "shadows.count")
    page.get_by_label("Values, with commas").fill("4, 8")
    page.keyboard.press("Enter")
    settle(page)
    press(page, "Run the sweep")
    for key in ("sweep", "trade-off", "overlay"):
        expect(chart(page, key)).to_be_visible()


def test_cancel_resume_and_delete(page, dashboard):
    # It takes minutes, so that it cannot end before the click.
    new_audit(page, "ensemble", "learned", "stacked", dataset="anes96", **{"shadows.count": 1024})
    long = launch(page)
    runs = Runs(dashboard.home)
    small = {"data": {"dataset": "anes96"}, "model": "decision-tree", "attacks": ["loss"]}
    # One of a batch waits its turn, however short it is.
    run = runs.launch(build_spec(small), batch="sweep-1")
    assert runs.cancel(run)
    press(page, "Cancel")
    expect(page.get_by_role("heading", name="This run was cancelled")).to_be_visible()
    assert runs.get(long).state == "cancelled"
    page.goto(f"/results?run={run}")
    press(page, "Resume")
    finished(page)
    page.goto(f"/runs?find={run}")
    expect(page.locator(f".st-key-run-{run}")).to_have_count(1)
    press(page, "More")
    press(page, "Delete…")
    page.get_by_role("dialog").get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator(f".st-key-run-{run}")).to_have_count(0)


def test_the_picker_explains_what_cannot_be_done(page):
    page.goto("/audit")
    page.get_by_text("Choose and tune the attacks").click()
    expect(page.get_by_role("checkbox", name="E-AMIA")).to_be_disabled()
    expect(page.get_by_text("It needs input gradients").first).to_be_visible()
    choose(page, "Model", "cnn")
    expect(page.get_by_role("checkbox", name="E-AMIA")).to_be_enabled()
    page.get_by_text("Tune the model and the data").click()
    expect(page.get_by_role("slider", name="Epochs").first).to_be_visible()
    expect(page.get_by_role("slider", name="Keys")).to_have_count(0)
    page.get_by_test_id("stCheckbox").get_by_text("Colluding").click()
    expect(page.get_by_role("slider", name="Keys")).to_be_visible()


def test_the_dashboard_never_loads_the_heavy_libraries(page, dashboard):
    page.goto("/audit")
    choose(page, "Dataset", "sst-2")
    expect(page.get_by_role("button", name="Launch")).to_be_visible()
    choose(page, "Model", "xgboost")
    mapped = " ".join(one.path for one in psutil.Process(dashboard.process.pid).memory_maps())
    assert "numpy" in mapped
    assert [name for name in ("libtorch", "libxgboost", "tokenizers") if name in mapped] == []


def test_each_study_starts_from_the_screen(page):
    new_audit(
        page, "ensemble", "learned", "stacked", dataset="breast-cancer", model="decision-tree"
    )
    launch(page)
    finished(page)
    for button, outcome in {
        "Compare indicators": page.get_by_role("cell", name="lr-n").first,
        "Run the transfer": chart(page, "transfer"),
        "Run the splits": chart(page, "advantage"),
    }.items():
        open_tab(page, "How was it measured?", "Studies")
        before = run_of(page)
        press(page, button)
        page.wait_for_url(lambda url, before=before: before not in url)
        expect(outcome).to_be_visible()
        finished(page)
    page.goto("/runs")
    press(page, "Cache")
    press(page, "Clear it")
    expect(page.get_by_text("Trained models take 0 MB")).to_be_visible()
