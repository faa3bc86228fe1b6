"""Each person's own risk, from the command and from Python."""

import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge

from mia_engine import audit, audit_predictions
from mia_engine.core.errors import InputError
from mia_engine.present.report import render
from mia_engine.runs.archive import import_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State, Store
from mia_engine.shadows.plan import shadow_membership
from mia_engine.spec.presets import build_spec
from tests.conftest import ROOT
from tests.test_people import patients

TREE = "audit --data visits.csv --label ill --model decision-tree --attack loss --json"
TREE += " --set data.person=patient --set model.min_samples_leaf=3"


@pytest.fixture
def visits(cli, tmp_path):
    table = patients(150, 3)
    table.assign(id=[f"V{at}" for at in table.index]).to_csv(tmp_path / "visits.csv", index=False)
    return lambda *more: cli(TREE, *more)["run"]


def test_the_list_its_people_and_a_look_up_and_then_export_and_forget(cli, scores, visits, home):
    run = visits("--attack", "lira-online")
    listed = cli("risk", run, "--json")
    records, aucs = pd.DataFrame(listed["records"]), [one["auc"] for one in listed["records"]]
    assert aucs == sorted(aucs, reverse=True) and aucs[0] > 0.8
    assert all(low <= auc <= high for auc, (low, high) in records[["auc", "auc_interval"]].values)
    by_row = records.sort_values("row", ignore_index=True)
    assert by_row[["row", "member"]].astype(int).equals(scores({"run": run})[["row", "member"]])
    assert by_row["id"].tolist() == [f"V{row}" for row in by_row["row"]]
    assert by_row["person"].tolist() == [f"P-{row // 3:04}" for row in by_row["row"]]
    check = listed["summary"]["check"]
    assert check["interval"][0] <= check["measured"] <= check["interval"][1]
    assert check["claimed"] == pytest.approx(check["measured"], abs=0.1)
    assert len(listed["people"]) == listed["summary"]["people"]["count"] == 150

    [one] = cli("risk", run, "--id", "V7", "--json")["records"]
    assert one["auc"] == by_row["auc"][7] and "picked_out" in one
    theirs = cli("risk", run, "--id", " p-0002", "--json")
    assert sorted(one["row"] for one in theirs["records"]) == [6, 7, 8]
    assert theirs["people"] == [one for one in listed["people"] if one["person"] == "P-0002"]
    assert "In this one model" in cli("risk", run, "--id", "V7").stdout
    assert "has the ID or person 'nobody'" in cli("risk", run, "--id", "nobody", status=2).stderr
    assert listed["people"][0]["person"] in cli("risk", run).stdout
    report = render(run, "html").decode()
    assert "most exposed of 150 people" in report and "P-0" not in report

    cli("export", run, "--out", "run.mia")
    cli("forget", run)
    assert "raw data of run" in cli("risk", run, status=2).stderr
    assert not [one for one in home.rglob("*") if one.is_file() and b"P-0002" in one.read_bytes()]
    assert cli("show", run, "--json")["own_risk"] == listed["summary"]
    cli("delete", run)
    with pytest.raises(InputError, match="own risks do not match"):
        import_run(with_aucs_cut_short("run.mia"))
    cli("import", "run.mia")
    imported = pd.DataFrame(cli("risk", run, "--json")["records"])
    assert imported.drop(columns="person").equals(records.drop(columns=["id", "person"]))
    assert "has no IDs" in cli("risk", run, "--id", "V7", status=2).stderr


def with_aucs_cut_short(path):
    changed = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(changed, "w") as new:
        for name in set(old.namelist()) - {"own-risk.npz"}:
            new.writestr(name, old.read(name))
        arrays = dict(np.load(io.BytesIO(old.read("own-risk.npz"))))
        with new.open("own-risk.npz", "w") as file:
            np.savez(file, **arrays | {"auc": arrays["auc"][1:]})
    return changed


def test_more_shadows_are_a_new_run_that_reuses_the_first_and_goes_with_it(cli, visits):
    run = visits("--attack", "lira-online", "--set", "shadows.count=4")
    assert f"mia risk {run} --shadows 16" in cli("risk", run, status=2).stderr
    cli("review", run, "--set", "tolerance.own_share=50%", "--fail-on-tolerance", status=4)
    assert "even number" in cli("risk", run, "--shadows", 9, status=2).stderr

    more = cli("risk", run, "--shadows", 16, "--json")["run"]
    shown = cli("show", more, "--json")
    assert shown["shadows"] == {"trained": 12, "reused": 4}
    assert shown["tolerance"]["own_share"] == 0.5
    assert cli("risk", run, "--shadows", 16, "--json")["run"] == more != run
    assert more in cli("forget", run).stdout and not Runs().folder(more).has_raw_data


