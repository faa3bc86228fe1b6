"""A compliance officer's path, from an upload to a report."""

import pickle
import re

import numpy as np
import pytest
import skops.io
from playwright.sync_api import expect
from pypdf import PdfReader
from sklearn.ensemble import RandomForestClassifier

from benchmarks.shifted import shifted
from tests.browser.steps import (
    chart,
    choose,
    downloaded,
    finished,
    launch,
    new_audit,
    open_tab,
    press,
    run_of,
    settle,
    unfold,
    upload,
)
from tests.models.language.conftest import REVIEWS, TINY

HOSTILE = "![x](http://127.0.0.1:9/x.png) <img src=http://127.0.0.1:9/y.png>"
ON_SHADOWS = ("lira-offline", "lira-online", "stacked")


def test_from_a_predictions_file_to_a_report(page, predictions, tmp_path):
    table = predictions(each=300, lift=2.5).rename(
        columns={"member": "In_Train", "label": "y_true"}
    )
    table[HOSTILE] = np.resize(["=1+1", "<b>b</b>"], len(table))
    table.to_csv(tmp_path / "outputs.csv", sep=";", decimal=",")
    new_audit(page, *ON_SHADOWS, source="predictions")
    expect(page.get_by_role("tab", name="Write it in R")).to_be_visible()
    upload(page, tmp_path / "outputs.csv")
    expect(
        page.get_by_text("Read 600 records, 300 of them members, with 2 classes.")
    ).to_be_visible()
    launch(page)
    finished(page, "leak")

    page.get_by_text("Set your tolerance").click()
    page.get_by_role("slider", name="Members found").press("End")
    expect(page.get_by_text("You tolerate at most 50% of members")).to_be_visible()
    page.keyboard.press("Escape")
    open_tab(page, "Who is at risk?")
    choose(page, "Group by", "![x]")
    expect(page.get_by_role("cell", name=f"{HOSTILE} is <b>b</b>")).to_be_visible()
    page.get_by_text("Show contents").click()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").last.click()
    exported = download.value.path().read_text()
    assert ",'=1+1," in exported and ",=1+1," not in exported

    open_tab(page, "Report")
    page.get_by_role("textbox", name="Title").fill("Quarterly review #1")
    page.keyboard.press("Enter")
    settle(page)
    first = PdfReader(downloaded(page, "PDF report")).pages[0].extract_text()
    assert "Quarterly review #1" in first and "leaks" in first and "50%" in first
    press(page, "The holder’s copy")
    marked = PdfReader(downloaded(page, "Holder’s copy (PDF)")).pages[0].extract_text()
    assert "Do not pass on" in marked and "Do not pass on" not in first
    page.keyboard.press("Escape")

    press(page, "The data behind it")
    archive = downloaded(page, "The whole run").rename(tmp_path / "run.mia")
    page.goto("/runs?find=beyond")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.goto("/runs?find=undecided")
    press(page, "More")
    press(page, "Delete…")
    page.get_by_role("dialog").get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("There are no runs yet.")).to_be_visible()
    press(page, "Import a run")
    upload(page, archive)
    finished(page, "leak")
    for tab in page.get_by_role("tab").all_inner_texts():
        open_tab(page, tab)
        for view in page.get_by_role("radiogroup", name="View").get_by_role("radio").all():
            view.click()
            settle(page)
            assert page.get_by_test_id("stException").all_inner_texts() == [], page.url


def test_the_ladders_missing_rungs_are_measured_at_a_press(page, dashboard, mia, monkeypatch):
    monkeypatch.setenv("MIA_HOME", str(dashboard.home))
    source = ("--dataset", "anes96", "--model", "random-forest", "--attack", "loss")
    keys = ("data.records=600", "model.trees=10", "shadows.count=4")
    first = mia("audit", *source, *(f"--set={key}" for key in keys), "--json")["run"]
    page.goto(f"/results?run={first}")
    expect(chart(page, "ladder").get_by_text("not measured")).to_have_count(4)
    press(page, "Measure the missing rungs")
    page.wait_for_url(lambda url: first not in url)
    # The first run's page has the same verdict, and the tabs move when the new run ends.
    heading = page.locator(f'.st-key-heading:has([data-run="{run_of(page)}"])')
    expect(heading).to_contain_text("took", timeout=240_000)
    finished(page, "leak")
    expect(chart(page, "ladder").get_by_text("not measured")).to_have_count(0)
    expect(page.get_by_role("button", name="Measure the missing rungs")).to_have_count(0)
    open_tab(page, "The file")
    expect(page.get_by_text("Anyone with the file can read the questions")).to_be_visible()


