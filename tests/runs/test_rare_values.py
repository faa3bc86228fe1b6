"""A value that few people hold is in nothing that is passed on, or that `forget` leaves."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mia_engine.models.adapters.classes import order_facts
from mia_engine.models.recipes.language.prompts import prompt_for
from mia_engine.present.protected import groups_of, revealed, with_protected
from mia_engine.present.report import render
from mia_engine.review import detection
from mia_engine.review.detection import DetectionLimit
from mia_engine.runs import upkeep
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import Runs
from tests.planted import SALARY, files_with_planted, has_planted, planted_table

# Each release audited a `planted_table`. 57473a3 ignored its names, took them for people, left them
# in and then forgot that run, and audited a regression with a stray word among its dates.
OLD = Path(__file__).parents[1] / "stored" / "planted"
RELEASES = ["8949114", "57473a3"]
ENSEMBLE = {
    "ensemble.subset_size": 10,
    "ensemble.classifiers": "knn",
    "ensemble.scalers": "standard",
    "ensemble.runs": 1,
    "ensemble.subsets": 2,
    "ensemble.floor_pairs": 4,
}


@pytest.fixture(autouse=True)
def _quick_reports(monkeypatch):
    """Most of a report's time goes on this figure, which is made from the scores alone."""
    monkeypatch.setattr(detection, "detection_limit", lambda *_: DetectionLimit(0.1, 9, 10, 480))


@pytest.fixture
def audit(runs, audited, tmp_path):
    """Audit a table with a tree, or as predictions if it has them, and list the run."""

    def run(table, keys=None, attacks=("loss",)):
        table.to_csv(path := tmp_path / "table.csv", index=False)
        source = {"data.file": str(path), "data.label": "y", "model.name": "decision-tree"}
        source = {"data.predictions": str(path)} if "member" in table else source
        folder = audited(None, None, attacks, source | {"tolerance.tpr": 0.9} | (keys or {}))
        runs.store.add(folder.path.name, folder.spec().title, **folder.finished())
        return folder

    return run


def check_what_is_passed_on(runs, run, tmp_path, kinds=("html",)):
    assert not has_planted(json.dumps(runs.folder(run).result().to_json()).encode())
    for kind in kinds:
        assert not has_planted(render(run, kind, {}, show_records=False))
    with (tmp_path / "run.mia").open("wb") as file:
        export_run(run, file)
    assert files_with_planted(tmp_path / "run.mia") == []


def check_all(runs, folder, tmp_path, kinds=("html",)):
    raw = {"table.csv", "features.parquet", "classes.json", "sources.parquet", "records.npz"}
    raw |= {"test.csv"}
    assert {"table.csv"} <= set(files_with_planted(runs.store.home)) <= raw
    check_what_is_passed_on(runs, folder.path.name, tmp_path, kinds)
    runs.forget(folder.path.name)
    assert files_with_planted(runs.store.home) == []


def names(folder, column):
    return [row.group for row in folder.result().groups.rows if row.column == column]


@pytest.mark.parametrize(("people", "rows"), [(150, 8), (40, 20), (24, 60)])
def test_a_column_of_names_under_any_header_is_tested_and_withheld(
    audit, runs, tmp_path, people, rows
):
    folder = audit(planted_table(people, rows).rename(columns={"name": "who"}))
    assert len(set(names(folder, "who"))) == people
    assert names(folder, "ward")[:2] == ["ward is north", "ward is south"]
    assert names(folder, "diagnosis")[:2] == ["diagnosis is flu", "diagnosis is gout"]
    assert names(folder, "class") == ["class no", "class yes", "class withheld value 3"]
    check_all(runs, folder, tmp_path)


def test_an_ignored_column_is_nowhere_even_with_the_records_shown(audit, runs, tmp_path):
    table = planted_table()[["a", "b", "name"]].assign(y=np.arange(480) % 3)
    folder = audit(table, {"data.ignore": "name"})
    assert folder.result().verdict.level == "leak" and names(folder, "name") == []
    assert files_with_planted(runs.store.home) == ["table.csv"]
    review = {"groups.columns": "name"}
    assert not has_planted(render(folder.path.name, "html", review, show_records=True))
    check_all(runs, folder, tmp_path, ("pdf",))


