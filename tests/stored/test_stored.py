"""What a release stored opens, whole, in every later one. Never rewrite these files: add more."""

import io
import json
import os
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from mia_engine.review.result import RULES
from mia_engine.runs.manager import Runs

FORMATS = FIRST, SECOND = sorted(Path(__file__).parent.glob("format-*"))
# The second release's runs, by what each is an example of.
RUN = json.loads((SECOND / "runs.json").read_bytes())
FINISHED = sorted(
    path.parent
    for stored in FORMATS
    for path in stored.glob("home/runs/*/records.npz")
    if path.parent.name != RUN["cancelled"]
)
EVIDENCE = ("target", "verdict", "attacks", "baselines", "drift", "people", "shadows")

each_format = pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)


@pytest.fixture
def second(home):
    shutil.copytree(SECOND / "home", home)


def read(folder, name):
    return json.loads((folder / name).read_bytes())


def files_of(folder):
    return {one.relative_to(folder): one.read_bytes() for one in folder.rglob("*") if one.is_file()}


def report_of(cli, run):
    cli(f"report {run} --out report.html")
    return Path("report.html").read_text(encoding="utf-8")


def without_names(text):
    """One run stored the names in an ignored column. They are withheld as it is read."""
    return re.sub(r"client-\d+|withheld value \d+", "someone", text)


def groups_of(result):
    rows = sorted(json.dumps(row, sort_keys=True) for row in result["groups"]["rows"])
    return result["groups"] | {"rows": rows}


def check_that_it_is_whole(cli, folder):
    """The run here has the evidence and the scores that are stored in this folder."""
    shown = json.dumps(cli(f"show {folder.name} --json"))
    assert "client-0" not in shown
    then = json.loads(without_names((folder / "result.json").read_text(encoding="utf-8")))
    now = json.loads(without_names(shown))
    for key in EVIDENCE:
        assert now.get(key) == then.get(key)
    # Whether the attacks were weak is part of today's assessment.
    assert all(one in now["warnings"] for one in then["warnings"] if one["code"] != "weak-attacks")
    assert groups_of(now) == groups_of(then)
    assert now["rules"] == then.get("rules", 1)
    scores = pd.read_csv(io.StringIO(cli("scores", folder.name).stdout))
    with np.load(folder / "records.npz") as records:
        by_row = np.argsort(records["row"])
        assert scores["member"].tolist() == records["member"][by_row].tolist()
    for name in then["attacks"]:
        with np.load(folder / "attacks" / name / "scores.npz") as saved:
            assert scores[name].to_numpy() == pytest.approx(saved["scores"][by_row])


def check_that_it_has_its_review(cli, folder):
    log = read(folder, "review.json")["changes"] if (folder / "review.json").exists() else []
    review = cli(f"review {folder.name} --json")
    assert review["log"] == log
    for key, value in {one["key"]: one["value"] for one in log}.items():
        section, _, name = key.rpartition(".")
        assert (review[section] if section else review)[name] == value


@pytest.mark.parametrize("folder", FINISHED, ids=lambda folder: folder.name)
def test_a_finished_run_opens_unchanged_and_can_be_moved(folder, cli, home, monkeypatch):
    run = folder.name
    shutil.copytree(folder.parents[1], home)
    check_that_it_is_whole(cli, folder)
    check_that_it_has_its_review(cli, folder)
    for text in (cli("show", run).stdout, report_of(cli, run)):
        assert run in text and "client-0" not in text
    cli(f"export {run} --out again.mia")
    assert files_of(home / "runs" / run).items() >= files_of(folder).items()

    monkeypatch.setenv("MIA_HOME", str(home.with_name("elsewhere")))
    assert cli("import again.mia").stdout.strip() == run
    check_that_it_is_whole(cli, folder)
    check_that_it_has_its_review(cli, folder)


@each_format
def test_the_list_has_every_run_as_it_was(stored, cli, home):
    shutil.copytree(stored / "home", home)
    with closing(sqlite3.connect(home / "runs.sqlite")) as database:
        then = set(database.execute("SELECT id, state, title, note, verdict FROM runs"))
    keys = ("run", "state", "title", "note", "verdict")
    assert {tuple(run[key] for key in keys) for run in cli("runs --json")} == then


@each_format
def test_an_exported_run_imports(stored, cli):
    run = cli("import", stored / "run.mia").stdout.strip()
    check_that_it_has_its_review(cli, stored / "home" / "runs" / run)
    for one in cli("runs --json"):
        check_that_it_is_whole(cli, stored / "home" / "runs" / one["run"])
    cli(f"report {run} --out report.pdf")
    assert "This model leaks" in PdfReader("report.pdf").pages[0].extract_text()


@each_format
def test_a_cancelled_run_resumes_from_its_own_copy_of_the_files(stored, cli, home):
    shutil.copytree(stored / "home", home)
    [run] = (one["run"] for one in cli("runs --json") if one["state"] == "cancelled")
    result = cli(f"resume {run} --json")
    assert (result["target"]["members"], result["verdict"]["level"]) == (200, "leak")
    assert {one["status"] for one in result["attacks"].values()} == {"ok"}
    rules = {one["run"]: one["rules"] for one in cli("runs --json")}
    assert result["rules"] == rules[run] == RULES


