"""The engine against the plain estimators. These tests also pin the private APIs that it calls."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import plain_ensemble
from mia_engine.attacks.ensemble.candidates import SCALERS, score_candidates
from mia_engine.attacks.ensemble.candidates.catalogue import CATALOGUE
from mia_engine.attacks.ensemble.candidates.scalers import FIT_SCALER
from mia_engine.core.tested import TESTED

CASES = {
    "smooth": {},
    "ties": {"target": "forest"},
    "one-column": {"columns": [3]},
    "labels-only": {"columns": [0, 1]},
    "odd-and-few": {"rows": 9},
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def both(halvings, classifiers, scalers=SCALERS):
    fast = score_candidates(halvings, classifiers, scalers)
    assert np.isfinite(fast).all()
    return fast, plain_ensemble.score_candidates(halvings, classifiers, scalers)


@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("target", ["smooth", "forest", "saturated"])
def test_scalers_match_to_the_bit(halving, scaler, target):
    made = halving(target=target)
    x, query = (np.column_stack([rows, np.full(50, 0.1)]) for rows in (made.x_fit, made.x_query))
    expected = plain_ensemble.SCALER_TYPES[scaler]().fit(x).transform(query)
    assert_array_equal(FIT_SCALER[scaler](x)(query), expected)


@every_case
def test_deterministic_classifiers_match(halving, case, either_way):
    names = ["logistic-regression", "knn", "svc-rbf", "svc-sigmoid", "svc-poly"]
    assert_allclose(*both([halving(seed, **case) for seed in range(3)], names), atol=1e-6)


@every_case
def test_trees_match_seed_for_seed(halving, case, either_way):
    names = ["decision-tree", "random-forest", "xgboost"]
    assert_allclose(*both([halving(1, **case)], names, ["robust"]), atol=1e-12)


def test_a_thousand_rows_match(halving):
    made = [halving(rows=1000, queries=200)]
    names = ["decision-tree", "random-forest", "xgboost", "logistic-regression", "knn", "svc-rbf"]
    assert_allclose(*both(made, names, ["robust"]), atol=1e-6)


@every_case
def test_boosting_matches_on_the_rows_it_fitted(halving, case, either_way):
    # Rounding chooses among columns that split these rows alike, which only other rows can tell.
    made = halving(**case)
    made = replace(made, x_query=made.x_fit)
    assert_allclose(*both([made], ["gradient-boosting"], ["robust"]), atol=1e-6)


def test_one_fit_stands_for_every_scaler_in_distribution(halving):
    names = ["decision-tree", "random-forest", "gradient-boosting", "xgboost"]
    made = [halving(seed, queries=400) for seed in range(4)]
    fast, plain = both(made, names, ["standard", "min-max"])
    assert ((fast > 0) == (plain > 0)).mean(axis=(0, 3)).min() > 0.97
    assert_allclose(fast.mean(axis=(0, 3)), plain.mean(axis=(0, 3)), atol=0.03)
    assert_allclose(fast.std(axis=(0, 3)), plain.std(axis=(0, 3)), rtol=0.03)


@pytest.mark.parametrize(
    ("case", "scaler"),
    [
        ({}, "standard"),
        ({}, "min-max"),
        ({"target": "forest"}, "robust"),
        ({"columns": [3]}, "min-max"),
        ({"rows": 130}, "standard"),
    ],
    ids=["standard", "dead-units", "merged-rows", "one-column", "uneven-batches"],
)
def test_network_follows_torch_from_the_same_seed(halving, case, scaler, either_way):
    made = halving(2, queries=300, **case)
    # Far-out queries turn on units that no fitted row did.
    made.x_query[-20:] *= -3
    fast, plain = both([made], ["network"], [scaler])
    # Rounding can flip a ReLU, and Adam magnifies that.
    assert_allclose(fast, plain, atol=0.02 * plain.std())


def test_the_pinned_versions_get_the_private_calls():
    pins = (Path(__file__).parents[4] / "requirements.txt").read_text()
    assert all(f"\n{name}=={tested}" in pins for name, tested in TESTED.items())


@pytest.mark.parametrize("either_way", ["public"], indirect=True)
def test_other_versions_get_none(halving, either_way, monkeypatch):
    fits = [getattr(fit := kind.load(), "func", fit) for kind in CATALOGUE.values()]
    assert not [fit for fit in fits if ".private." in fit.__module__]
    monkeypatch.delattr("torch._fused_adam_")
    assert np.isfinite(score_candidates([halving()], ["network"], ["standard"])).all()


def test_private_calls_stand_in_one_folder():
    call = re.compile(r"from (sklearn|torch)\S*(\._| import _)|[ (]torch\._[a-z]")
    files = (Path(__file__).parents[4] / "mia_engine").rglob("*.py")
    assert {file.parent.name for file in files if call.search(file.read_text())} == {"private"}
