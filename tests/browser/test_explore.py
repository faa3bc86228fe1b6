"""Moving sliders, coming back, and comparing: a visitor who does not go in a straight line."""

import re

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from mia_engine.runs.manager import Runs
from mia_engine.spec.presets import build_spec
from tests.browser.steps import (
    chart,
    choose,
    downloaded,
    finished,
    launch,
    open_tab,
    press,
    run_of,
    settle,
)

TREE = {"data": {"dataset": "anes96"}, "model": "decision-tree", "shadows": {"count": 4}}
TREE |= {"attacks": ["loss", "lira-online"]}


@pytest.fixture
def runs(dashboard):
    return Runs(dashboard.home)


@pytest.fixture
def ended(runs):
    def audit(**more):
        return list(runs.follow(runs.launch(build_spec(TREE | more))))[-1].id

    return audit


def curve_names(page):
    return chart(page, "roc").evaluate("plot => plot.data.map(one => one.name)")


def test_a_slider_leaves_a_ghost_a_line_and_a_trail(page, runs, ended):
    first = ended()
    page.goto(f"/results?run={first}")
    expect(page.get_by_role("img", name=re.compile("of 100 are marked"))).to_have_count(2)
    page.get_by_role("slider", name="Depth").press("Home")
    expect(page.locator(".change")).to_contain_text(re.compile("no limit → 1: members found"))
    finished(page)
    assert any("before" in str(name) for name in curve_names(page))
    # The slider has kept the keyboard.
    page.keyboard.press("ArrowRight")
    expect(page.locator(".change")).to_contain_text(re.compile("Depth 1 → 2: .*within noise"))
    finished(page)
    step = run_of(page)
    page.reload()
    expect(page.locator(".change")).to_contain_text("Depth 1 → 2")
    assert len(runs.trail(runs.get(first))) == 3 and step not in [one.id for one in runs.listed()]
    page.get_by_role("radio", name="Start").click()
    expect(page.locator(".change")).to_contain_text("Depth 2 → no limit")
    page.go_back()
    expect(page.locator(".change")).to_contain_text("Depth 1 → 2")

    press(page, "Keep this step")
    expect(page.get_by_text("picked from 3 that were tried")).to_be_visible()
    settle(page)
    page.get_by_role("link", name="Compare the steps").click()
    expect(chart(page, "overlay")).to_be_visible()
    assert chart(page, "sweep").evaluate("plot => plot.data[0].x") == ["1", "2", "no limit"]
    page.go_back()
    press(page, "Confirm on a fresh split")
    page.wait_for_url(lambda url: step not in url)
    finished(page)
    page.goto("/runs?find=depth+2+tree")
    expect(page.locator("[class*=st-key-run-]")).to_have_count(1)


def test_compare_names_runs_and_shows_what_only_one_model_has(page, ended):
    tree, line = ended(), ended(model={"name": "logistic-regression", "c": 0.1})
    page.goto(f"/compare?runs={tree}")
    choose(page, "New version", "Logistic regression on anes96")
    page.get_by_text("The settings that differ").click()
    expect(page.get_by_role("row", name="Depth no limit –")).to_be_visible()
    assert f"{tree}%2C{line}" in page.url


def test_the_form_keeps_what_was_changed(page, runs):
    page.goto("/audit?dataset=anes96&model=decision-tree&shadows.count=4")
    page.get_by_text("Tune the model and the data").click()
    page.get_by_role("slider", name="Depth").press("Home")
    settle(page)
    choose(page, "Preset", "Paper: overfitting")
    page.reload()
    expect(page.get_by_text(re.compile("Not the defaults: Depth 1 "))).to_be_visible()
    page.get_by_text("Defences, studies and your tolerance").click()
    settle(page)
    page.get_by_text("The study of overfitting").click()
    expect(page).to_have_url(re.compile("study.sweep=false"))
    settle(page)
    page.get_by_role("slider", name="Members found").press("End")
    expect(page.get_by_text("to be within 50% takes about")).to_be_visible()
    spec = runs.folder(launch(page)).spec()
    assert (spec.model.max_depth, spec.study.sweep, "zero-one" in spec.attacks) == (1, "", True)
    page.go_back()
    expect(page.get_by_text(re.compile("Not the defaults: Depth 1 "))).to_be_visible()

    page.goto("/audit?model=mlp&mlp.width=32&attack.colluding=true")
    expect(page.get_by_text(re.compile("Not the defaults: Width 32 · Epochs 100"))).to_be_visible()
    expect(page.get_by_text("needs other defaults: epochs 60 → 100")).to_be_attached()
    page.goto("/audit?dataset=breast-cancer&data.subjects=1000")
    expect(page.get_by_text("has only 569 records")).to_be_visible()
    expect(page.get_by_role("button", name="Launch")).to_have_count(0)