@pytest.mark.parametrize("source", ["home", "run.mia"])
def test_a_review_keeps_its_decision_and_its_defences(source, cli, home):
    if source == "home":
        shutil.copytree(SECOND / source, home)
    else:
        cli("import", SECOND / source)
    trials = Runs().defences_of(RUN["reviewed"])
    best = "Fewer leaves: 30 records or more in each"
    assert [one.run.note for one in trials] == ["No defence", best, "Labels only", best]
    assert trials[-1].run.confirms == trials[1].run.id
    report = report_of(cli, RUN["reviewed"])
    for text in ("Not approved", "Privacy board", "Limit the depth of the trees.", "Cork", best):
        assert text in report


def test_a_review_goes_on_from_its_log(second, cli):
    before = cli(f"review {RUN['reviewed']} --json")["log"]
    after = cli(f"review {RUN['reviewed']} --set owner=Audit --json")
    assert after["log"][:-1] == before
    assert (after["owner"], after["decision"]) == ("Audit", "Not approved")


def test_two_versions_of_a_model_compare(second, cli):
    change = cli(f"compare {RUN['reviewed']} {RUN['second version']} --json")
    assert change["change"] == "better"
    assert (change["old"]["found"], change["new"]["found"]) == (0.46, 0.135)
    assert "The model’s history" in report_of(cli, RUN["second version"])


def test_a_kept_step_keeps_its_trail_and_its_confirmation(second):
    runs, step = Runs(), RUN["kept step"]
    assert [one.id for one in runs.trail(runs.get(step))] == [RUN["reviewed"], step]
    assert runs.review(step).log().chosen_from == 2
    assert runs.confirmation_of(step).id == RUN["confirmation"]


def test_a_forgotten_run_cannot_be_run_again(second, cli):
    assert "holds no raw data" in cli("defend", RUN["forgotten"], status=2).stderr


@pytest.mark.parametrize(
    ("name", "then", "now", "status"),
    [
        ("outputs alone", "within", "undecided", 4),
        ("outputs at chance", "within", "undecided", 4),
        ("reviewed", "undecided", "beyond", 3),
        # It is to be published, and that release did not read its file.
        ("second version", "within", "undecided", 4),
    ],
)
def test_an_old_run_keeps_its_verdict_and_gets_todays_standing(
    second, cli, name, then, now, status
):
    run = RUN[name]
    stored, shown = read(SECOND / "home" / "runs" / run, "result.json"), cli(f"show {run} --json")
    assert shown["verdict"] == stored["verdict"]
    assert (stored["tolerance"]["standing"], shown["tolerance"]["standing"]) == (then, now)
    assert cli(f"review {run} --json")["tolerance"]["standing"] == now
    cli(f"show {run} --fail-on-tolerance", status=status)


def test_an_old_run_of_outputs_at_chance_no_longer_passes_as_no_evidence(second, cli):
    cli(f"show {RUN['outputs at chance']} --fail-on-leak", status=4)


def test_an_export_keeps_a_verdict_that_todays_rules_would_not_give_but_not_a_standing(cli):
    with zipfile.ZipFile(FIRST / "run.mia") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    then = json.loads(files["result.json"])
    then["verdict"] |= {"level": "no-evidence", "summary": "As it was then.", "attack": None}
    then["tolerance"] |= {"standing": "within", "summary": "So it stood.", "records_needed": None}
    with zipfile.ZipFile("old.mia", "w") as archive:
        for name, data in (files | {"result.json": json.dumps(then)}).items():
            archive.writestr(name, data)
    run = cli("import old.mia").stdout.strip()
    now = cli(f"show {run} --json")
    assert now["verdict"] == then["verdict"] and now["tolerance"]["standing"] != "within"
    for text in (cli("show", run).stdout, report_of(cli, run)):
        assert "As it was then." in text and "So it stood." not in text


def test_a_run_half_done_under_other_rules_starts_afresh(home, cli):
    shutil.copytree(FIRST / "home", home)
    [path] = (one.parent for one in home.glob("runs/*/records.npz"))
    half = json.loads((path / "result.json").read_bytes())
    del half["attacks"]["ensemble"], half["groups"]
    # Whatever survives the resume shows by these marks.
    for part in (half["target"], *half["attacks"].values(), *half["baselines"].values()):
        part["stale"] = True
    (path / "result.json").write_text(json.dumps(half))
    old = [one for one in (path / "attacks").rglob("*") if one.is_file()]
    for file in old:
        os.utime(file, (0, 0))
    (path / "attacks" / "ensemble" / "stale").touch()
    with closing(sqlite3.connect(home / "runs.sqlite")) as database, database:
        database.execute("UPDATE runs SET state = 'interrupted', verdict = NULL")

    result = cli("resume", path.name, "--json")
    assert "stale" not in json.dumps(result) and not list(path.rglob("stale"))
    assert all(file.stat().st_mtime > 0 for file in old)
    assert (result["rules"], result["verdict"]["level"]) == (RULES, "leak")
    assert [one["status"] for one in result["attacks"].values()] == ["ok"] * 3
    assert result["checksums"]["data.train"] == half["checksums"]["data.train"]
