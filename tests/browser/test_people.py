"""Tables of patients with many visits: naming the person, and splitting the training records."""

import skops.io
from playwright.sync_api import expect
from sklearn.ensemble import RandomForestClassifier

from mia_engine import audit_predictions
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from tests.browser.steps import (
    choose,
    finished,
    launch,
    new_audit,
    press,
    run_of,
    settle,
    unfold,
    upload,
)
from tests.test_people import FEATURES, patients

PERSON = "Column that says whose each row is"


def test_a_proposed_person_and_the_two_remedies(page, dashboard, tmp_path):
    table = patients(200, 6)
    table[:600].to_csv(tmp_path / "train.csv", index=False)
    table[600:].assign(x1=table["x1"] + 6).to_csv(tmp_path / "test.csv", index=False)
    new_audit(page, "ensemble", "stacked", source="data")
    upload(page, tmp_path / "train.csv")
    page.get_by_text("I have my own test set").click()
    settle(page)
    upload(page, tmp_path / "test.csv", 1)
    expect(page.get_by_text("seems to name people with many rows")).to_be_visible()
    choose(page, PERSON, "None")
    choose(page, "Model", "decision-tree")
    first = launch(page)
    finished(page, "inconclusive")

    unfold(page, "Other ways on")
    press(page, "Audit with patient as the person")
    page.wait_for_url(lambda url: first not in url)
    second = run_of(page)
    expect(page.get_by_text("No answer for whole people")).to_be_visible(timeout=240_000)
    finished(page, "inconclusive")

    press(page, "Audit a split of the training records")
    page.wait_for_url(lambda url: second not in url)
    finished(page, "leak")
    expect(page.get_by_text("This is a stand-in for your model.")).to_be_visible()
    expect(unfold(page, "in full")).to_contain_text("trained like yours, on 480 of its 600")
    page.keyboard.press("Escape")
    expect(page.get_by_text("80 in the training data and 20 not in it")).to_be_visible()

    page.get_by_text("Run again with changes").click()
    expect(page.get_by_role("switch", name="I have no test data")).to_be_checked()
    settle(page)


def test_a_model_with_its_training_file_alone(page, dashboard, tmp_path):
    table = patients(200, 4)
    table.to_csv(tmp_path / "train.csv", index=False)
    model = RandomForestClassifier(10, random_state=0).fit(table[FEATURES], table["ill"])
    skops.io.dump(model, tmp_path / "model.skops")
    new_audit(page, "ensemble", "stacked", source="model")
    page.get_by_text("I have no test data").click()
    settle(page)
    upload(page, tmp_path / "train.csv")
    upload(page, tmp_path / "model.skops", 1)
    run = launch(page)
    finished(page, "leak")
    result = RunFolder(dashboard.home / "runs" / run).result()
    assert (result.facts.resplit_of, result.people.non_members) == (800, 40)


def test_a_file_of_outputs_alone_asks_whether_rows_are_people(
    page, dashboard, predictions, tmp_path
):
    table = predictions(each=100)[["member", "label", "prob"]]
    files = {"first": table, "second": table[1:], "aged": table.assign(age=table.index % 7)}
    for name, one in files.items():
        one.to_csv(tmp_path / f"{name}.csv", index=False)
    question = page.get_by_role("radiogroup", name="Is each row a different person")
    yes, cost = (
        question.get_by_role("radio", name="Yes"),
        page.get_by_text("up to 20 rows a person"),
    )
    how_drawn = page.get_by_role("combobox", name="How were the two groups drawn?")

    def drawn_in(run):
        return RunFolder(dashboard.home / "runs" / run).spec().data.drawn

    new_audit(page, "ensemble", "learned", source="predictions", **{"data.drawn": "random"})
    upload(page, tmp_path / "first.csv")
    expect(question).to_be_in_viewport()
    expect(yes).not_to_be_checked()
    expect(cost).to_be_visible()
    expect(how_drawn).to_have_count(0)
    question.get_by_text("Yes").click()
    expect(cost).to_have_count(0)
    settle(page)

    page.reload()
    expect(yes).to_be_checked()
    run = launch(page)
    assert drawn_in(run) == "random"
    page.go_back()
    expect(yes).to_be_checked()
    settle(page)
    upload(page, tmp_path / "second.csv")
    expect(yes).not_to_be_checked()

    page.goto(f"/audit?like={run}")
    expect(yes).to_be_checked()
    settle(page)
    upload(page, tmp_path / "second.csv")
    expect(yes).not_to_be_checked()
    question.get_by_text("No, or not sure").click()
    settle(page)
    expect(cost).to_be_visible()
    assert drawn_in(launch(page)) == "unknown"
    page.go_back()
    page.get_by_text("The split was by time").click()
    settle(page)
    assert drawn_in(launch(page)) == "by-time"

    new_audit(page, source="predictions")
    upload(page, tmp_path / "aged.csv")
    expect(how_drawn).to_be_visible()
    expect(question).to_have_count(0)
    settle(page)


def test_one_press_answers_the_question_and_keeps_the_policy(
    page, dashboard, predictions, monkeypatch
):
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    policy = {"tolerance.tpr": "20%", "tolerance.attacker": "answers", "release": "served"}
    first = audit_predictions(predictions(1000, lift=0.35), ["loss"], settings=policy)
    page.goto(f"/results?run={(run := first.to_dict()['run'])}")
    finished(page, "inconclusive")
    expect(page.locator(".verdict.open")).to_contain_text("Undecided against your tolerance")
    press(page, "Yes: each row is a different person")
    page.wait_for_url(lambda url: run not in url)
    finished(page, "leak")
    expect(page.locator(".verdict.clear")).to_contain_text("Within your tolerance")
    assert Runs(dashboard.home).review(run_of(page)).read().release == "served"
    page.go_back()
    finished(page, "inconclusive")