@pytest.mark.parametrize("as_outputs", [False, True])
def test_rows_in_bunches_are_not_counted_as_people(audit, runs, tmp_path, as_outputs):
    table = planted_table(120).drop(columns="name")
    member = np.arange(len(table)) // 8 % 4 < 2
    if as_outputs:
        folder = audit(table[["diagnosis"]].assign(member=member, loss=np.exp(table["a"])))
    else:
        table[~member].to_csv(tmp_path / "test.csv", index=False)
        files = {"data.train": str(tmp_path / "table.csv"), "data.test": str(tmp_path / "test.csv")}
        folder = audit(table[member], files | {"data.file": ""})
    assert folder.result().drift.bunched and "diagnosis is gout" in names(folder, "diagnosis")
    check_all(runs, folder, tmp_path)


@pytest.mark.parametrize("as_outputs", [False, True])
def test_an_ignored_column_still_shows_that_two_people_hold_a_value(
    audit, runs, predictions, tmp_path, as_outputs
):
    table = planted_table().rename(columns={"name": "who"})
    if as_outputs:
        outputs = predictions(240).sample(frac=1, random_state=0, ignore_index=True)
        table = outputs.join(table[["who", "diagnosis"]])
    folder = audit(table, {"data.ignore": "who"})
    assert names(folder, "diagnosis")[1] == "diagnosis is gout"
    check_all(runs, folder, tmp_path)


@pytest.mark.parametrize("person", ["name", "id"])
def test_named_people_are_counted_however_many_rows_they_have(audit, runs, tmp_path, person):
    table = planted_table(48, 60).rename(columns={"name": person})
    folder = audit(table, {"data.person": person})
    assert folder.result().verdict.level == "leak"
    assert names(folder, "diagnosis")[1:] == ["diagnosis is gout", "diagnosis is withheld value 1"]
    check_all(runs, folder, tmp_path)


@pytest.mark.parametrize(
    "follow",
    [
        {"ensemble.subsets_by": "column", "ensemble.column": "name"},
        {"ensemble.subsets_by": "cluster", "ensemble.groups": 8, "ensemble.experiments": "all"},
    ],
)
def test_subsets_and_guessed_columns_withhold_too(audit, runs, tmp_path, follow):
    table = planted_table(8, 120).drop(columns="diagnosis")
    # So that the clusters are the people.
    table[["a", "b"]] = np.random.default_rng(0).normal(size=(len(table), 2)) ** 9
    keys = ENSEMBLE | follow | {"attribute.column": "name"}
    folder = audit(table, keys, ("loss", "ensemble", "attribute"))
    result = folder.result()
    assert any("withheld" in one.group for one in result.working["ensemble"].groups)
    assert len(set(result.attribute.values)) == 8
    check_all(runs, folder, tmp_path)


def test_a_withheld_group_is_flagged_and_bounded_like_any_other(audit, runs, predictions, tmp_path):
    table = predictions(2400).assign(who=[f"Zqx {at % 60}" for at in range(4800)])
    exposed = (table["who"] == "Zqx 7") & (table["member"] == 1)
    table.loc[exposed, "prob"] = table["label"] * 1.0
    folder = audit(table, {"tolerance.tpr": 0.2, "data.drawn": "random"})
    result = folder.result()
    [row] = (row for row in result.groups.rows if row.flagged and row.column == "who")
    assert row.withheld and row.picked_at(0.01).at_least > 0.2
    assert row.group.encode() in render(folder.path.name, "html", {}, show_records=False)
    assert revealed(folder, [row])[0].group == "who is Zqx 7"
    check_all(runs, folder, tmp_path, ("html", "pdf"))


def test_a_column_tested_on_request_withholds_too(audit):
    table = planted_table().rename(columns={"name": "who"})
    folder = audit(table)
    result = folder.result()
    result = result.replace(groups=result.groups.replace(rows=[]))
    shown, _ = with_protected(folder, result, ("who", "diagnosis"))
    assert len(shown.groups.rows) == 63
    assert not has_planted(json.dumps(shown.to_json()).encode())
    assert groups_of(folder, result, "ward")[0].group == "ward is north"


