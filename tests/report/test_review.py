"""A review as an officer keeps it: stored, printed, exported, and repeated for a new version."""

import hashlib
import io
import json
import os
import re
import sys
import zipfile
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
import skops.io
from pypdf import PdfReader
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from mia_engine import audit_predictions
from mia_engine.cli import main
from mia_engine.core.errors import InputError
from mia_engine.pipeline.defences import defended_specs
from mia_engine.present.exposed import most_exposed, record_table
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import DEFENCES, Runs
from mia_engine.spec.sections import ToleranceSettings

SAID = {
    "title": "Loans, third quarter",
    "owner": "Credit risk",
    "model_name": "Scorecard",
    "model_version": "2.1",
    "data_kinds": "Age and income",
    "dpia": "DPIA-17",
    "recipients": "Branch staff",
    "remaining_risk": "Low, with limits on queries",
    "decision": "Approved with conditions",
    "conditions": "Serve labels only.",
    "decided_by": "The privacy board",
    "next_review": "2031-04-03",
}


@pytest.fixture
def mia(monkeypatch, capsys):
    """The command, in this process: these tests call it often."""

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["mia", *map(str, arguments)])
        monkeypatch.setattr(os, "umask", lambda _: 0o022)
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        printed = SimpleNamespace(stdout=out, stderr=err)
        return json.loads(out) if status == 0 and "--json" in arguments else printed

    return call


def test_the_command_and_the_report_read_one_review(listed, read, predictions, mia, tmp_path):
    run, other = listed(predictions(exposed=0.4)), listed(predictions())
    before = Runs().folder(run).path.joinpath("result.json").read_bytes()
    keys = SAID | {"tolerance.tpr": "10%", "Prior": 0.01, "next_review": "3 April 2031"}
    keys |= {"measures": "Fewer leaves", "min_cell": 20}
    printed = mia("review", run, *(f"--set={key}={one}" for key, one in keys.items()), "--json")
    assert printed.items() >= (SAID | {"decided_on": date.today().isoformat()}).items()
    assert (printed["tolerance"]["tpr"], printed["tolerance"]["standing"]) == (0.1, "beyond")
    assert len(printed["log"]) == len(keys) + 1
    pages, web = read(run)
    assert all(value in pages[0] for value in SAID.values())
    for words in ("1% (the reviewer’s assumption)", "tpr = 0.1", "Regurgitation", "8 times in 10"):
        assert words in web
    assert "Measures taken Fewer leaves Remaining risk Low" in web
    assert "fewer than 20 people" in pages[0]
    assert "50% (the" not in web and "No tolerance was set" in read(other)[0][0]
    assert "assumption" not in read(listed(predictions(exposed=0.4)))[1]

    mia("report", run, "--out", tmp_path / "once.html", "--tolerance", 0.5, "--title", "Once")
    once = (tmp_path / "once.html").read_text()
    assert "at most 50% of members" in once and "for this report alone" in once
    assert Runs().review(run).read().tolerance.tpr == 0.1
    assert Runs().folder(run).path.joinpath("result.json").read_bytes() == before


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("tolerance.fpr", "0.02", "one of 0.001"),
        ("next_review", "03/04/2031", "either way round"),
        ("next_review", "soon", "must be a date"),
        ("prior", "1", "prior cannot be"),
        ("min_cell", "0", "min_cell cannot be"),
        ("onwer", "x", "Did you mean 'owner'"),
        ("notes", "x" * 10_001, "at most 10,000"),
    ],
    ids=range(7),
)
def test_a_wrong_value_names_its_cause_and_stores_nothing(listed, predictions, key, value, cause):
    stored = Runs().review(listed(predictions(100)))
    with pytest.raises(InputError, match=cause):
        stored.change({"title": "Not kept", key: value})
    assert stored.log().changes == []


