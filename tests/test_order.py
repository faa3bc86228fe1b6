"""Nothing that an attack sees depends on the order in which the records were listed."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier

from mia_engine import audit, audit_predictions
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.models.capability import Capability

SMALL = {
    "shadows.count": 4,
    "ensemble.classifiers": "knn",
    "ensemble.scalers": "robust",
    "ensemble.subset_size": 10,
    "ensemble.floor_pairs": 4,
    "ensemble.runs": 1,
    "shokri.rounds": 10,
    "stacked.rounds": 25,
}


def assert_same(first, second, order):
    """`second` audited the rows `order` of what `first` did."""
    for key in ("verdict", "attacks", "baselines", "groups", "warnings"):
        assert first[0][key] == second[0][key]
    expected = first[1].iloc[order].drop(columns="row").reset_index(drop=True)
    pd.testing.assert_frame_equal(second[1].drop(columns="row"), expected)


def within_sides(seed, each):
    rng = np.random.default_rng(seed)
    return np.append(rng.permutation(each), each + rng.permutation(each))


def test_every_attack_on_a_model_that_is_trained_here(audited, people, tmp_path, monkeypatch):
    monkeypatch.setattr(import_module("mia_engine.attacks.stacked.features"), "_BLOCK", 25)
    monkeypatch.setattr("mia_engine.shadows.guess.least_match", lambda _: 0)
    table, order = people(160), within_sides(0, 80)
    keys = SMALL | {"data.label": "risk", "attribute.column": "town", "data.subjects": 120}
    keys |= {"model.epochs": 2, "model.width": 8}
    found = []
    for listed in (table, table.iloc[order]):
        for name, rows in (("train", listed[:80]), ("test", listed[80:])):
            keys[f"data.{name}"] = str(tmp_path / f"{name}.csv")
            rows.to_csv(keys[f"data.{name}"], index=False)
        folder = audited(None, "mlp", ATTACKS, keys)
        found.append((folder.result().to_json(), folder.score_table()))
    of_labels = [
        one
        for one in ATTACKS.values()
        if one.is_of_the_kind({Capability.ANY_MODEL, Capability.LABELS})
    ]
    assert found[0][1].shape[1] == 2 + len(of_labels)
    places = pd.Index(found[0][1]["row"]).get_indexer(order[found[1][1]["row"]])
    assert_same(*found, places)


@pytest.mark.parametrize("seed", range(3))
def test_predictions_in_any_order(seed, predictions):
    table = predictions(100, 0.5, seed).assign(town=np.arange(200) % 3)
    order = np.random.default_rng(seed).permutation(200)
    results = [
        audit_predictions(one, ["loss", "learned", "ensemble"], settings=SMALL, save=False)
        for one in (table, table.iloc[order])
    ]
    assert_same(*[(one.to_dict(), one.scores()) for one in results], order)


def test_people_in_any_order_and_under_any_names(audited, people, tmp_path):
    table, order = people(160).assign(patient=np.arange(160) // 4), within_sides(1, 80)
    # Two people share a record, which leaves only their other records to order them by.
    table.iloc[4, :-1] = table.iloc[0, :-1]
    renamed = table.assign(patient=[f"p{7 * one % 40}" for one in table["patient"]])
    keys = SMALL | {"data.label": "risk", "data.person": "patient", "attribute.column": "town"}
    keys |= {"model.epochs": 2, "model.width": 8}
    attacks, found = ["loss", "learned", "stacked", "ensemble", "attribute"], []
    for listed in (table, renamed.iloc[order]):
        for name, rows in (("train", listed[:80]), ("test", listed[80:])):
            keys[f"data.{name}"] = str(tmp_path / f"{name}.csv")
            rows.to_csv(keys[f"data.{name}"], index=False)
        folder = audited(None, "mlp", attacks, keys)
        found.append((folder.result().to_json(), folder.score_table()))
    assert_same(*found, order)
    assert found[0][0]["people"] == found[1][0]["people"]
    assert set(found[0][0]["people"]["attacks"]) == set(attacks)


def test_shadows_that_remember_their_last_rows_raise_no_alarm():
    rng, z_scores = np.random.default_rng(0), []
    for _ in range(6):
        x = rng.normal(size=(900, 150))
        y = (x[:, 0] + 2 * rng.normal(size=900) > 0).astype(int)
        model = SGDClassifier("log_loss", shuffle=False, learning_rate="constant", eta0=0.05)
        model.set_params(max_iter=1, tol=None).fit(x[600:], y[600:])
        sides = (x[:300], y[:300]), (x[300:600], y[300:600])
        result = audit(model, *sides, ["lira-online"], settings={"shadows.count": 8}, save=False)
        z_scores.append((result.to_dict()["attacks"]["lira-online"]["auc"] - 0.5) / 0.0236)
    assert abs(np.sum(z_scores)) / np.sqrt(len(z_scores)) < 3
