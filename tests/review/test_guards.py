"""A misread model must show by itself, and one that is only weak or unusual must not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from mia_engine import audit, audit_predictions
from mia_engine.core.outputs import ClassScores, Values
from mia_engine.models.adapters.adapter import Unknown
from mia_engine.review.guards.categories import knowing
from mia_engine.review.guards.ranking import beats_chance, better_order
from mia_engine.review.guards.scale import off_scale

RNG = np.random.default_rng(0)
X, MEMBER = pd.DataFrame(RNG.normal(size=(1200, 3)), columns=list("abc")), np.arange(1200) < 600
SIGNAL = X["a"].to_numpy()
VALUE = SIGNAL + 0.7 * RNG.normal(size=1200)
MONTHS = RNG.integers(6, 37, 1200) * 1.0
RARE = (VALUE > 2) * 1
RANDOM = {"data.drawn": "random"}


def of_outputs(label, settings=None, **columns):
    table = pd.DataFrame({"member": MEMBER, "label": label, **columns})
    settings = RANDOM | (settings or {})
    return audit_predictions(table, ["loss"], settings=settings, save=False).to_dict()


def of_model(model, x, y):
    sides = (x[MEMBER], y[MEMBER]), (x[~MEMBER], y[~MEMBER])
    return audit(model, *sides, ["loss"], settings=RANDOM, save=False).to_dict()


def messages(result):
    return {one["code"]: one["message"] for one in result["warnings"]}


@pytest.mark.parametrize("classes", [0, 2, 7])
def test_shuffled_labels_almost_never_beat_chance_or_suggest_another_order(classes):
    rng, passed, reordered = np.random.default_rng(classes), 0, 0
    for _ in range(300):
        if classes:
            outputs = ClassScores.from_logits(rng.standard_t(2, size=(200, classes)))
            labels = np.minimum(rng.geometric(0.5, 200) - 1, classes - 1)
            reordered += better_order(outputs, labels) is not None
        else:
            outputs, labels = Values.of(rng.lognormal(0, 3, 200)), rng.lognormal(0, 3, 200)
        passed += beats_chance(outputs, labels)
    assert passed <= 2 and reordered <= 1


@pytest.mark.parametrize("settings", [{"class_weight": {1: 2000}}, {"C": 1e-7}])
def test_a_classifier_passes_if_it_ranks_its_members_and_is_stopped_if_reversed(settings):
    prob = LogisticRegression(**settings).fit(X[MEMBER], RARE[MEMBER]).predict_proba(X)[:, 1]
    assert "outputs-at-chance" not in messages(of_outputs(RARE, prob_0=1 - prob, prob_1=prob))
    with pytest.raises(ValueError, match=r"order of the classes does not fit.*data\.roles"):
        of_outputs(RARE, prob_0=prob, prob_1=1 - prob)


def test_a_weak_model_that_points_the_wrong_way_is_in_doubt_and_not_stopped():
    prob = 1 / (1 + np.exp(SIGNAL + 2 * X["b"]))
    verdict = of_outputs((VALUE > 0) * 1, prob_0=1 - prob, prob_1=prob)["verdict"]
    assert verdict["level"] == "inconclusive" and "order of the classes" in verdict["summary"]


@pytest.mark.parametrize("order", [[1, 0, 2, 3, 4], [1, 2, 3, 4, 0], [0, 1, 4, 3, 2]])
def test_the_order_that_fits_is_found(order):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 5, 600)
    logits = rng.normal(size=(600, 5)) + 1.5 * np.eye(5)[labels]
    assert better_order(ClassScores.from_logits(logits), labels) is None
    found = better_order(ClassScores.from_logits(logits[:, order]), labels)
    assert list(found) == list(np.argsort(order))


def test_one_answer_for_all_passes_only_if_a_model_like_it_is_constant_too():
    y = (VALUE > 0) * 1
    model = DummyClassifier().fit(X[MEMBER], y[MEMBER])
    assert "model-at-chance" not in messages(of_model(model, X, y))
    assert "model-at-chance" in messages(of_model(lambda rows: model.predict_proba(rows), X, y))


@pytest.mark.parametrize("fit", [0, 0.9], ids=["plain", "overfitted"])
@pytest.mark.parametrize(
    ("labels", "trained", "seem"),
    [
        (np.exp(5 + VALUE), 5 + VALUE, "logarithms"),
        (10 ** (2 + VALUE / 3), 2 + VALUE / 3, "logarithms to base 10"),
        ((6 + VALUE) ** 2, 6 + VALUE, "square roots"),
        ((VALUE > 0) * 1.0, 3 * VALUE, "log-odds"),
    ],
)
def test_what_the_outputs_are_is_named(labels, trained, seem, fit):
    line = np.polyval(np.polyfit(SIGNAL, trained, 1), SIGNAL)
    assert off_scale(line + fit * (trained - line), labels, {}).seem.startswith(seem)


def test_logarithms_of_a_label_that_is_mostly_0_are_not_taken_for_its_median():
    costs = np.exp(6 + VALUE) * (VALUE > 1)
    assert off_scale(0.98 * np.log1p(costs), costs, {}) is not None


@pytest.mark.parametrize("unit", [1, 21], ids=["off-centre", "centred"])
def test_rates_are_stopped_with_the_column_of_exposures(unit):
    rates = np.exp(SIGNAL / 2) * unit
    counts = np.random.default_rng(0).poisson(rates * MONTHS / unit) * 1.0
    with pytest.raises(ValueError, match="lack the exposure or offset in 'months'"):
        of_outputs(counts, {"data.task": "regression"}, prediction=rates, months=MONTHS / unit)


@pytest.mark.parametrize("change", [lambda own: own - 50, lambda own: 50 + 3 * (own - 50)])
def test_other_units_are_stopped(change):
    own = Ridge().fit(X[MEMBER], 50 + VALUE[MEMBER]).predict(X)
    with pytest.raises(ValueError, match="not on the labels' scale: on its members they have"):
        of_outputs(50 + VALUE, prediction=change(own))


@pytest.mark.parametrize("labels", [50 + VALUE, np.exp(VALUE), np.exp(2 * VALUE) * (VALUE > 0)])
@pytest.mark.parametrize("model", [Ridge(), Ridge(1e7), QuantileRegressor(alpha=0)])
def test_models_of_the_mean_or_the_median_are_on_scale(model, labels):
    answers = model.fit(X[:300], labels[:300]).predict(X[:300])
    columns = {"a": SIGNAL[:300], "months": MONTHS[:300] / 21}
    assert off_scale(answers, labels[:300], columns) is None


def test_a_booster_that_has_not_reached_the_mean_is_in_doubt_and_not_stopped():
    model = XGBRegressor(n_estimators=30, learning_rate=0.02, base_score=0.5, n_jobs=1)
    model.fit(X[MEMBER], 50 + 6 * VALUE[MEMBER])
    assert "off-scale" not in messages(of_model(model, X, 50 + 6 * VALUE))
    assert "off-scale" in messages(of_model(model.get_booster(), X, 50 + 6 * VALUE))


def test_a_quantile_is_in_doubt_until_the_model_or_its_owner_says_that_it_is_one():
    model = QuantileRegressor(quantile=0.9, alpha=0).fit(X[MEMBER], VALUE[MEMBER])
    assert "off-scale" not in messages(of_model(model, X, VALUE))
    unsaid = of_outputs(VALUE, prediction=model.predict(X))
    assert unsaid["verdict"]["level"] == "inconclusive"
    assert "target.quantile" in unsaid["verdict"]["summary"]
    said = of_outputs(VALUE, {"target.quantile": True}, prediction=model.predict(X))
    assert "off-scale" not in messages(said)


@pytest.mark.parametrize(
    ("values", "garbled", "taught_on_members", "expected"),
    [
        (10, 0, True, "knows"),
        (10, 1, True, "misread"),
        (2000, 2000, True, "misread"),
        (2000, 400, True, "in-doubt"),
        (10, 0, False, "knows"),
        (400, 0, False, "lacks-some"),
    ],
)
def test_unknown_categories_are_told_from_those_that_a_student_lacks(
    values, garbled, taught_on_members, expected
):
    cells, public = np.random.default_rng(0).integers(0, values, (2, 1200))
    known = set(cells[MEMBER] if taught_on_members else public) - set(range(garbled))
    shares = np.array([one not in known for one in cells], float)
    assert knowing(Unknown(shares), pd.Series(cells), MEMBER) == expected


def test_categories_that_it_never_learnt_stop_it_and_columns_that_it_drops_are_named():
    x, y = X.assign(town=np.array(["Ely", "Rye", "Wem"])[np.arange(1200) % 3]), (VALUE > 0) * 1
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["town"]), ("passthrough", ["a", "b"])
    )
    model = make_pipeline(columns, LogisticRegression()).fit(x[MEMBER], y[MEMBER])
    said = messages(of_model(model, x.assign(more=MONTHS), y))["column-left-out"]
    assert "does not take 'c', 'more'" in said
    with pytest.raises(ValueError, match=r"never learnt 33\S* of the values .* 'town'") as error:
        of_model(model, x.replace({"Rye": "Rye, Sussex"}), y)
    assert "Sussex" not in str(error.value)


WIDE = pd.DataFrame(np.random.default_rng(1).normal(size=(1800, 5)), columns=list("abcde"))
NOISY = (WIDE["a"] + WIDE["b"] + np.random.default_rng(3).normal(size=1800) > 0).to_numpy() * 1
OWN, LABELS = WIDE[:1200], NOISY[:1200]


def booster():
    return XGBClassifier(n_estimators=40, n_jobs=1).fit(WIDE[:600], NOISY[:600]).get_booster()


def test_a_booster_with_no_recipe_shows_a_column_in_other_units_or_without_its_sign():
    model = booster()
    assert not {"other-units", "model-misread"} & set(messages(of_model(model, OWN, LABELS)))
    warmer = of_model(model, OWN.assign(c=OWN["c"] + 273), LABELS)
    assert "any of the values in 'c'" in messages(warmer)["other-units"]
    halved = of_model(model, OWN.assign(a=OWN["a"].abs()), LABELS)
    assert "No record reaches" in messages(halved)["model-misread"]


@pytest.mark.parametrize("rows", [np.r_[:600, 1200:1800], np.r_[1200:1800]], ids=["more", "others"])
def test_leaves_may_be_empty_for_a_sample_of_the_members_or_for_a_student(rows):
    model = XGBClassifier(n_estimators=40, n_jobs=1).fit(WIDE.iloc[rows], NOISY[rows])
    assert set(messages(of_model(model.get_booster(), OWN, LABELS))) <= {"weak-attacks"}


def test_a_student_passes_and_its_verdict_says_what_it_assumes():
    teacher = LogisticRegression().fit(OWN[MEMBER], LABELS[MEMBER])
    student = RandomForestClassifier(20, random_state=0)
    student.fit(WIDE[1200:], teacher.predict(WIDE[1200:]))
    verdict = of_model(student, OWN, LABELS)["verdict"]
    assert verdict["level"] == "no-evidence"
    assert "no better than the rest, so this assumes that the model was" in verdict["summary"]


def test_out_of_bag_outputs_are_named_in_the_verdict_and_a_leak_needs_no_such_word():
    forest = RandomForestClassifier(60, min_samples_leaf=3, oob_score=True, random_state=0)
    prob = forest.fit(OWN[MEMBER], LABELS[MEMBER]).predict_proba(OWN)[:, 1]
    assert "assumes that" not in of_outputs(LABELS, prob=prob)["verdict"]["summary"]
    prob[MEMBER] = forest.oob_decision_function_[:, 1]
    assert (
        "not out-of-bag or cross-validated" in of_outputs(LABELS, prob=prob)["verdict"]["summary"]
    )


def test_shadows_that_are_as_accurate_but_less_confident_rule_out_a_pass():
    model = LogisticRegression().fit(OWN[MEMBER], LABELS[MEMBER])
    sides = (OWN[MEMBER], LABELS[MEMBER]), (OWN[~MEMBER], LABELS[~MEMBER])
    found = audit(
        model,
        *sides,
        ["lira-online"],
        fit=lambda x, y: LogisticRegression(C=0.005).fit(x, y),
        settings=RANDOM | {"shadows.count": 4},
        save=False,
    ).to_dict()
    assert "mean confidence" in messages(found)["shadow-mismatch"]
    assert found["verdict"]["level"] == "inconclusive"


@pytest.mark.parametrize("least_match", [0, 1], ids=["a-poor-match", "none"])
def test_outputs_that_a_guess_far_outranks_rule_out_a_pass(least_match, monkeypatch):
    monkeypatch.setattr("mia_engine.shadows.guess.least_match", lambda _: least_match)
    forest = RandomForestClassifier(30, random_state=0).fit(OWN[MEMBER], LABELS[MEMBER])
    prob = forest.predict_proba(OWN.assign(b=OWN["c"], c=OWN["b"], d=OWN["e"], e=OWN["d"]))[:, 1]
    table = OWN.assign(member=MEMBER, label=LABELS, prob=prob)
    settings = RANDOM | {"shadows.count": 4}
    found = audit_predictions(
        table, ["loss", "lira-online"], settings=settings, save=False
    ).to_dict()
    assert "may be misread" in messages(found)["ranks-poorly"]
