"""Every objective of XGBoost, LightGBM and CatBoost is read as its library does, or is refused."""

import re

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import QuantileRegressor, Ridge, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mia_engine.core.errors import InputError
from mia_engine.models.adapters import catboost_model, lightgbm_model
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.loading import load_model
from tests.models.adapters.asking import from_file, live, refitted
from tests.models.adapters.boosting import (
    CAT,
    LABELS,
    LIGHT,
    MEMBERS,
    ROWS,
    last_column,
    saved,
    with_catboost,
    with_lightgbm,
    with_xgboost,
)

pytestmark = pytest.mark.filterwarnings("ignore")

AMOUNT, TWO, THREE = LABELS["amount"], LABELS["two"], LABELS["three"]
ONE_REFUSAL = "This is a {} model: .*Only one that predicts a single class or number"


def xgboost_objectives():
    with pytest.raises(xgboost.core.XGBoostError) as caught:
        with_xgboost(TWO, {"objective": "none"})
    every = re.findall(r"candidate: (\S+)", str(caught.value))
    return sorted(one for one in every if not one.startswith(("rank:", "survival:")))


@pytest.mark.parametrize("objective", xgboost_objectives())
def test_xgboost(objective, tmp_path):
    family = objective.partition(":")[0]
    labels = {"binary": TWO, "multi": THREE}.get(family, AMOUNT)
    labels = LABELS["share"] if objective == "reg:logistic" else labels
    settings = {"objective": objective, "quantile_alpha": 0.8, "expectile_alpha": 0.8}
    model = with_xgboost(labels, settings | ({"num_class": 3} if family == "multi" else {}))
    theirs = model.predict(xgboost.DMatrix(ROWS))
    asked = from_file(saved(model, tmp_path), ROWS, labels)
    if objective in ("binary:hinge", "multi:softmax"):
        assert (asked.answers.argmax(axis=1) == theirs).all()
    else:
        theirs = expit(theirs) if objective == "binary:logitraw" else theirs
        assert last_column(asked.answers) == pytest.approx(theirs, rel=1e-5)
    assert asked.adapter.quantile == bool(re.search("ile|squaredlog", objective))
    assert not asked.adapter.notes


LIGHTGBM = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile"], "amount"),
    **dict.fromkeys(["mape", "poisson", "gamma", "tweedie"], "amount"),
    **dict.fromkeys(["cross_entropy", "cross_entropy_lambda"], "share"),
    **{"binary": "two", "multiclass": "three", "multiclassova": "three"},
}


@pytest.mark.parametrize(
    ("objective", "settings"),
    [
        *((objective, {"sigmoid": 0.7}) for objective in LIGHTGBM),
        ("regression", {"reg_sqrt": True}),
        ("poisson", {"boosting": "rf", "bagging_fraction": 0.5, "bagging_freq": 1}),
    ],
)
def test_lightgbm(objective, settings, tmp_path):
    assert {*LIGHTGBM, "custom"} == set(lightgbm_model.LINKS)
    labels = LABELS[LIGHTGBM[objective]]
    classes = {"num_class": 3} if labels is THREE else {}
    model = with_lightgbm(labels, {"objective": objective, **classes, **settings})
    theirs = model.predict(ROWS)
    if objective == "multiclassova":
        theirs /= theirs.sum(axis=1, keepdims=True)
    if objective == "cross_entropy_lambda":
        theirs = 1 - np.exp(-theirs)
    asked = from_file(saved(model, tmp_path), ROWS, labels)
    assert last_column(asked.answers) == pytest.approx(theirs)


CATBOOST = {
    **dict.fromkeys(["RMSE", "RMSEWithUncertainty", "RMSPE", "MAE", "MAPE"], "RawFormulaVal"),
    **dict.fromkeys(["Lq:q=3", "Quantile", "Expectile:alpha=0.8"], "RawFormulaVal"),
    **dict.fromkeys(["Huber:delta=1", "LogCosh"], "RawFormulaVal"),
    **dict.fromkeys(["Poisson", "Tweedie:variance_power=1.5", "LogLinQuantile"], "Exponent"),
    **dict.fromkeys(["Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"], "Probability"),
    "Focal:focal_alpha=0.3;focal_gamma=2": "Probability",
}


