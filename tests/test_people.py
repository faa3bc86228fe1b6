"""Audits of records that share people."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from mia_engine import audit, audit_predictions
from mia_engine.attacks.stacked.features import look_alikes
from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.data.labelled import ReadOptions
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records
from mia_engine.data.suspects import likely_person
from mia_engine.present.report import render
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State

FEATURES = [f"x{at}" for at in range(6)]


def patients(count=100, rows=10, seed=0):
    """Each patient's visits are alike, and the label is mostly the patient's own."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(count), rows)
    x = rng.normal(size=(count, 6))[person] + 0.3 * rng.normal(size=(len(person), 6))
    ill = x[:, 0] + 1.5 * rng.normal(size=count)[person] > 0
    names = [f"P-{one:04}" for one in person]
    return pd.DataFrame(x, columns=FEATURES).assign(patient=names, ill=ill.astype(int))


def sides(table, columns=FEATURES):
    half = len(table) // 2
    return [(part[[*columns, "patient"]], part["ill"]) for part in (table[:half], table[half:])]


@pytest.fixture(scope="module")
def forest():
    (x, y), _ = sides(patients())
    return RandomForestClassifier(20, random_state=0).fit(x[FEATURES], y)


def loaded(tmp_path, table, pool=False, **data):
    table.to_csv(path := tmp_path / "visits.csv", index=False)
    settings = DataSettings(file=str(path), label="ill", **{"person": "Patient "} | data)
    return load_records(settings, 0, ReadOptions(pool=pool))


@pytest.mark.parametrize("data", [{}, {"split": "coin"}, {"records": 305}, {"subjects": 205}])
def test_our_splits_divide_nobody(tmp_path, data):
    table = patients(rows=np.random.default_rng(0).integers(1, 12, 100))
    records = loaded(tmp_path, table, pool=True, **data)
    names = table["patient"].to_numpy()[records.rows]
    place = records.trained + 2 * (np.arange(len(names)) < records.audited)
    assert pd.Series(place).groupby(names).nunique().max() == 1
    assert pd.Series(names).value_counts().sub(table["patient"].value_counts()).abs().max() == 0
    assert list(records.features) == FEATURES


@pytest.mark.parametrize(
    ("change", "data", "message"),
    [
        (lambda one: one, {"person": "client"}, "data.person: There is no column 'client'"),
        (lambda one: one.mask(one.index == 4, " "), {}, "'patient', row 6: the cell is empty"),
        (lambda one: one.str[-1].astype(int) % 5, {}, "belong to only 2 people"),
        (lambda one: one, {"person": "ill"}, "both the label and data.person"),
    ],
)
def test_bad_people_name_the_cause(tmp_path, change, data, message):
    table = patients()
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, table.assign(patient=change(table["patient"])), **data)


@pytest.mark.parametrize("columns", [FEATURES, [*FEATURES, "patient"]])
@pytest.mark.parametrize("named", [True, False])
def test_a_model_gets_the_column_only_if_it_takes_it(columns, named):
    table = patients(40, 5).assign(patient=lambda one: one["patient"].str[2:].astype(int))
    train, test = sides(table)
    x = train[0][columns]
    model = RandomForestClassifier(5, random_state=0).fit(x if named else x.to_numpy(), train[1])
    result = audit(model, train, test, ["loss"], settings={"data.person": "patient"}, save=False)
    x = test[0][columns]
    expected = model.score(x if named else x.to_numpy(), test[1])
    assert result.to_dict()["target"]["test_score"] == pytest.approx(expected)