def test_a_next_review_before_the_decision_is_refused(listed, predictions, mia):
    stored = Runs().review(run := listed(predictions(100)))
    stored.change({"next_review": "2020-06-01"})
    for change in ("decided_on=2020-06-02", "decision=Approved"):
        assert "before the decision" in mia("review", run, "--set", change, status=2).stderr
    stored.change({"decided_on": "2020-06-01"})
    assert stored.change({"decision": "Approved"}).decided_on == "2020-06-01"
    with pytest.raises(InputError, match="before the decision"):
        stored.change({"next_review": "31 May 2020"})
    launch = (
        "--dataset=anes96",
        "--model=knn",
        "--set=decision=No",
        "--set=next_review=2020-01-01",
    )
    assert "before the decision" in mia("audit", *launch, status=2).stderr
    assert len(Runs().latest()) == 1

    stored.path.write_text(stored.path.read_text().replace("2020-06-01", "2019-01-01", 1))
    assert stored.change({"owner": "Risk"}).next_review == "2019-01-01"


def test_page_one_quotes_one_rate(listed, read, predictions):
    run = listed(predictions(lift=0.8))
    assert "1 false alarm in 10 " in Runs().folder(run).result().verdict.summary
    first = read(run, tolerance=(0.03, 0.01))[0][0]
    assert set(re.findall(r"([\d.]+)% false alarms", first)) == {"1"}
    assert "false alarm in" not in first and "This model leaks" in first


def test_exposed_records_are_named_as_a_spreadsheet_shows_them(audited, predictions, tmp_path):
    table = predictions(exposed=0.1).assign(ID=[f"C-{at}" for at in range(1000)])
    lines = {}
    for key, name, side in (("predictions", "Q3 in.csv", 1), ("non_members", "out.csv", 0)):
        rows = table[table["member"] == side].sample(frac=1, random_state=0).to_csv(index=False)
        rows = rows.splitlines()
        lines[name] = ["Scores of the third quarter", "", *rows[:20], "", *rows[20:]]
        (tmp_path / name).write_text("\n".join(lines[name]))
        lines[f"data.{key}"] = str(tmp_path / name)
    folder = audited(keys={key: one for key, one in lines.items() if key.startswith("data.")})
    listed = record_table(folder, folder.result(), np.arange(1000))
    assert set(listed["File"]) == {"Q3 in.csv", "out.csv"}
    for one in listed.itertuples():
        assert lines[one.File][one.Row - 1].endswith(f",{one.ID}")


def test_the_screen_and_the_report_agree_on_each_record(listed, read, predictions):
    run = listed(predictions(exposed=0.01, lift=1).assign(id=np.arange(1000) + 7000))
    folder = Runs().folder(run)
    found, web = most_exposed(folder, folder.result(), 10), read(run, show_records=True)[1]
    rows = record_table(folder, folder.result(), found.places).itertuples()
    for one, rivals, catching in zip(rows, found.rivals["loss"], found.catching, strict=True):
        assert f"{one.ID} outputs.csv {one.Row} {rivals} of 500 {catching} of 1" in web


def test_protected_and_large_groups_survive_the_cut(listed, read, predictions, mia):
    rng = np.random.default_rng(0)
    table = predictions().assign(ward=[f"w{one}" for one in rng.integers(110, size=1000)])
    run = listed(table.assign(sex=rng.choice(["F", "M"], 1000), person=np.arange(1000)))
    Runs().review(run).change({"min_cell": 1})
    assert "sex is F" in (web := read(run)[1]) and "The dashboard lists" in web
    assert "Did you mean 'ward'" in mia("review", run, "--set=groups.columns=wart", status=2).stderr
    mia("review", run, "--set=groups.columns=WARD")
    assert read(run)[1].count("ward is w") > web.count("ward is w") + 15


def test_a_review_and_its_defences_travel(listed, read, predictions, monkeypatch, tmp_path):
    run, keys = listed(predictions(exposed=0.4)), {"tolerance.tpr": 0.1}
    batch = {"batch": f"{DEFENCES}{run}-1", "note": "No defence"}
    plain = listed(predictions(), keys, columns=batch)
    listed(predictions(), keys, columns=batch | {"confirms": plain})
    Runs().review(run).change(SAID | keys)
    export_run(run, archive := io.BytesIO())
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "other"))
    pages, web = read(import_run(archive))
    assert all(value in pages[0] for value in SAID.values())
    assert "No defence is needed" in web and "Consider the defence" not in web
    Runs().review(run).change({"owner": "Audit"})
    import_run(archive)
    assert Runs().review(run).read().owner == "Audit" and len(Runs().latest()) == 3

    forged = io.BytesIO()
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(forged, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, content.replace(b'"owner"', b'"x"') if "review" in name else content)
    with pytest.raises(InputError, match="its review is not one of ours"):
        import_run(forged)


