import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import choose, upload


def test_what_a_file_leaves_open_is_asked_and_no_answer_is_chosen(page, predictions, tmp_path):
    table, rng = predictions(each=100), np.random.default_rng(1)
    table["split"] = np.where(table["member"], "train", "test")
    table = table.assign(member=rng.integers(2, size=200), Loss=rng.random(200), fold=[0, 1] * 100)
    table.to_csv(tmp_path / "claims.csv", index=False)
    page.goto("/audit?source=predictions")
    upload(page, tmp_path / "claims.csv")
    launch = page.get_by_role("button", name="Launch")
    expect(page.get_by_text("More than one would fit: 'member', 'split'")).to_be_visible()
    choose(page, "Column that says who is a member", "split")
    expect(page.get_by_text("signs of cross-validation or bagging in 'fold'")).to_be_visible()
    page.get_by_text("Out-of-bag or cross-validation").click()
    expect(page.get_by_text("Score the training records with the final model")).to_be_visible()
    page.get_by_text("The final model", exact=True).click()
    expect(page.get_by_text("Either 'prob' or 'Loss'")).to_be_visible()
    expect(launch).to_have_count(0)
    page.get_by_text("The model gave 'prob'").click()
    expect(page.get_by_text("Read 200 records, 100 of them members")).to_be_visible()
    page.go_back()
    expect(launch).to_have_count(0)