@pytest.mark.parametrize(("loss", "kind"), CATBOOST.items())
def test_catboost(loss, kind, tmp_path):
    tested = {name.partition(":")[0] for name in CATBOOST}
    assert set(catboost_model.LINKS) - tested == {"", "PythonUserDefinedPerObject"}
    labels = AMOUNT if kind != "Probability" else THREE if "Multi" in loss else TWO
    try:
        model = with_catboost(labels, loss)
    except catboost.CatBoostError:
        if loss != "RMSPE":
            raise
        pytest.skip("This CatBoost cannot train with RMSPE.")
    theirs = model.predict(ROWS, prediction_type=kind)
    if kind == "Probability":
        theirs /= theirs.sum(axis=1, keepdims=True)
    theirs = theirs[:, 0] if loss == "RMSEWithUncertainty" else theirs
    assert from_file(saved(model, tmp_path), ROWS, labels).answers == pytest.approx(theirs, 1e-5)


def test_links_hold_inside_pipelines_and_sums():
    def fitted(last, labels):
        return make_pipeline(StandardScaler(), last).fit(ROWS[MEMBERS], labels[MEMBERS])

    logs = fitted(catboost.CatBoostRegressor(8, loss_function="LogLinQuantile", **CAT), AMOUNT)
    asked = live(logs, ROWS, AMOUNT)
    assert asked.answers == pytest.approx(np.exp(logs.predict(ROWS)))
    assert np.corrcoef(refitted(asked), asked.answers)[0, 1] > 0.8
    assert asked.adapter.quantile
    assert wrap_model(fitted(QuantileRegressor(), AMOUNT)).quantile
    raw = fitted(xgboost.XGBClassifier(n_estimators=3, objective="binary:logitraw"), TWO)
    margins = raw.predict(ROWS, output_margin=True)
    assert live(raw, ROWS, TWO).answers[:, 1] == pytest.approx(expit(margins), 1e-5)
    shares = lightgbm.LGBMRegressor(objective="binary", n_estimators=3, **LIGHT)
    asked = live(shares.fit(ROWS[MEMBERS], TWO[MEMBERS]), ROWS, TWO)
    assert asked.answers == pytest.approx(shares.predict(ROWS))
    assert refitted(asked) == pytest.approx(shares.predict(ROWS), 1e-4)
    one = with_catboost(AMOUNT, "Poisson")
    summed = catboost.sum_models([one, one], weights=[0.5, 0.5])
    theirs = one.predict(ROWS, prediction_type="Exponent")
    assert live(summed, ROWS, AMOUNT).answers == pytest.approx(theirs, 1e-5)


def log_loss(raw, data):
    labels, chance = data.get_label(), expit(raw)
    return (chance - labels) * (1 + labels), chance * (1 - chance) * (1 + labels)


def poisson(raw, data):
    return np.exp(raw) - data.get_label(), np.exp(raw + 0.7)


def squares(raw, data):
    return raw - data.get_label(), np.ones_like(raw)


@pytest.mark.parametrize(
    ("objective", "labels", "link", "read_as"),
    [
        (log_loss, TWO, expit, "log-odds"),
        (poisson, AMOUNT, np.exp, "logarithms"),
        (squares, TWO, np.asarray, ""),
        (squares, THREE, np.asarray, ""),
    ],
)
def test_custom_objectives(objective, labels, link, read_as, tmp_path):
    own = with_xgboost(labels, {}, 30, obj=objective)
    light = with_lightgbm(labels, {"objective": objective}, 30)
    for model, raw in ((own, own.predict(xgboost.DMatrix(ROWS))), (light, light.predict(ROWS))):
        asked = from_file(saved(model, tmp_path), ROWS, labels)
        assert last_column(asked.answers) == pytest.approx(link(raw), rel=1e-5)
        assert asked.records.task.classifies == (objective is log_loss)
        assert [read_as in note for note in asked.adapter.notes] == [True] * bool(read_as)
        if objective is log_loss:
            worded = live(model, ROWS, np.where(labels, "yes", "no"))
            assert worded.answers == pytest.approx(asked.answers)


