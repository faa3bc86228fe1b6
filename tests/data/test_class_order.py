"""Outputs without names follow the order in which the owner's library numbered the classes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import LabelEncoder

from mia_engine.data.class_order import class_orders
from mia_engine.data.given import joined
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.data.readers.predictions import parse_predictions, to_table
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.numbering import with_class_order

ROWS = 360
WARDS = ["Admitted", "ER", "Elective", "Transfer"]
DIGITS = [str(at) for at in range(12)]


def trained(order):
    """Rows, their labels, and a model whose outputs are in this order, with its own for each."""
    codes = np.arange(ROWS) % len(order)
    x = np.random.default_rng(0).normal(size=(ROWS, len(order))) + 2 * np.eye(len(order))[codes]
    model = LogisticRegression().fit(x, codes)
    return x, pd.Series(np.array(order)[codes]), model, model.predict_proba(x)[range(ROWS), codes]


def own_probability(outputs, labels):
    return np.exp(outputs.log_probs[range(ROWS), labels])


@pytest.mark.parametrize("labels", [WARDS, ["no", "Yes"], ["1", "2", "10"], [1, 2, 10], ["é", "z"]])
def test_the_first_order_is_label_encoders(labels):
    theirs = tuple(str(one).lower() for one in LabelEncoder().fit(labels).classes_)
    assert class_orders(pd.Series(labels[::-1]))[0] == theirs


@pytest.mark.parametrize(
    ("order", "kind"),
    [
        (WARDS, object),
        (sorted(WARDS, key=str.lower), object),
        (["Yes", "no"], object),
        (DIGITS, object),
        (sorted(DIGITS), object),
        (["low", "mid", "high"], pd.CategoricalDtype(["low", "mid", "high"])),
        (["high", "low", "mid"], pd.CategoricalDtype(["low", "mid", "high"])),
        ([1, 2, 3], int),
    ],
)
def test_a_models_unnamed_outputs(order, kind):
    x, y, model, own = trained(order)
    y = y.astype(kind)
    inputs, labels, _ = joined((x[:200], y[:200]), (x[200:], y[200:]))
    # The second names its classes, but only by the numbers that it was taught.
    for given in [lambda rows: model.predict_proba(rows)] + [model] * str(order[0]).isdecimal():
        adapter = wrap_model(given)
        records = with_class_order(adapter, labelled(inputs, labels, ReadOptions()))
        assert_allclose(own_probability(adapter.predict(inputs, records.task), records.labels), own)


@pytest.mark.parametrize(
    "order", [WARDS, sorted(WARDS, key=str.lower), ["Yes", "no"], ["no", "Yes"], [1, 2, 3], [-1, 1]]
)
def test_a_files_numbered_outputs(order):
    x, y, model, own = trained(order)
    p = pd.DataFrame(model.predict_proba(x))
    forms = [p.add_prefix("prob_"), p.add_prefix("proba_"), np.log(p).add_prefix("logit_")]
    forms.append(p.rename(columns=lambda at: f"p{at}"))
    if len(order) == 2:
        forms += [pd.DataFrame({name: p[1]}) for name in ("prob", "prob_1", "y_proba")]
    for outputs in forms:
        found = parse_predictions(to_table(outputs.assign(label=y, member=np.arange(ROWS) < 200)))
        assert_allclose(own_probability(found.outputs, found.labels), own)