def test_a_run_of_an_earlier_release_says_what_to_do(cli, home):
    shutil.copytree(ROOT / "tests" / "stored" / "format-1" / "home", home)
    [run] = Store(home).in_state(State.FINISHED)
    said = cli("risk", run.id, status=2).stderr
    assert "own risk" in said.lower() and "shadows" in said


def halves(features, labels):
    half = len(labels) // 2
    return (features[:half], labels[:half]), (features[half:], labels[half:])


def test_a_regressor_exposes_a_planted_record_in_a_run_that_is_not_saved():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=(400, 3)), np.arange(400) == 17])
    values = features[:, 0] + rng.normal(size=400) + 9 * features[:, 3]
    train, test = halves(features, values)
    result = audit(Ridge().fit(*train), train, test, ["lira-online"], save=False)
    table = result.risk()
    assert table["row"][0] == 17 and table["low"][0] > 0.9 and table["auc"].median() < 0.6
    assert result.risk(17).equals(table[:1])
    assert "16 shadow models by the model’s recipe" in " ".join(table.attrs["notes"])


@pytest.mark.parametrize("strategy", ["prior", "stratified"])
def test_a_model_that_ignores_its_data_exposes_nobody(strategy):
    rng = np.random.default_rng(0)
    train, test = halves(rng.normal(size=(600, 2)), rng.integers(2, size=600))
    model = DummyClassifier(strategy=strategy, random_state=0).fit(*train)
    table = audit(model, train, test, ["lira-online"], save=False).risk()
    assert len(table) == 600 and table["low"].max() < 0.6 and table.attrs["in_common"] == []


def test_the_users_own_shadows_serve(predictions):
    rng, table = np.random.default_rng(0), predictions(200)
    towards = np.where(table["label"], 1, -1)

    def answers(member):
        margin = rng.normal(1, 1, 400) + 8 * member * (table.index < 12)
        return table.assign(member=member * 1, prob=1 / (1 + np.exp(-towards * margin)))

    plan = shadow_membership(400, 200, 16, 0)
    shadows = pd.concat([answers(member).assign(shadow=at) for at, member in enumerate(plan)])
    result = audit_predictions(answers(table["member"]), ["lira-online"], shadows=shadows)
    assert set(result.risk()["row"][:12]) == set(range(12))
    assert result.to_dict()["own_risk"]["source"] == "given"


def test_a_guess_is_said_and_measures_only_its_sample(cli, visits, monkeypatch):
    monkeypatch.setattr("mia_engine.pipeline.guessing.MOST_GUESSED_FROM", 240)
    run = visits("--attack", "lira-online", "--set", "shadows.recipe=guess")
    listed = cli("risk", run, "--json")
    rows = {one["row"] for one in listed["records"]}
    assert len(rows) == listed["summary"]["records"]["count"] < 450
    assert "guess uses a sample" in " ".join(listed["notes"])
    left_out = f"V{min(set(range(450)) - rows)}"
    assert "not in the sample" in cli("risk", run, "--id", left_out, status=2).stderr


def test_an_id_that_is_also_a_person_is_never_taken_for_them_unawares(cli, tmp_path):
    table = patients(60, 2)
    table.assign(id=table.index, patient=table.index // 2).to_csv(
        tmp_path / "visits.csv", index=False
    )
    run = cli(TREE, "--attack", "lira-online", "--set", "shadows.count=8")["run"]
    assert "both an ID and a person" in cli("risk", run, "--id", "40").stderr
    assert [one["row"] for one in cli("risk", run, "--id", "40", "--json")["records"]] == [40]
    theirs = cli("risk", run, "--person", "40", "--json")["records"]
    assert sorted(one["row"] for one in theirs) == [80, 81]
    assert not cli("risk", run, "--id", "100").stderr
    assert "has the person '100'" in cli("risk", run, "--person", "100", status=2).stderr


def test_a_run_that_never_started_is_shown_under_a_bound(cli, monkeypatch):
    monkeypatch.setattr("mia_engine.runs.control.supervise", lambda *_, **__: None)
    draft = {"data": {"dataset": "digits"}, "model": {"name": "knn"}}
    runs = Runs()
    runs.cancel(run := runs.launch(build_spec(draft | {"tolerance": {"own_share": 0.05}})))
    assert "No attack has finished yet" in cli("show", run).stdout
