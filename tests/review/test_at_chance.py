"""A model that cannot predict its own members was most likely misread."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from mia_engine import audit, audit_predictions

RNG = np.random.default_rng(0)
X, MEMBER = RNG.normal(size=(1200, 3)), np.arange(1200) < 600
VALUE = X[:, 0] + RNG.normal(size=1200)
RARE = (VALUE > 2.3) * 1


def is_at_chance(label, **outputs):
    table = pd.DataFrame({"member": MEMBER, "label": label, **outputs})
    warnings = audit_predictions(table, ["loss"], save=False).to_dict()["warnings"]
    return any(one["code"] == "outputs-at-chance" for one in warnings)


@pytest.mark.parametrize(
    ("alpha", "change", "expected"),
    [
        (1, lambda own: own, False),
        (1e7, lambda own: own, False),
        (1, lambda own: own - 50, True),
        (1, lambda own: 50 + 3 * (own - 50), True),
        (1, lambda own: 100 - own, True),
    ],
)
def test_a_regressors_outputs_must_be_on_the_labels_scale(alpha, change, expected):
    own = Ridge(alpha).fit(X[MEMBER], 50 + VALUE[MEMBER]).predict(X)
    assert is_at_chance(50 + VALUE, prediction=change(own)) == expected


def test_a_model_on_another_scale_is_at_chance_too():
    model, y = Ridge().fit(X[MEMBER], VALUE[MEMBER]), 50 + 10 * VALUE
    result = audit(model, (X[MEMBER], y[MEMBER]), (X[~MEMBER], y[~MEMBER]), ["loss"], save=False)
    assert "model-at-chance" in [one["code"] for one in result.to_dict()["warnings"]]


@pytest.mark.parametrize(
    ("settings", "noise"),
    [({"class_weight": {0: 1, 1: 2000}}, 0), ({"C": 1e-5}, 0), ({}, 2)],
    ids=["weighted", "regularised", "noised"],
)
def test_a_classifier_passes_if_it_ranks_its_members_and_fails_if_reversed(settings, noise):
    model = LogisticRegression(**settings).fit(X[MEMBER], RARE[MEMBER])
    model.coef_[:, 1:] += noise / 2
    prob = model.predict_proba(X)[:, 1]
    assert not is_at_chance(RARE, prob_0=1 - prob, prob_1=prob)
    assert is_at_chance(RARE, prob_0=prob, prob_1=1 - prob)
