"""Where the columns of a predictions file can be read in two ways, the reader asks."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr, expit, softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import Losses, Values
from mia_engine.data.readers.folds import fold_columns
from mia_engine.data.readers.outputs_files import from_predictions, parse_tables
from mia_engine.data.readers.predictions import to_table
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.settings import DataSettings
from mia_engine.review.checks import record_warnings

ROWS = 600
MEMBER = np.arange(ROWS) < ROWS // 2
SPLIT = np.where(MEMBER, "train", "test")
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(4, ROWS))
COIN = RNG.integers(2, size=ROWS)
AMOUNT = RNG.exponential(500, ROWS).round(2)
VALUE = 100 + 20 * NOISE[0]
ESTIMATE = VALUE + NOISE[1] * np.where(MEMBER, 1, 10)
REGRESSION = {"member": MEMBER, "label": VALUE, "prediction": ESTIMATE}


def classifier(classes=2):
    y = np.random.default_rng(1).integers(classes, size=ROWS)
    return y, softmax(NOISE[:classes].T + np.eye(classes)[y] * (1 + MEMBER[:, None]), axis=1)


Y, P = classifier()
OWN = P[range(ROWS), Y]
BARE = {"member": MEMBER, "label": Y}
HARD = BARE | {"prediction": P.argmax(1)}
SOFT = BARE | {"prob": P[:, 1]}


def parse(columns, **settings):
    data = DataSettings(predictions="p.csv", **settings)
    return parse_tables([to_table(pd.DataFrame(columns))], data)[1]


def answered(columns, answer):
    """What is read with the very setting that the message gives for this answer."""
    with pytest.raises(UnsettledError) as asked:
        parse(columns)
    key, value = re.search(rf"If {answer}[^.]*, set data\.(\w+)=(\S+)\.", str(asked.value)).groups()
    return parse(columns, **{key: value})


@pytest.mark.parametrize("name", ["prediction", "y_pred"])
@pytest.mark.parametrize("amount", [AMOUNT, VALUE, np.where(COIN, AMOUNT, np.nan)])
def test_an_insurers_loss_beside_a_prediction(name, amount):
    columns = {"member": MEMBER, "y_true": VALUE, name: ESTIMATE, "Loss": amount}
    found = answered(columns, f"the model gave '{name}'")
    assert_allclose(found.outputs.values, ESTIMATE)
    assert list(found.others) == ["Loss"]


def test_a_loss_that_is_the_true_value():
    columns = {"member": MEMBER, "Loss": VALUE, "prediction": ESTIMATE}
    with pytest.raises(UnsettledError, match="nothing shows that they agree"):
        parse(columns)
    assert isinstance(parse(columns, label="Loss").outputs, Values)


@pytest.mark.parametrize(
    "outputs",
    [{"prob": P[:, 1]}, {"proba_0": P[:, 0], "proba_1": P[:, 1]}, {"score": P[:, 1]}, HARD],
)
def test_a_claims_loss_beside_a_classifier(outputs):
    columns = BARE | outputs | {"Loss": AMOUNT * Y}
    found = answered(columns, "the model gave '(?!Loss)")
    assert_array_equal(found.outputs.predicted, P.argmax(1))
    assert isinstance(answered(columns, "the model gave 'Loss").outputs, Losses)


@pytest.mark.parametrize(
    "columns",
    [
        REGRESSION | {"loss": (ESTIMATE - VALUE) ** 2},
        REGRESSION | {"loss": abs(ESTIMATE / VALUE - 1)},
        REGRESSION | {"y_pred": ESTIMATE.round(2)},
        REGRESSION | {"split": np.where(MEMBER, "train", np.where(COIN, "valid", "test"))},
        HARD | {"loss": -np.log(OWN)},
        SOFT | {"loss": -np.log(OWN) * (1 + 4 * Y), "prediction": (P[:, 1] > 0.2) * 1},
        SOFT | {"logit": 2 * np.log(P[:, 1] / P[:, 0]), "is_train": MEMBER},
    ],
)
def test_columns_that_agree_raise_no_question_and_are_no_features(columns):
    found = parse(columns)
    assert_array_equal(found.member, MEMBER)
    assert found.others.columns.empty


def test_features_that_cannot_fill_a_role_raise_no_question():
    own = {"y": NOISE[3], "class": np.array(["1st", "2nd"])[COIN], "membership": "gold"}
    own |= {"travel": np.array(["train", "bus"])[COIN], "target": np.array(["no", "yes"])[Y]}
    assert list(parse(HARD | own).others) == list(own)
    assert list(parse(REGRESSION | {"y": NOISE[3]}).others) == ["y"]


@pytest.mark.parametrize("club", [("yes", "no"), ("gold", "none")])
@pytest.mark.parametrize("name", ["split", "subset"])
def test_a_clubs_member_beside_the_split(name, club):
    columns = REGRESSION | {"member": np.array(club)[COIN], name: SPLIT}
    found = answered(columns, f"'{name}' marks")
    assert_array_equal(found.member, MEMBER)
    assert list(found.others) == ["member"]


def test_a_clubs_member_in_two_files():
    table = to_table(pd.DataFrame(REGRESSION | {"member": COIN}))
    files = {"predictions": "in.csv", "non_members": "out.csv"}
    with pytest.raises(UnsettledError, match=r"data\.roles=member=feature"):
        parse_tables([table[MEMBER], table[~MEMBER]], DataSettings(**files))
    data = DataSettings(**files, roles="member=feature")
    found = parse_tables([table[MEMBER], table[~MEMBER]], data)[1]
    assert_array_equal(found.member, MEMBER)
    assert_array_equal(found.others["member"], COIN)


def test_two_candidates_for_the_label():
    assert_array_equal(answered(SOFT | {"label": COIN, "outcome": Y}, "'outcome'").labels, Y)
    found = answered(REGRESSION | {"label": AMOUNT, "actual": VALUE}, "'actual'")
    assert_allclose(found.labels, VALUE)
    assert "Left out of the audit: 'label'" in str(found.notes)


def test_the_second_pycaret_calls_its_prediction_label():
    columns = {"member": MEMBER, "Purchase": Y, "Label": P.argmax(1), "Score": P.max(1)}
    assert_allclose(np.exp(answered(columns, "'Purchase'").outputs.log_probs), P)


def test_a_feature_called_like_a_probability_has_a_way_out():
    columns = REGRESSION | {"prob_rain": expit(NOISE[3])}
    with pytest.raises(InputError, match=r"data\.roles=prob_rain=feature"):
        parse(columns)
    assert list(parse(columns, roles="prob_rain=feature").others) == ["prob_rain"]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scale", [1, 100])
def test_a_certainty_is_read_by_its_name_or_asked_about(classes, scale):
    y, p = classifier(classes)
    columns = {"member": MEMBER, "label": y, "prediction": p.argmax(1), "age": NOISE[3]}
    top = scale * p.max(1)
    for found in (
        parse(columns | {"certainty": top}),
        parse(columns | {"TopClassProb": top}),
        answered(columns | {"Sicherheit": top}, "it is the predicted class's"),
    ):
        assert_allclose(np.exp(found.outputs.log_probs).max(1), p.max(1))
        assert list(found.others) == ["age"]


@pytest.mark.parametrize(
    "column",
    [
        {"h": entr(P).sum(1)},
        {"gap": abs(P[:, 1] - P[:, 0])},
        {"s": np.log(P[:, 1] / P[:, 0])},
        {"uncertainty": 1 - P.max(1)},
        {"confidence": np.where(P.max(1) > 0.8, "high", "low")},
    ],
)
def test_other_measures_of_certainty_are_asked_about(column):
    assert answered(HARD | column, "it is some other output").others.columns.empty
    assert list(answered(HARD | column, "it describes").others) == list(column)


def test_ordinary_features_beside_a_prediction_stay():
    own = {"a": NOISE[0], "b": NOISE[1] + MEMBER, "consumer_confidence": expit(NOISE[3])}
    assert list(parse(HARD | own).others) == list(own)


AGE = (45 + 10 * NOISE[0] + 8 * ~MEMBER).round(1)
SMOKER = (NOISE[1] > MEMBER) * 1


def leaning(model, features, y):
    x = pd.DataFrame(features)
    model.fit(x[MEMBER], y[MEMBER])
    answer = {"prediction": model.predict(x)}
    if hasattr(model, "predict_proba"):
        answer = {"prob": model.predict_proba(x)[:, 1]}
    return {"member": MEMBER, "label": y, **answer, **features}


@pytest.mark.parametrize(
    ("model", "name", "feature", "y"),
    [
        (LogisticRegression(), "age", AGE, (AGE + 10 * NOISE[2] > 50) * 1),
        (LogisticRegression(C=1e-5), "risk_score", AGE, (AGE + 10 * NOISE[2] > 50) * 1),
        (LinearRegression(), "last_price", AGE, AGE + 0.1 * NOISE[2]),
        (DecisionTreeClassifier(), "smoker", SMOKER, (2 * SMOKER + NOISE[2] > 1) * 1),
    ],
)
def test_the_feature_that_a_model_leans_on_is_never_dropped(model, name, feature, y):
    for others in ({}, {"weight": NOISE[3]}):
        if isinstance(model, DecisionTreeClassifier):
            model.set_params(max_depth=1)
        columns = leaning(model, {name: feature} | others, y)
        try:
            found = parse(columns)
        except UnsettledError:
            found = answered(columns, "that describes")
        assert list(found.others) == [name, *others]


def test_a_category_that_parts_the_outputs_and_a_feature_beside_a_loss_are_asked_about():
    columns = leaning(LinearRegression(), {"smoker": SMOKER, "age": AGE}, 200 * SMOKER + AGE)
    assert list(answered(columns, "that describes").others) == ["smoker", "age"]
    loss = np.logaddexp(0, (1 - 2 * Y) * (AGE - 50) / 10)
    assert list(answered(BARE | {"loss": loss, "age": AGE}, "that describes").others) == ["age"]


def test_copies_of_the_outputs_are_no_features():
    copies = {"a": (100 * P[:, 1]).round(), "model_score": 600 + 20 * np.log(P[:, 0] / P[:, 1])}
    assert parse(SOFT | copies).others.columns.empty
    scaled = SOFT | {"points": copies["model_score"]}
    assert answered(scaled, "it was computed").others.columns.empty


FOLDS = np.arange(ROWS) % 5
NAMED_FOLDS = [f"Fold{at + 1}" for at in FOLDS]


@pytest.mark.parametrize(
    "column",
    [
        *({name: FOLDS} for name in ("fold", "Fold", "kfold", "cv_fold", "foldid", "FoldNumber")),
        {"fold_assignment": np.where(MEMBER, FOLDS, np.nan)},
        {"Resample": [f"{one}.Rep1" for one in NAMED_FOLDS]},
        {"id": NAMED_FOLDS},
        {"part": np.where(MEMBER, NAMED_FOLDS, "final")},
        {"source": np.where(MEMBER, "oof", "test")},
        {"iteration": FOLDS + 1, "truth": Y},
        *({name: P[:, 1]} for name in ("oof_pred", "predOOB", "cv_prob", "out_of_fold")),
    ],
)
def test_signs_of_folds(column):
    assert fold_columns(to_table(pd.DataFrame(SOFT | column))) == [next(iter(column))]


def test_features_that_only_sound_like_folds():
    own = {"fold_change": FOLDS, "fold": NOISE[0], "cv": expit(NOISE[0]), "cv_risk": FOLDS}
    own |= {"skinfold": FOLDS, "roof_type": FOLDS, "iteration": FOLDS, "proof": P[:, 1]}
    own |= {"folds": np.array(["barrel", "sandwich"])[COIN], "job": np.array(["CV", "HR"])[COIN]}
    assert fold_columns(to_table(pd.DataFrame(own))) == []


@pytest.mark.parametrize("column", [{"fold": FOLDS}, {"teil": np.where(MEMBER, FOLDS, -1)}])
def test_folds_stop_the_audit_until_the_user_says_what_made_the_outputs(column, tmp_path):
    pd.DataFrame(SOFT | column).to_csv(path := tmp_path / "cv.csv", index=False)

    def read(**settings):
        return from_predictions(DataSettings(predictions=str(path), **settings))

    [name] = column
    with pytest.raises(InputError, match=rf"cv\.csv: .*'{name}'.*data\.outputs_from=model"):
        read()
    with pytest.raises(InputError, match=r"nothing to audit.*predict_proba\(X_train\)"):
        read(outputs_from="held-out")
    found = read(outputs_from="model")
    assert found.features.columns.empty and name in str(found.notes)
    assert list(read(roles=f"{name}=feature").features) == [name]


def test_ids_that_number_each_group_in_any_order_are_not_the_same_records(tmp_path):
    def read(ids):
        pd.DataFrame(SOFT | {"id": ids}).to_csv(tmp_path / "p.csv", index=False)
        return from_predictions(DataSettings(predictions=str(tmp_path / "p.csv")))

    numbers = np.concatenate([RNG.permutation(ROWS // 2) + 1 for _ in range(2)])
    assert read(numbers).in_both == (0, 0)
    found = {one.code: one.message for one in record_warnings(read([f"r{at}" for at in numbers]))}
    assert "ID in 'id'" in found["few-records"] and "data.ignore=id" in found["few-records"]
