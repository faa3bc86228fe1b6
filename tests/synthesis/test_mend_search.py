"""A whole search among mends, down to the folder that is handed over."""

import hashlib
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

import mia_engine
from mia_engine.pipeline.repair import candidates
from mia_engine.pipeline.synthetic import mends
from mia_engine.present.synthetic import carriers
from mia_engine.present.synthetic.mend import on_close_rows
from mia_engine.runs.manager import Runs
from mia_engine.synthesis.mend import ladder
from mia_engine.synthesis.mend.settings import MendSettings
from tests.synthetic.tables import by_donors, from_nothing, patients, written

TRAIN, TEST = patients(340, 10), patients(340, 11)
# A loose tolerance, which so few records can settle.
REVIEW = {"tolerance.tpr": 0.35, "tolerance.fpr": 0.1}
PLAIN = ["distance", "rare-values"]


@pytest.fixture(autouse=True)
def _a_short_search(monkeypatch):
    monkeypatch.setattr(ladder, "_MOST_LOST", 0.001)
    monkeypatch.setattr(candidates, "_SHADOWS_TO_CHOOSE", 4)
    monkeypatch.setattr(candidates, "_FEWEST_TO_CONFIRM", 4)


def with_real_costs(table, seed):
    return from_nothing(table, seed).assign(cost=by_donors(table, seed)["cost"])


def test_the_command_hands_over_the_table_that_was_audited(cli, tmp_path):
    synthetic = with_real_costs(TRAIN, 0).assign(note=TRAIN["cost"].astype(str) + " seen")
    tables = {"train": TRAIN.assign(note="a"), "test": TEST.assign(note="a")}
    more = {"tolerance.attacker": "answers", "data.ignore": "note", "data.label": "readmitted"}
    keys = written(tmp_path, REVIEW | more, synthetic=synthetic, **tables)
    sets = [part for key, value in keys.items() for part in ("--set", f"{key}={value}")]
    audit, runs = cli("audit --attack distance,rare-values --json", *sets), Runs()
    run, folder = audit["run"], runs.folder(audit["run"])
    assert "The column “cost” carries the most" in carriers.sentences(folder.result())[0]
    values = folder.file_values()["cost"][0]["values"]
    assert len(values) == 12 and set(map(float, values)) <= set(TRAIN["cost"]) & set(
        synthetic["cost"]
    )

    advice = cli(f"defend {run}").stdout
    assert "A mended table is within your tolerance" in advice and "add --out FOLDER" in advice
    found = cli(f"defend {run} --out out --json")
    chosen, as_it_is, check = found["chosen"], found["trials"][0], found["trials"][-1]["result"]
    assert as_it_is["why_not"].startswith("It is beyond") and check["run"] == chosen["run"]
    assert len({one.batch for one in runs.latest() if one.batch}) == 1, "It searched only once."
    assert not any(one["result"]["spec"]["mend"]["close"] for one in found["trials"])
    chose, held = as_it_is["result"]["repair"], check["repair"]
    assert chose["non_members"] + held["non_members"] == 340 == check["target"]["non_members"]
    assert check["baselines"] == audit["baselines"] and check["spec"]["seed"] == 1
    assert held["before"]["likeness"] == pytest.approx(audit["fidelity"]["pairs"])

    file = Path(chosen["file"])
    assert hashlib.sha256(file.read_bytes()).hexdigest() == chosen["sha256"]
    mend = MendSettings(**check["spec"]["mend"])
    given, mended = (pd.read_csv(one, dtype=str) for one in (keys["data.synthetic"], file))
    untouched = given.drop(columns=["note", *(one.column for one in mend.changes)])
    assert mended[untouched.columns].equals(untouched) and held["left_out"] == ["note"]
    assert list(mended) == list(TRAIN) and not set(values) & set(mended["cost"])
    assert {one.name for one in file.parent.iterdir()} == {"table.csv", "SHA256SUMS", "report.pdf"}
    report = " ".join(page.extract_text() for page in PdfReader(file.with_name("report.pdf")).pages)
    assert "before and after" in report.lower()

    cli(f"export {run} --out original.mia")
    with zipfile.ZipFile("original.mia") as archive:
        exported = str([archive.read(name) for name in archive.namelist() if ".npz" not in name])
    for text in (report, exported, json.dumps(found), advice):
        assert not any(one in text for one in values if len(one) > 6)
    cli(f"forget {run}")
    assert not folder.file_values() and not runs.folder(chosen["run"]).repaired.exists()


def test_gaps_around_members_are_found_and_no_table_is_written(monkeypatch, tmp_path):
    """Most of this table's rows have a twin among the real ones, so a missing twin tells."""
    tried = [MendSettings(round="age=2", close=close) for close in (0, 0.5)]
    monkeypatch.setattr(mends, "_mends", lambda *_, **__: tried)
    columns, calls = ["age", "sex", "ward", "readmitted"], []

    def generate(_, seed):
        calls.append(seed)
        return patients(1500, seed)[columns]

    tables = patients(1500, 2)[columns], TRAIN[columns], TEST[columns]
    settings = REVIEW | {"data.drawn": "random"}
    audit = mia_engine.audit_synthetic(*tables, PLAIN, generate=generate, settings=settings)
    assert "carriers" not in audit.to_dict()
    monkeypatch.setattr("mia_engine.api.next_to_confirm", lambda _: None)
    found = mia_engine.defend(audit, tmp_path / "out")
    assert found["chosen"] is None and not (tmp_path / "out").exists()
    assert len(calls) == 4, "The trials share their shadows."
    left_in, removed = trials = Runs().trials(found["batch"])
    assert left_in.strongest_auc < 0.58 < 0.65 < removed.strongest_auc
    assert "made things worse" in on_close_rows(trials) in found["recommendation"]


@pytest.mark.parametrize("swapped", [False, True])
def test_removing_copies_clears_them_but_hides_no_swap_of_the_groups(swapped):
    synthetic = pd.concat([from_nothing(TRAIN, 0), TRAIN[:30]])
    groups = (TEST, TRAIN) if swapped else (TRAIN, TEST)
    settings = {"mend.close": 0.5, "shadows.count": 4}
    result = mia_engine.audit_synthetic(
        synthetic, *groups, generate=from_nothing, settings=settings, save=False
    ).to_dict()
    codes = {one["code"] for one in result["assessment"]["findings"]}
    assert ("nearer-the-others" in codes) == swapped and "copies-members" not in codes
    assert result["repair"]["copies_before"]["exact"]["members"] == (0 if swapped else 30)
    assert result["copies"]["near"]["members"] == 0


def test_every_mend_drops_the_names_and_a_table_without_them_passes():
    train, test = (
        one.assign(name=[f"Name {7 * at + side}" for at in range(340)])
        for side, one in enumerate((TRAIN, TEST))
    )
    table = from_nothing(TRAIN, 0).assign(name=train["name"].where(train.index < 2, "None given"))
    settings = REVIEW | {"tolerance.attacker": "answers", "data.drawn": "random"}
    result = mia_engine.audit_synthetic(table, train, test, PLAIN, settings=settings)
    assert "names, IDs or sentences in 'name'" in result.to_dict()["tolerance"]["summary"]
    folder, review = Runs().folder(result.id), Runs().review(result.id).read()
    [mend] = mends.mended_specs(folder.spec(), folder.result(), review, 4).values()
    assert mend.mend.drop == ("name",) and not mend.mend.unchanged
    settings |= {"mend.drop": "name"}
    result = mia_engine.audit_synthetic(table, train, test, PLAIN, settings=settings)
    assert result.to_dict()["tolerance"]["standing"] == "within"
