"""The upload screen leads from a file in the user's own words to a run that keeps them."""

import hashlib
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from mia_engine.runs.folder import RunFolder
from tests.browser.steps import choose, finished, launch, new_audit, settle, unfold, upload


def test_own_names_and_values_are_mapped_and_kept(page, dashboard, predictions, tmp_path):
    plain = predictions(each=200, lift=2.5)
    table = pd.DataFrame(
        {
            "wave": np.where(plain["member"], "spring", "autumn"),
            "risk": np.where(plain["label"], "high", "low"),
            "proba_high": plain["prob"],
            "proba_low": 1 - plain["prob"],
            "age": np.random.default_rng(1).integers(18, 90, len(plain)),
        }
    )
    path = tmp_path / "scores.csv"
    table.to_csv(path, index=False)
    new_audit(page, "ensemble", "learned", source="predictions")
    upload(page, path)
    expect(page.get_by_text("Choose the column that says which records")).to_be_visible()
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
    choose(page, "Column that says who is a member", "wave")
    choose(page, "Values that mark a member", "spring")
    page.keyboard.press("Escape")
    choose(page, "Column of the true label", "risk")
    assert not re.search("wave|spring|risk", page.url)
    page.reload()
    read = "Read 400 records, 200 of them members, with 2 classes."
    expect(page.get_by_text(read)).to_be_visible()
    run = launch(page)
    finished(page, "leak")
    # Age alone does not explain these outputs, so no recipe is guessed from it.
    expect(unfold(page)).to_contain_text("No recipe of ours behaves like the model")

    result = RunFolder(dashboard.home / "runs" / run).result()
    data = result.draft["data"]
    assert data["predictions"].endswith("scores.csv") and data["member_values"] == ["spring"]
    assert {"wave=member", "risk=label", "proba_high=prob_high"} <= set(data["roles"])
    assert result.checksums["data.predictions"] == hashlib.sha256(path.read_bytes()).hexdigest()

    page.goto(f"/audit?like={run}")
    expect(page.get_by_text(read)).to_be_visible()
    settle(page)
    table.loc[8, "proba_high"] = 7
    table.to_csv(tmp_path / "again.csv", index=False)
    upload(page, tmp_path / "again.csv")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("'proba_high', row 10")


def test_the_encoding_is_shown_beside_a_sample_and_can_be_changed(page, dashboard, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"город": rng.choice(["Тверь", "Омск"], 60), "x": rng.normal(size=60)})
    path = tmp_path / "towns.csv"
    table.assign(итог=[0, 1] * 30).to_csv(path, index=False, encoding="cp1251")
    new_audit(page, source="data")
    upload(page, path)
    expect(page.get_by_text("Sample: ãîðîä")).to_be_visible()
    choose(page, "Encoding", "Cyrillic (cp1251)")
    expect(page.get_by_text("Sample: город, итог")).to_be_visible()
    expect(page.get_by_text("Read 60 records")).to_be_visible()
    data = RunFolder(dashboard.home / "runs" / launch(page)).draft()["data"]
    assert (data["encoding"], data["label"]) == ("cp1251", "итог")