def test_running_again_shows_all_that_it_carries(page, runs, ended):
    study = {"sweep": "max_depth", "values": "1,2", "splits": 2}
    page.goto(f"/audit?like={ended(defence={'labels_only': True}, study=study)}")
    expect(page.get_by_text(re.compile("Not the defaults: Labels only on"))).to_be_visible()
    choose(page, "Model", "knn")
    page.get_by_text("Defences, studies and your tolerance").click()
    expect(page.get_by_text("does not suit this model")).to_be_visible()
    page.get_by_text("Labels only", exact=True).click()
    spec = runs.folder(launch(page)).spec()
    assert (spec.recipe.name, spec.defence.labels_only, spec.study.sweep) == ("knn", False, "")


def test_back_returns_to_the_same_run_and_the_same_lesson(page, runs, ended):
    older, _ = ended(seed=5), ended(seed=6)
    page.goto(f"/results?run={older}&view=Report")
    expect(page.get_by_text("Seed 5")).to_be_visible()
    page.get_by_role("link", name="Runs").click()
    page.wait_for_url("**/runs")
    settle(page)
    page.go_back()
    expect(page.get_by_text("Seed 5")).to_be_visible()

    page.goto("/learn?lesson=4")
    before = len(runs.latest())
    page.get_by_role("button", name="Run this audit").dblclick()
    page.wait_for_url("**/results?run=*")
    settle(page)
    assert len(runs.latest()) == before + 1
    runs.cancel(run_of(page))
    page.go_back()
    expect(page.get_by_text("Lesson 4 of")).to_be_visible()


def test_a_run_that_is_deleted_while_it_is_watched_says_so(page, runs):
    run = runs.launch(build_spec(TREE | {"model": "random-forest", "shadows": {"count": 1024}}))
    page.goto(f"/results?run={run}")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    runs.delete(run)
    expect(page.get_by_text("There is no run")).to_be_visible()


def test_a_review_is_kept_and_what_was_just_typed_is_in_the_report(page, runs, ended):
    run, other = ended(seed=7), ended(seed=8)
    page.goto(f"/results?run={run}&view=Report")
    page.get_by_role("slider", name="Members found").press("End")
    expect(page.get_by_text("You tolerate at most 50% of").first).to_be_visible()
    settle(page)
    for turn in range(2):
        page.get_by_role("textbox", name="Notes").fill(f"Typed just now, number {turn}.")
        text = "".join(
            one.extract_text() for one in PdfReader(downloaded(page, "PDF report")).pages
        )
        assert f"Typed just now, number {turn}." in text and "at most 50%" in text
    page.get_by_role("textbox", name="Title").fill("Spring review")
    open_tab(page, "Who is at risk?")
    expect(page.get_by_role("heading", name="Spring review")).to_be_visible()
    choose(page, "Group by", "educ")
    page.get_by_text("Protected: always in the report").click()
    settle(page)
    page.goto(f"/results?run={other}")
    expect(page.get_by_role("button", name="Set your tolerance")).to_be_visible()
    review = runs.review(run).read()
    assert (review.tolerance.tpr, review.groups.columns) == (0.5, ("educ",))
    page.goto("/runs?find=spring")
    press(page, "More")
    assert downloaded(page, "Export").read_bytes().startswith(b"PK")