def outputs(seed=0, lift=0.0, count=100, rows=20, name="person", own=1.5):
    """Predictions split by patient. `own` is how much patients differ in their difficulty."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(count), rows)
    member = person < count // 2
    margin = 2 + own * rng.normal(size=count)[person] + rng.normal(size=len(person))
    loss = np.logaddexp(0, -margin - lift * member)
    return pd.DataFrame({"member": member * 1, "loss": loss, name: [f"P-{one}" for one in person]})


def judged(table, attacks=("loss",), **settings):
    keys = {f"data.{key}": value for key, value in settings.items()}
    return audit_predictions(table, attacks, settings=keys, save=False).to_dict()


def codes(result):
    return {one["code"]: one for one in result["warnings"]}


def test_chance_among_few_patients_is_no_leak_whether_they_are_named_or_noticed():
    table = next(
        one
        for one in map(outputs, range(20))
        if judged(one.drop(columns="person"), drawn="random")["verdict"]["level"] == "leak"
    )
    named = judged(table, ["loss", "learned"])
    assert named["verdict"]["level"] == named["people"]["verdict"]["level"] == "no-evidence"
    assert (named["people"]["members"], named["people"]["non_members"]) == (50, 50)
    for ignore in ("", "ward"):
        noticed = judged(
            table.rename(columns={"person": "ward"}),
            ["loss", "learned"],
            ignore=ignore,
            drawn="random",
        )
        assert noticed["verdict"]["level"] == "inconclusive"
        assert "seem to share people" in noticed["verdict"]["summary"]
        assert codes(noticed)["dependent-records"]["column"] == "ward"


def test_a_leak_that_people_cannot_explain_stands_though_they_are_not_named():
    result = judged(outputs(lift=3, name="ward"), ignore="ward")
    assert result["verdict"]["level"] == "leak"
    assert "dependent-records" in codes(result)


def test_a_split_by_patient_with_features_shows_its_leak_at_both_levels(forest):
    settings = {"data.person": "patient", "shadows.count": 4}
    result = audit(forest, *sides(patients()), ["loss", "rmia"], settings=settings, save=False)
    found = result.to_dict()
    assert found["verdict"]["level"] == found["people"]["verdict"]["level"] == "leak"
    assert not any(one["fired"] for one in found["baselines"].values())
    table = result.scores().groupby(patients()["patient"]).mean()
    expected = roc_auc_score(table["member"], table["loss"])
    assert found["people"]["attacks"]["loss"]["auc"] == pytest.approx(expected)
    assert "Whole people can be picked out" in result._repr_html_()


def test_all_of_a_persons_rows_together_find_more_than_one_does():
    result = judged(outputs(lift=0.4, own=0))
    assert (
        result["attacks"]["loss"]["auc"] < 0.65 < 0.85 < result["people"]["attacks"]["loss"]["auc"]
    )


def test_people_on_both_sides_are_counted_and_not_judged():
    table = outputs().assign(member=np.arange(2000) % 2)
    result = judged(table)
    assert (result["people"]["on_both_sides"], result["people"]["attacks"]) == (100, {})
    assert result["people"]["verdict"]["level"] == "inconclusive"
    assert "flatters the model" in codes(result)["people-on-both-sides"]["message"]


def test_means_of_unlike_numbers_of_rows_show_no_leak():
    few, many = outputs(count=800, rows=1, own=0), outputs(1, rows=30, own=0)
    table = pd.concat([few[:400].assign(person=np.arange(400)), many[1500:]], ignore_index=True)
    result = judged(table.astype({"person": str}), drawn="random")
    assert result["people"]["rows_differ"]
    assert result["verdict"]["level"] == "no-evidence"
    assert result["people"]["verdict"]["level"] == "inconclusive"


@pytest.mark.parametrize(
    ("change", "level", "standing"),
    [
        (lambda table: table, "no-evidence", "within"),
        (lambda table: table.rename(columns={"person": "patient"}), "inconclusive", "undecided"),
        (lambda table: table.assign(member=np.arange(len(table)) % 2), "inconclusive", "undecided"),
    ],
)
def test_a_tolerance_is_met_only_by_people_who_are_named_and_whole(change, level, standing):
    table = change(outputs(count=600, rows=4, own=0.5))
    keys = {"tolerance.tpr": 0.2, "data.ignore": "patient" if "patient" in table else ""}
    keys["tolerance.attacker"] = "answers"
    result = audit_predictions(table, ["loss"], settings=keys, save=False).to_dict()
    assert result["verdict"]["level"] == level
    assert result["tolerance"]["standing"] == standing


def test_a_leak_that_only_whole_people_show():
    """Three members in a hundred are a little easier on every row, which no one row shows."""
    table = outputs(count=1000, rows=30, own=0).assign(
        loss=np.random.default_rng(0).normal(9, 1, 30_000)
    )
    table.loc[:449, "loss"] -= 0.8
    table.loc[450:14_999, "loss"] += 0.025
    result = judged(table, drawn="random")
    assert (result["verdict"]["level"], result["verdict"].get("of_people")) == ("leak", True)


def test_many_rows_of_few_people_rule_nothing_out():
    result = judged(outputs(count=20, rows=100))
    assert result["verdict"]["level"] == "inconclusive"
    assert "10 more people" in codes(result)["few-records"]["remedy"]


def test_an_unusable_person_column_only_warns_unless_it_was_asked_for():
    table = outputs()
    table.loc[3, "person"] = None
    result = judged(table)
    assert "people" not in result
    assert "empty in 1 of the rows" in codes(result)["dependent-records"]["message"]
    with pytest.raises(InputError, match="Every row needs its person"):
        judged(table, person="person")
    assert (
        "empty in 2,000" in codes(judged(table.assign(person=None)))["dependent-records"]["message"]
    )


def test_ordinary_columns_are_not_taken_for_people():
    rng, member = np.random.default_rng(0), np.arange(2000) < 1600
    table = pd.DataFrame(
        {
            "zip": rng.integers(900, size=2000),
            "weight": rng.normal(70, 10, 2000).round(2),
            "patient_id": np.arange(2000),
            "patient_age": rng.integers(90, size=2000),
            "month": np.arange(2000) // 80,
            "user": rng.choice(["new", "old"], 2000),
        }
    )
    assert likely_person([table], member) is None
    assert likely_person([table.assign(k=np.arange(2000) // 2)], member)[0].column == "k"
    assert likely_person([table.assign(UserID=table["zip"])], None)[0].column == "UserID"


def test_shadows_and_matching_keep_people_whole(audited, tmp_path):
    table = patients(60, 5)
    keys = {"data.label": "ill", "data.person": "patient", "shadows.count": 4, "data.match": True}
    for name, rows in (("train", table[:200]), ("test", table[200:])):
        rows.to_csv(keys.setdefault(f"data.{name}", str(tmp_path / f"{name}.csv")), index=False)
    folder = audited(None, "decision-tree", ["lira-online"], keys)
    person = folder.records()["person"]
    assert set(np.bincount(person)) == {5}
    for inside in folder.arrays("lira-online")["shadow_member"]:
        assert set(np.bincount(person, inside)) == {0, 5}


def test_a_records_look_alikes_are_other_peoples():
    x, person = patients(30, 8)[FEATURES].to_numpy(), np.arange(240) // 8
    nearest = look_alikes(Encoded(x, np.zeros(6, dtype=bool)), np.zeros(240, dtype=int), person)
    assert (person[nearest] != person[:, None]).all()


def test_a_coin_for_each_person_bounds_a_persons_epsilon(audited, tmp_path):
    patients(60, 20).to_csv(path := tmp_path / "visits.csv", index=False)
    keys = {"data.file": str(path), "data.label": "ill", "data.person": "patient"}
    bound = audited(None, "random-forest", keys=keys | {"data.split": "coin"}).result().epsilon
    # At most 18 guesses are made of 60 people, and all of them right show no more than this.
    assert bound.of_people and bound.lower_bound < 1.2


def test_codes_travel_with_a_run_and_names_do_not(audited, tmp_path, monkeypatch):
    outputs(lift=3).replace("P-7", "SECRET").to_csv(path := tmp_path / "outputs.csv", index=False)
    folder = audited(keys={"data.predictions": str(path)})
    Runs().store.add(folder.path.name, "", State.FINISHED)
    export_run(folder.path.name, out := io.BytesIO())
    with zipfile.ZipFile(out) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert not any(b"SECRET" in one for one in files.values())
    assert "person" not in folder.features()
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "other"))
    np.savez(fewer := io.BytesIO(), **folder.records() | {"person": np.arange(2000) // 2})
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name, data in (files | {"records.npz": fewer.getvalue()}).items():
            archive.writestr(name, data)
    with pytest.raises(InputError, match="its people do not match"):
        import_run(changed)
    run = import_run(out)
    assert (Runs().folder(run).records()["person"] == folder.records()["person"]).all()
    assert b"Whole people can be picked out" in render(run, "html")