def test_custom_objectives_of_estimators_and_of_several_classes():
    def own(labels, raw):
        return expit(raw) - labels, expit(raw) * expit(-raw)

    model = xgboost.XGBRegressor(objective=own, n_estimators=20).fit(ROWS[MEMBERS], TWO[MEMBERS])
    asked = live(model, ROWS, TWO)
    assert asked.answers[:, 1] == pytest.approx(expit(model.predict(ROWS)), 1e-5)
    assert refitted(asked) == pytest.approx(asked.answers, 1e-4)

    def several(raw, data):
        chance = softmax(raw, axis=1)
        return chance - np.eye(3)[data.get_label().astype(int)], 2 * chance * (1 - chance)

    light = with_lightgbm(THREE, {"objective": several, "num_class": 3}, 1)
    assert live(light, ROWS, THREE).answers == pytest.approx(softmax(light.predict(ROWS), axis=1))


def test_a_booster_that_was_fitted_on_the_logs_of_its_labels():
    model = with_xgboost(np.log1p(AMOUNT), {}, 20)
    theirs = np.expm1(model.predict(xgboost.DMatrix(ROWS)))
    assert live(model, ROWS, AMOUNT).answers == pytest.approx(theirs, 1e-5)


def test_an_unknown_objective_is_refused(tmp_path):
    for model, name, known in (
        (with_xgboost(AMOUNT, {"objective": "reg:gamma"}), "model.json", b"gamma"),
        (with_xgboost(AMOUNT, {"objective": "reg:gamma"}), "model.ubj", b"gamma"),
        (with_lightgbm(AMOUNT, {"objective": "gamma"}), "model.txt", b"gamma"),
    ):
        path = saved(model, tmp_path, name)
        path.write_bytes(path.read_bytes().replace(known, b"delta"))
        with pytest.raises(InputError, match=f"^{name}: The objective '.*delta' is not one"):
            load_model(path, trust_code=False)


def test_survival_ranking_and_multi_label_models_get_one_refusal(tmp_path):
    several, groups = np.column_stack([TWO, THREE > 0]), np.arange(420) // 10

    def cat(loss, labels, **more):
        model = catboost.CatBoost({"loss_function": loss, "iterations": 1, **CAT})
        return model.fit(ROWS, labels, **more)

    small = {"n_estimators": 1}
    for kind, model in (
        ("survival", xgboost.XGBRegressor(objective="survival:cox", **small).fit(ROWS, AMOUNT)),
        ("survival", cat("Cox", AMOUNT)),
        ("ranking", xgboost.XGBRanker(**small).fit(ROWS, TWO, qid=groups)),
        ("ranking", lightgbm.LGBMRanker(**small, **LIGHT).fit(ROWS, TWO, group=[420])),
        ("ranking", cat("YetiRank", TWO, group_id=groups)),
        ("multi-label", xgboost.XGBClassifier(**small).fit(ROWS, several)),
        ("multi-label", cat("MultiLogloss", several)),
        ("multi-output", xgboost.XGBRegressor(**small).fit(ROWS, several)),
        ("multi-output", cat("MultiRMSE", several)),
    ):
        for given in (model, make_pipeline("passthrough", model)):
            with pytest.raises(InputError, match=ONE_REFUSAL.format(kind)):
                wrap_model(given)
        path = saved(getattr(model, "booster_", model), tmp_path)
        with pytest.raises(InputError, match="^model.bst: " + ONE_REFUSAL.format(kind)):
            load_model(path, trust_code=False)

    class Hazards(RegressorMixin, BaseEstimator):
        def predict_survival_function(self, rows):
            raise NotImplementedError

    cox = xgboost.XGBRegressor(objective="survival:cox", **small).fit(ROWS, AMOUNT)
    for kind, model in (
        ("survival", Hazards()),
        ("survival", cox.predict),
        ("multi-label", RandomForestClassifier(1).fit(ROWS, several)),
        ("multi-label", RidgeClassifier().fit(ROWS, several)),
        ("multi-label", OneVsRestClassifier(RidgeClassifier()).fit(ROWS, several)),
        ("multi-label", ClassifierChain(RidgeClassifier()).fit(ROWS, several)),
        ("multi-output", Ridge().fit(ROWS, several)),
    ):
        with pytest.raises(InputError, match=ONE_REFUSAL.format(kind)):
            live(model, ROWS, AMOUNT)