@pytest.mark.parametrize("day", ["2024-03-{:02}", "{:02}/03/2024"])
def test_a_warning_quotes_no_cell(audit, day):
    table = planted_table()[["a", "y"]].assign(seen=[day.format(1 + at % 2) for at in range(480)])
    table.loc[0, "seen"] = odd = "Zqx day" if "-" in day else "07/11/1961"
    result = audit(table).result()
    assert result.warns_of("unread-dates") and odd not in json.dumps(result.to_json())


def test_a_rare_class_is_in_no_prompt_or_guess_and_its_owner_can_see_it(audit):
    folder = audit(planted_table()[["a", "y"]])
    result, classes = folder.result(), ["no", "yes", "zqx class"]
    facts = order_facts(["LABEL_0", "LABEL_1", "LABEL_2"], classes)
    facts |= {"options": classes, "prompt": prompt_for("", classes)}
    folder.save_result(result.replace(target=result.facts.replace(**facts)))
    assert files_with_planted(folder.path / "result.json") == []
    assert "LABEL_1 as 'yes'" in folder.result().facts.class_guess
    rows = revealed(folder, groups_of(folder, result, "class"))
    assert [row.group for row in rows] == [f"class {one}" for one in classes]


def test_a_regressions_labels_are_raw_data(audit, runs, tmp_path):
    table = planted_table()[["a", "b"]].assign(y=lambda own: (own["a"] * 999.9).round(2))
    table.loc[5, "y"] = SALARY
    folder = audit(table)
    assert SALARY in folder.records()["label"]
    check_all(runs, folder, tmp_path)


def unpacked(release, home):
    with zipfile.ZipFile(OLD / f"{release}-home.zip") as archive:
        archive.extractall(home)
    return {path.parent.name: json.loads(path.read_bytes()) for path in home.rglob("result.json")}


def figures(result):
    rows = (json.dumps(row | {"group": ""}, sort_keys=True) for row in result["groups"]["rows"])
    return (
        {key: one for key, one in result["verdict"].items() if key not in ("summary", "note")},
        result.get("tolerance", {}).get("standing"),
        {name: one["tests"] for name, one in result["attacks"].items()},
        sorted(rows),
    )


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_run_keeps_its_figures_and_loses_its_rare_values(release, home, started, tmp_path):
    stored, runs = unpacked(release, home), Runs()
    for run, then in stored.items():
        assert has_planted(json.dumps(then).encode())
        check_what_is_passed_on(runs, run, tmp_path)
        before = runs.folder(run).result()
        assert figures(before.to_json()) == figures(then)
        groups = [row.group for row in before.groups.rows]
        assert len(set(groups)) == len(groups)
        assert "ward is north" in groups or before.facts.task == "regression"
        runs.forget(run)
        assert runs.folder(run).result().to_json() == before.to_json()
    assert files_with_planted(home) == []


def test_old_runs_lose_them_when_their_days_are_over(home, started):
    unpacked("57473a3", home)
    upkeep.tidy(Runs().store, days=-1e5)
    assert files_with_planted(home) == []


@pytest.mark.parametrize("release", RELEASES)
def test_an_old_export_loses_them_as_it_is_imported(release, runs, home, tmp_path):
    assert files_with_planted(OLD / f"{release}.mia")
    run = import_run(OLD / f"{release}.mia")
    assert files_with_planted(home) == []
    then = unpacked(release, tmp_path / "then")[run]
    assert figures(runs.folder(run).result().to_json()) == figures(then)


def test_the_search_finds_every_spelling(tmp_path):
    name = planted_table()["name"][:1]
    np.savez_compressed(tmp_path / "a.npz", name=name.to_numpy(dtype=str))
    pd.DataFrame({"name": name}).to_parquet(tmp_path / "b.parquet", compression="gzip")
    pd.DataFrame({"name": name.str.lower()}).to_html(tmp_path / "c.html")
    name.to_json(tmp_path / "d.json")
    assert len(files_with_planted(tmp_path)) == 4