def test_a_damaged_run_is_not_exported(listed, predictions, mia, tmp_path):
    run = listed(predictions())
    (Runs().folder(run).path / "attacks/loss/scores.npz").write_bytes(b"PK")
    assert "damaged" in mia("export", run, "--out", tmp_path / "run.mia", status=2).stderr
    assert not (tmp_path / "run.mia").exists()


def test_a_worse_version_fails_the_gate(listed, read, predictions, mia):
    old, new = listed(predictions()), listed(predictions(exposed=0.3, seed=1))
    printed = json.loads(mia("compare", old, new, "--json", "--fail-on-worse", status=3).stdout)
    assert printed["change"] == "worse" and 0.2 < printed["interval"][0] < printed["difference"]
    assert mia("compare", new, old, "--json", "--fail-on-worse")["change"] == "better"
    for other in (listed(predictions(40)), listed(predictions(), attacks=["zero-one"])):
        assert "cannot be" in mia("compare", old, other, "--fail-on-worse", status=4).stdout
    for run, version in ((new, "v1.10"), (old, "v1.9")):
        Runs().review(run).change({"model_name": "Scorecard", "model_version": version})
    Runs().review(new).change({"tolerance.attacker": "any"})
    Runs().review(old).change({"tolerance.fpr": 0.1})
    assert mia("compare", old, new, "--json")["fpr"] == 0.1
    assert re.search(r"v1\.9 no evidence .* v1\.10 leak .* worse", read(new)[1])


@pytest.mark.parametrize("save", [True, False])
def test_a_report_from_python(predictions, tmp_path, save):
    result = audit_predictions(predictions(exposed=0.3), ["loss"], save=save)
    result.report(tmp_path / "report.pdf", {"owner": "Credit risk"})
    assert "Credit risk" in PdfReader(tmp_path / "report.pdf").pages[0].extract_text()
    assert len(Runs().latest()) == save
    with pytest.raises(ValueError, match=r"\.pdf or \.html"):
        result.report(tmp_path / "report.doc")


def test_a_skops_model_is_named_sized_and_retrained(listed, audited, read, people, tmp_path):
    table = people(800).dropna().drop(columns="town")
    train, test, path = table[:350], table[350:], tmp_path / "risk model.skops"
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0))
    skops.io.dump(model.fit(train[["age", "loan"]], train["risk"]), path)
    keys = {"target.file": str(path), "data.label": "risk", "data.drawn": "random"}
    for key, rows in (("train", train), ("test", test)):
        rows.to_csv(keys.setdefault(f"data.{key}", str(tmp_path / f"{key}.csv")), index=False)
    folder = Runs().folder(run := listed(keys=keys))
    pages, web = read(run)
    assert re.search(r"risk model\.skops \(DecisionTreeClassifier in a .* MB on disk\)", pages[0])
    assert (
        f"risk model.skops, with the SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()}" in web
    )
    specs = defended_specs(folder.spec(), folder.result(), ToleranceSettings(tpr=0.05))
    changed = specs["Fewer leaves: depth 4"].defence.retrain
    result = audited(keys=keys | {"defence.retrain": changed}).result()
    own = model.set_params(decisiontreeclassifier__max_depth=4).fit(
        train[["age", "loan"]], train["risk"]
    )
    assert result.facts.train_score == pytest.approx(
        own.score(train[["age", "loan"]], train["risk"]), abs=0.01
    )
    assert "trained again with max_depth=4" in result.verdict.summary
    with pytest.raises(InputError, match=r"cannot measure 0\.1% false alarms"):
        defended_specs(folder.spec(), folder.result(), ToleranceSettings(tpr=0.05, fpr=0.001))
