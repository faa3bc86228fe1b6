import io
import re

import numpy as np
import pandas as pd
import pytest

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.errors import InputError
from mia_engine.models.capability import Capability
from mia_engine.present.notebook import Result
from mia_engine.present.report import render
from mia_engine.review.verdict import HEADLINES
from mia_engine.runs.archive import export_run, import_run
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import DEFENCES, Runs
from mia_engine.runs.store import State, new_id
from mia_engine.spec.presets import build_spec
from mia_engine.spec.words import OF_A_MODEL

PREDICTS = {Capability.ANY_MODEL, Capability.LABELS}


@pytest.mark.parametrize(
    ("level", "table", "standing"),
    [
        ("leak", {"exposed": 0.4}, "Beyond"),
        ("no-evidence", {}, "Within"),
        ("inconclusive", {"each": 40}, "Undecided"),
    ],
)
def test_page_one_stands_alone(listed, read, predictions, home, level, table, standing):
    run = listed(predictions(**table))
    pages, web = read(run, tolerance=(0.1, 0.01), purpose="Why. " * 199, title="Long " * 39)
    for text in (pages[0], web):
        assert HEADLINES[level].format(OF_A_MODEL).replace("leaks", "leaks a lot about") in text
        assert standing in text
        assert "at most 10% of members found at 1% false alarms" in text
        assert "outputs.csv" in text
        assert "Decision None is recorded yet Release Not stated Attacker Holds a person’s" in text
        assert "Not tested An attacker who holds the model’s file; an attacker who trains" in text
        assert "a stronger attack may find more" in text
    checksum = Runs().folder(run).result().to_json()["checksums"]["data.predictions"]
    for text in (" ".join(pages), web):
        assert all(one.title in text for one in ATTACKS.values() if one.is_of_the_kind(PREDICTS))
        assert checksum in text
        assert "Signature" in text
        assert str(home) not in text
        assert not re.search(r"anonym|\bsafe|complian", text, re.IGNORECASE)


def test_page_one_names_groups_at_risk_only_if_some_stand_out(listed, predictions):
    table = predictions(exposed=0.6)
    run = listed(table.assign(ward=np.random.default_rng(1).choice(["east", "west"], len(table))))
    Runs().review(run).change({"tolerance.tpr": "5%"})
    assert Runs().review(run).assess().groups_beyond
    page = render(run, "html").decode()
    assert "No group was shown to stand out" in page and "Consider the harm" not in page


def test_page_one_agrees_with_itself_on_a_group_with_few_non_members(listed, predictions):
    table = predictions(10_000)[:11_200].assign(ward=(np.arange(11_200) % 3).astype(str))
    table.loc[[*range(86), *range(10_000, 10_007)], "ward"] = "rare"
    table.loc[:42, "prob"] = table["label"] * 1.0
    page = render(listed(table), "html").decode()
    assert "ward is rare" in page and "Audit more non-members" in page
    assert "No group was shown to stand out" not in page


def test_users_text_stays_text_and_contents_stay_hidden(listed, read, predictions):
    accounts = np.random.default_rng(0).permutation(1000) + 7_770_000
    table = predictions(exposed=0.4).assign(account=accounts)
    run, notes = listed(table), '#panic("x") $a$ <img src=x> {{ 7 * 7 }} Ελλάδα'
    pages, web = read(run, notes=notes + " 東京 \x00 \udc80", prior=0.2)
    for text in (" ".join(pages), web):
        assert notes in text
        assert "20% (the reviewer’s assumption)" in text
        assert "account: 777" not in text
    pages, web = read(run, show_records=True)
    assert f"account: {accounts[0]}" in " ".join(pages)
    assert f"account: {accounts[0]}" in web and "rank is unstable" in web
    assert "<svg" in Result(Runs().folder(run))._repr_html_()


def test_a_run_that_never_started(read):
    store, run = Runs().store, new_id()
    spec = build_spec({"data": {"dataset": "digits"}, "model": {"name": "random-forest"}})
    RunFolder(store.folder(run)).create(spec)
    store.add(run, spec.title, State.CANCELLED)
    assert "has not finished" in read(run, tolerance=(0.05, 0.01))[0][0]
    with pytest.raises(InputError, match=r"tolerance\.fpr"):
        render(run, "pdf", {"tolerance.fpr": 0.02})


def test_loss_only_and_imported(listed, read, monkeypatch, tmp_path):
    member = np.arange(600) < 300
    loss = np.random.default_rng(0).exponential(np.where(member, 0.1, 1))
    archive = io.BytesIO()
    export_run(listed(pd.DataFrame({"member": member * 1, "loss": loss})), archive)
    monkeypatch.setenv("MIA_HOME", str(tmp_path / "other"))
    pages, web = read(import_run(archive), show_records=True)
    assert "This run was imported" in pages[0]
    assert "this run does not hold them" in web
    assert "the file has only a loss" in web


def test_the_contents_of_records_without_features_are_their_classes(listed, read, predictions):
    run = listed(predictions(exposed=0.4), {"data.drawn": "random"})
    assert "class: " in read(run, show_records=True)[1]


def test_regression_and_epsilon(listed, read, people, tmp_path):
    people().to_csv(tmp_path / "people.csv", index=False)
    keys = {"data.file": str(tmp_path / "people.csv"), "data.label": "loan", "data.split": "coin"}
    run = listed(keys=keys, model="decision-tree", attacks=("loss", "gaussian-error"))
    pages, web = read(run, show_records=True)
    assert "R²" in pages[0]
    assert "ε is at least" in web
    assert "Attacks with a fixed rule" in web
    assert "label: " in web


def test_defences_tried(listed, read, predictions):
    run, keys = listed(predictions(exposed=0.4)), {"tolerance.tpr": 0.1}
    batch = {"batch": f"{DEFENCES}{run}-1"}
    listed(predictions(exposed=0.4), keys, columns=batch | {"note": "No defence"})
    best = listed(predictions(), keys, columns=batch | {"note": "Labels only"})
    listed(predictions(), keys, columns=batch | {"note": "Labels only", "confirms": best})
    pages, web = read(run)
    assert "Consider the defence “Labels only”" in pages[0]
    assert (
        "Labels only, with a fresh seed on the supplied split" in web and "fresh split" not in web
    )
