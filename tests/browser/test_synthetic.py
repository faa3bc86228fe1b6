"""A synthetic table, from its uploads to its results; and the example's slider."""

import re

import pandas as pd
from playwright.sync_api import expect

from mia_engine.runs.manager import Runs
from mia_engine.ui.examples import examples
from tests.browser.steps import chart, choose, launch, new_audit, run_of, settle, upload
from tests.synthetic.tables import patients


def test_tables_that_differ_are_mended_on_the_screen(page, dashboard, tmp_path):
    real = patients(400).drop(columns="admitted").rename_axis("id").reset_index()
    copied = real[:200].drop(columns=["id", "ward"]).rename(columns={"age": "years"})
    tables = copied.replace({"sex": {"Male": "M"}}), real[:200], real[200:].assign(batch=2)
    new_audit(page, "stacked", source="synthetic")
    for place, table in enumerate(tables):
        table.to_csv(path := tmp_path / f"table{place}.csv", index=False)
        upload(page, path, place)
    page.get_by_text("Leave out 'batch'").click()
    choose(page, "years", "It is the real 'age'")
    expect(page.get_by_role("button", name="Launch")).to_have_count(0)
    page.get_by_text("Leave out 'ward'").click()
    choose(page, re.compile(r"has \W+M\W"), "It is the real 'Male'")
    assert not re.search("Male|years|ward", page.url)
    page.reload()
    expect(page.get_by_text("Read 200 members and 200 non-members.")).to_be_visible()
    run = launch(page)
    expect(page.get_by_text("Verdict: leak")).to_be_visible()
    expect(chart(page, "trail-plot").last).to_be_visible()
    # Every row is an exact copy, but only if both names were put right.
    assert Runs(dashboard.home).folder(run).result().copies.exact.members == 200

    main = page.get_by_test_id("stMainBlockContainer")
    for role, name, shown in (
        ("radio", "Copies", "Copies against chance"),
        ("radio", "The three risks", "The risk beyond the control"),
        ("tab", "Is it useful?", "Column by column"),
        ("tab", "Who is at risk?", "The most exposed members"),
        ("radio", "Look one up", "one person’s row"),
    ):
        page.get_by_role(role, name=name, exact=True).click()
        expect(main).to_contain_text(shown)
        expect(main).not_to_contain_text(re.compile("model|train", re.IGNORECASE))
    for typed, said in (("7", "was made from this row"), ("207", "was not made from this row")):
        page.get_by_role("textbox", name="ID").fill(typed)
        page.keyboard.press("Enter")
        expect(main).to_contain_text(said)


def test_the_examples_slider_moves_the_leak_and_the_usefulness(page):
    (example,) = (one for one in examples() if one.spec.generator.is_set)
    page.goto("/")
    page.locator(f".st-key-example-{example.number} button").click()
    trail = chart(page, "trail-plot")
    expect(trail).to_contain_text("Leaf size 1")
    first = run_of(page)
    page.get_by_role("slider", name="Leaf size").press("End")
    expect(trail).to_contain_text("Leaf size 200")
    settle(page)
    with page.expect_download() as download:
        page.locator(".st-key-download-trail-plot-csv button").click()
    small, large = pd.read_csv(download.value.path()).itertuples()
    assert (small.run, large.run) == (first, run_of(page))
    assert large.high < small.low
    assert large.likeness < small.likeness - 0.03