def test_every_problem_of_an_upload_shows_at_once(page, predictions, tmp_path):
    table = predictions(each=20).astype({"member": "str"})
    table.loc[3, "member"], table.loc[[7, 9], "prob"] = "maybe", 2.5
    table.to_csv(tmp_path / "outputs.csv", index=False)
    page.goto("/audit?source=predictions")
    upload(page, tmp_path / "outputs.csv")
    problems = page.get_by_test_id("stAlertContentError")
    for words in ("'member', row 5", "'prob', row 9", "row 11"):
        expect(problems).to_contain_text(words)
    expect(page.get_by_role("button", name="Launch")).to_have_count(0)


def test_a_table_of_ones_own_and_defences_for_it(page, people, tmp_path):
    people(1200).to_csv(tmp_path / "people.csv")
    left_out = ("ensemble", "learned", "lira-offline", "stacked", "equations", "file-contents")
    new_audit(page, *left_out, source="data", **{"shadows.count": 8})
    upload(page, tmp_path / "people.csv")
    choose(page, "Model", "decision-tree")
    launch(page)
    finished(page, "leak")
    open_tab(page, "What would fix it?")
    press(page, "Try defences")
    expect(page.get_by_text("on a fresh split").last).to_be_visible(timeout=240_000)
    expect(page.get_by_text("most useful setting confirmed")).to_be_visible(timeout=240_000)
    expect(chart(page, "defences")).to_be_visible()
    page.get_by_role("link", name="Back to the audit").click()
    expect(page.get_by_role("button", name="See the defences")).to_be_visible()


@pytest.mark.filterwarnings("ignore")
def test_a_model_file_is_audited_and_a_pickle_refused(page, people, tmp_path):
    table = people(500).dropna().drop(columns="town")
    train, test = table[:200], table[200:]
    model = RandomForestClassifier(20, random_state=0).fit(train[["age", "loan"]], train["risk"])
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    skops.io.dump(model, tmp_path / "model.skops")
    new_audit(page, "ensemble", source="model")
    for place, name in enumerate(("train.csv", "test.csv", "model.pkl")):
        upload(page, tmp_path / name, place)
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("skops")
    upload(page, tmp_path / "model.skops", 2)
    launch(page)
    finished(page, "leak")
    expect(page.get_by_text("The shadows score")).to_be_visible()


def test_groups_that_differ_can_be_matched(page, predictions, tmp_path):
    table = predictions(each=400)
    table["age"] = np.random.default_rng(0).normal(50, 10, len(table)) + 8 * table["member"]
    table.to_csv(tmp_path / "outputs.csv", index=False)
    new_audit(page, "ensemble", *ON_SHADOWS, source="predictions")
    upload(page, tmp_path / "outputs.csv")
    first = launch(page)
    finished(page, "inconclusive")
    expect(unfold(page)).to_contain_text("They differ in age.")
    page.keyboard.press("Escape")
    press(page, "Audit matched groups")
    page.wait_for_url(lambda url: first not in url)
    finished(page, "no evidence")


def test_a_leak_is_found_under_drift_once_the_month_is_set_aside(page, tmp_path):
    table = shifted(0, shift=0.6, lift=0.5).assign(month=np.arange(2000) // 250)
    table.to_csv(tmp_path / "outputs.csv", index=False)
    new_audit(page, "ensemble", *ON_SHADOWS, source="predictions")
    upload(page, tmp_path / "outputs.csv")
    choose(page, "How were the two groups drawn?", "By time")
    first = launch(page)
    finished(page, "inconclusive")
    press(page, "Set month aside")
    page.wait_for_url(lambda url: first not in url)
    finished(page, "leak")
    expect(unfold(page)).to_contain_text("The verdict already allows for one of")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Run again with changes").click()
    expect(page.get_by_role("combobox", name="How were the two")).to_have_value(
        re.compile("By time")
    )


def test_a_hugging_face_folder_is_audited_as_it_is(page, tmp_path):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    AutoModelForSequenceClassification.from_pretrained(TINY).save_pretrained(tmp_path / "model")
    AutoTokenizer.from_pretrained(TINY).save_pretrained(tmp_path / "model")
    new_audit(page, "ensemble", "learned", *ON_SHADOWS, source="model")
    for place, name in enumerate(("train", "test")):
        rows = [f'"{text} {place}{at}",{at % 2}' for at, text in enumerate(REVIEWS * 4)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["review,label", *rows]))
        upload(page, tmp_path / f"{name}.csv", place)
    page.get_by_role("textbox", name="Hugging Face folder").fill(str(tmp_path / "model"))
    page.keyboard.press("Enter")
    settle(page)
    launch(page)
    finished(page, "inconclusive")
    expect(unfold(page)).to_contain_text("Membership is your claim")
