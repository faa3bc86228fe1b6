"""Shadows unlike the target rule out a pass, so they must be caught, and only they."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from mia_engine import audit, audit_predictions

X, Y = make_classification(800, 6, n_informative=4, flip_y=0.25, random_state=0)


def mismatch(model, members, settings=None, x=X, y=Y):
    """The warning of an audit whose first records are the members, or None."""
    sides = (x[:members], y[:members]), (x[members:], y[members:])
    result = audit(model, *sides, ["lira-online"], settings=settings, save=False).to_dict()
    assert result["attacks"]["lira-online"]["status"] == "ok"
    return next((one for one in result["warnings"] if one["code"] == "shadow-mismatch"), None)


@pytest.mark.parametrize("members", [400, 640, 720])
def test_shadows_by_the_true_recipe_match(members):
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(X[:members], Y[:members])
    assert mismatch(tree, members) is None


def test_people_with_unequal_numbers_of_rows_leave_the_sizes_to_chance():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), rng.permutation([2] * 48 + [40] * 12))
    members = int((person < 30).sum())
    assert abs(members - len(person) / 2) > 0.1 * members
    x, y = pd.DataFrame(X[: len(person)]).add_prefix("x"), Y[: len(person)]
    model = LogisticRegression().fit(x[:members], y[:members])
    assert mismatch(model, members, {"data.person": "who"}, x.assign(who=person), y) is None


@pytest.mark.parametrize(("members", "count", "enough"), [(720, 8, 16), (80, 16, 32)])
def test_too_few_shadows_are_told_the_count_that_settles_it(members, count, enough):
    model = LogisticRegression().fit(X[:members], Y[:members])
    remedy = mismatch(model, members, {"shadows.count": count})["remedy"]
    assert remedy == f"{enough} shadows would match its size: set shadows.count to {enough}."
    assert mismatch(model, members, {"shadows.count": enough}) is None


def test_shadows_that_are_trained_otherwise_get_their_subjects_remedy():
    tree = DecisionTreeClassifier(random_state=0).fit(X[:400], Y[:400])
    found = mismatch(tree, 400, {"model.name": "logistic-regression"})
    assert "on training records to its 1.00" in found["message"]
    assert "fit function" in found["remedy"]


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(30, random_state=0),
        LGBMClassifier(n_estimators=15, max_depth=2, n_jobs=1, verbosity=-1),
        LogisticRegression(),
    ],
)
def test_a_good_guess_passes(model):
    model.fit(X[:400], Y[:400])
    assert mismatch(model, 400, {"shadows.recipe": "guess", "shadows.count": 4}) is None


def test_a_guess_that_overfits_far_less_does_not():
    # The model has a term for each person that it saw, which no column of the file shows.
    logits = LogisticRegression().fit(X[:400], Y[:400]).decision_function(X)
    logits[:400] += 0.3 * (2 * Y[:400] - 1) * np.random.default_rng(0).exponential(2, 400)
    prob = 1 / (1 + np.exp(-logits))
    table = pd.DataFrame(X).add_prefix("x").assign(member=np.arange(800) < 400, label=Y, prob=prob)
    result = audit_predictions(table, ["lira-online"], settings={"shadows.count": 4}, save=False)
    [found] = (one for one in result.to_dict()["warnings"] if one["code"] == "shadow-mismatch")
    assert "overfit far less" in found["message"] and "Add every column" in found["remedy"]
