"""Looking a patient up, and asking for more shadows."""

from playwright.sync_api import expect

from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec
from tests.browser.steps import chart, downloaded, finished, press, run_of, settle
from tests.test_people import patients


def test_too_few_shadows_then_more_then_a_look_up(page, dashboard, tmp_path):
    table = patients(150, 3).replace({"patient": {"P-0002": "*P*<b>2"}})
    table.to_csv(path := tmp_path / "visits.csv", index=False)
    draft = {"data": {"file": str(path), "label": "ill", "person": "patient"}}
    draft |= {"model": {"name": "decision-tree"}, "shadows": {"count": 4}}
    first = Runs(dashboard.home).launch(build_spec(draft | {"attacks": ["lira-online"]}), workers=1)
    page.goto(f"/results?run={first}&view=Own+risk")
    finished(page)
    expect(page.get_by_text("needs at least 8 shadow models")).to_be_visible()
    press(page, "Measure with 16 shadows")
    expect(chart(page, "own-risk-shares")).to_be_visible()
    finished(page)
    assert run_of(page) != first

    page.get_by_role("textbox", name="Person").fill("*nobody*")
    page.keyboard.press("Enter")
    expect(page.get_by_text("has the person '*nobody*'")).to_be_visible()
    press(page, "Set your tolerance")
    expect(page.get_by_role("slider", name="Members found")).to_be_visible()
    page.keyboard.press("Escape")
    settle(page)
    expect(page.get_by_role("textbox", name="Person")).to_have_value("*nobody*")
    page.get_by_role("textbox", name="Person").fill("*P*<b>2")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Their own AUC is")).to_be_visible()
    assert "%3Cb" not in page.url and "<b" not in page.url
    page.reload()
    expect(page.get_by_role("textbox", name="Person")).to_have_value("*P*<b>2")
    expect(page.get_by_text("Their own AUC is")).to_be_visible()
    assert downloaded(page, "CSV").read_text().startswith("of,own_auc_above,share,low,high")
