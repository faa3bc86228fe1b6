"""A language model's texts and log-probabilities, from the upload to the removal of raw data."""

from playwright.sync_api import expect

from tests.browser.steps import finished, launch, open_tab, press, unfold, upload
from tests.generative.conftest import tickets, write_lines
from tests.generative.test_texts import scores_table

HOSTILE = "<img src=http://127.0.0.1:9/y.png>"


def test_texts_are_previewed_masked_and_survive_back(page, tmp_path):
    texts = [{"text": f"{HOSTILE} {one}"} for one in tickets(40)]
    page.goto("/audit?source=texts")
    upload(page, write_lines(tmp_path / "My tickets.jsonl", texts))
    expect(page.get_by_role("cell", name=HOSTILE)).to_have_count(5)
    expect(page.get_by_text(texts[0]["text"][-8:])).to_have_count(0)
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("My tickets.jsonl")).to_be_visible()
    expect(page.get_by_role("button", name="Launch")).to_be_visible()
    page.get_by_text("My model is tuned already").click()
    expect(page.get_by_text("add texts like these that it never saw")).to_be_visible()
    expect(page.get_by_role("button", name="Launch")).to_have_count(0)


def test_tokens_are_shaded_until_the_raw_data_is_removed(page, tmp_path):
    table = scores_table(lift=1, count=240)
    table["tokens"] = [[words[0], HOSTILE, *words[2:]] for words in table["tokens"]]
    table.to_json(tmp_path / "scores.jsonl", orient="records", lines=True)
    page.goto("/audit?source=predictions")
    upload(page, tmp_path / "scores.jsonl")
    run = launch(page)
    finished(page, "leak")
    expect(unfold(page)).to_contain_text("Its pre-training data is not tested.")
    page.keyboard.press("Escape")
    open_tab(page, "Does it leak?", "Token by token")
    expect(page.locator(".passage").first).to_contain_text(HOSTILE)
    expect(page.locator(".passage").first).not_to_contain_text("555-")
    page.get_by_text("Unmask personal details").click()
    expect(page.locator(".passage").first).to_contain_text("555-")

    page.goto("/runs")
    press(page, "More")
    press(page, "Remove its raw data")
    page.get_by_role("dialog").get_by_role("button", name="Remove", exact=True).click()
    expect(page.get_by_text("Its findings and its review stay.")).to_be_visible()
    page.goto(f"/results?run={run}&view=Tokens")
    expect(page.get_by_text("This run does not hold the texts")).to_be_visible()
    expect(page.get_by_role("link", name="Run again with changes")).to_have_count(0)
