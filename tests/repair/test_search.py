"""A whole search, from the command and from Python, down to the folder that is handed over."""

import hashlib
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lightgbm import Booster, LGBMClassifier
from pypdf import PdfReader
from sklearn.metrics import roc_auc_score

import mia_engine
from mia_engine.pipeline.repair import candidates
from mia_engine.pipeline.repair.choosing import is_for_choosing
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from tests.repair import owners

# A loose tolerance, which so few records can settle.
REVIEW = {"release": "published", "tolerance.tpr": 0.45, "tolerance.fpr": 0.1}


@pytest.fixture(autouse=True)
def _a_short_search(monkeypatch):
    monkeypatch.setattr(candidates, "_TRIED", (("same", 1), ("student", 3)))
    monkeypatch.setattr(candidates, "_SHADOWS_TO_CHOOSE", 4)
    monkeypatch.setattr(candidates, "_FEWEST_TO_CONFIRM", 4)


def audit(cli, folder, rows=1000):
    keys = owners.keys_for("lightgbm", folder, rows) | REVIEW | {"shadows.count": 4}
    del keys["target.trust_code"]
    sets = [part for key, value in keys.items() for part in ("--set", f"{key}={value}")]
    return cli("audit --attack loss,equations --json", *sets)["run"]


def test_the_command_hands_over_the_file_that_was_audited(cli, tmp_path):
    run, runs = audit(cli, tmp_path), Runs()
    (full := tmp_path / "full").mkdir()
    (full / "mine.txt").write_text("mine")
    assert "not empty" in cli(f"defend {run} --out full", status=2).stderr
    assert "does not suit" in cli(f"defend {run} --out out --measure r2", status=2).stderr
    assert not runs.defences_of(run) and [one.name for one in full.iterdir()] == ["mine.txt"]

    found = cli(f"defend {run} --out out --json")
    chosen, (same, student, check) = found["chosen"], found["trials"]
    assert same["why_not"].startswith("It is beyond") and check["why_not"] is None
    assert "removing rows" not in found["recommendation"], "Only a table's mend removes any."
    assert chosen["run"] == check["result"]["run"] and check["confirms"] == student["result"]["run"]
    assert hashlib.sha256(Path(chosen["file"]).read_bytes()).hexdigest() == chosen["sha256"]
    chose, held = (one["result"]["repair"] for one in (student, check))
    assert chose["non_members"] + held["non_members"] == 500 and chose["sha256"] != held["sha256"]
    assert check["result"]["target"]["trained_on"] == 500, "No canary is in the model itself."
    assert check["result"]["spec"]["seed"] == 1
    assert check["result"]["baselines"] == cli(f"show {run} --json")["baselines"]
    assert {one["kind"] for one in held["canaries"]} == {"mislabelled", "duplicated"}

    public = {one.name: one for one in (tmp_path / "out/release").iterdir()}
    assert set(public) == {"model.txt", "SHA256SUMS", "report.pdf"}
    report = " ".join(page.extract_text() for page in PdfReader(public["report.pdf"]).pages)
    assert "before and after" in report and "Repaired." in report
    seed = (tmp_path / "out/private/seed.txt").read_text().strip()
    with zipfile.ZipFile(tmp_path / "out/private/audit.mia") as archive:
        exported = str([archive.read(name) for name in ("spec.toml", "result.json")])
    for text in (report, public["model.txt"].read_text(), exported, json.dumps(found)):
        assert not any(one in text for one in (seed, owners.RARE_WORD, "987654"))

    # As if the worker had been killed during the confirmation.
    runs.store.update(chosen["run"], only_if=State.FINISHED, state=State.INTERRUPTED)
    again = cli(f"defend {run} --out again --json")
    assert again["batch"] == found["batch"] and again["chosen"]["sha256"] == chosen["sha256"]
    assert len(again["trials"]) == 3

    cli(f"review {run} --set tolerance.tpr=0.11")
    assert not any(one.standing == "within" for one in runs.defences_of(run))
    assert cli(f"show {chosen['run']} --json")["tolerance"]["tpr"] == 0.11
    cli(f"forget {run}")
    assert not list((runs.store.runs).glob("*/repaired"))
    cli(f"delete {run}")
    assert not runs.store.latest()
    assert cli("import out/private/audit.mia").stdout.strip() == chosen["run"]
    assert cli(f"show {chosen['run']} --json")["assessment"]["standing"] == "within"


def test_with_none_within_nothing_is_written(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "_TRIED", (("same", 1),))
    found = json.loads(cli(f"defend {audit(cli, tmp_path)} --out out --json", status=3).stdout)
    assert found["chosen"] is None and found["recommendation"].startswith("No repair is within")
    assert not (tmp_path / "out").exists()


def test_too_few_records_are_undecided_with_the_number_needed(cli, tmp_path):
    found = json.loads(cli(f"defend {audit(cli, tmp_path, 300)} --out out --json", status=3).stdout)
    assert (found["chosen"], found["outcome"], found["records_needed"]) == (None, "open", 660)
    assert "undecided" in found["recommendation"] and not (tmp_path / "out").exists()


def test_a_function_from_python_is_told_what_is_missing_and_given_a_student(tmp_path):
    records = owners.table(1000, labels=(0, 1))
    rows, labels = (
        owners.numbers_only(records.drop(columns="outcome")),
        np.array(records["outcome"]),
    )
    model = LGBMClassifier(verbosity=-1).fit(rows[:500], labels[:500])
    sides = (rows[:500], labels[:500]), (rows[500:], labels[500:])
    keys = REVIEW | {"data.drawn": "random", "shadows.count": 4}
    result = mia_engine.audit(lambda x: model.predict_proba(x), *sides, ["loss"], settings=keys)
    found = mia_engine.defend(result, tmp_path / "out")
    assert {one["result"]["spec"]["repair"]["method"] for one in found["trials"]} == {"student"}
    assert "cannot be trained again" in " ".join((tmp_path / "out/README.txt").read_text().split())
    said = Booster(model_file=found["chosen"]["file"]).predict(rows[500:])
    audited = found["trials"][-1]["result"]["target"]["test_score"]
    assert np.mean((said > 0.5) == labels[500:]) == pytest.approx(audited)
    with pytest.raises(ValueError, match="not empty"):
        mia_engine.defend(result, tmp_path / "out")


def test_usefulness_by_group_is_that_of_the_two_files(audited, tmp_path):
    keys = owners.keys_for("lightgbm", tmp_path, 1600) | {"repair.method": "tighter"}
    folder = audited(keys=keys)
    test = owners.with_categories(pd.read_csv(tmp_path / "test.csv"))
    rows = folder.records()["row"]
    kept = ~is_for_choosing(SimpleNamespace(rows=rows, audited=len(rows), person=None))
    cooks = test.iloc[rows[kept & (rows >= 800)] - 800].query("job == 'cook'")
    [found] = (one for one in folder.result().repair.groups if one.group == "job is cook")
    files = keys["target.file"], folder.repaired / "model.txt"
    for file, figures in zip(files, (found.before, found.after), strict=True):
        said = Booster(model_file=file).predict(cooks.drop(columns="outcome"))
        assert figures["auc"] == pytest.approx(roc_auc_score(cooks["outcome"], said))
