"""A model with an offset or an exposure is asked as its owner does, and so are its shadows."""

import catboost
import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mia_engine import audit
from mia_engine.core.errors import InputError
from tests.models.adapters.asking import TRAINED, from_file, live, refitted
from tests.models.adapters.boosting import (
    LABELS,
    LIGHT,
    MEMBERS,
    MONTHS,
    PRIOR,
    ROWS,
    last_column,
    saved,
    with_catboost,
    with_lightgbm,
    with_xgboost,
)

pytestmark = pytest.mark.filterwarnings("ignore")

VISITS, LOGS = LABELS["visits"], np.log(MONTHS)
TABLE = ROWS.assign(months=MONTHS, log_months=LOGS, prior=2 * PRIOR)
RATES = {"y": (VISITS / MONTHS)[MEMBERS], "sample_weight": MONTHS[MEMBERS]}


@pytest.mark.parametrize(
    ("target", "column", "objectives", "link"),
    [
        ("visits", "log_months", ("count:poisson", "poisson", "Poisson"), np.exp),
        ("with prior", "prior", ("binary:logistic", "binary", "Logloss"), expit),
        ("above prior", "prior", ("reg:squarederror", "regression", "RMSE"), np.asarray),
    ],
)
def test_each_library_with_its_own_offset(target, column, objectives, link, tmp_path):
    labels, offset = LABELS[target], TABLE[column].to_numpy()
    own = with_xgboost(labels, {"objective": objectives[0]}, offset=offset)
    light = with_lightgbm(labels, {"objective": objectives[1]}, offset=offset)
    cat = with_catboost(labels, objectives[2], offset=offset)
    pool = catboost.Pool(ROWS, baseline=offset)
    for model, theirs in (
        (own, own.predict(xgboost.DMatrix(ROWS, base_margin=offset))),
        (light, link(light.predict(ROWS, raw_score=True) + offset)),
        (cat, link(cat.predict(pool, prediction_type="RawFormulaVal"))),
    ):
        asked = from_file(saved(model, tmp_path), TABLE, labels, offset=column)
        assert last_column(asked.answers) == pytest.approx(theirs, rel=1e-5, abs=1e-5)
        assert asked.adapter.notes == (f"Its raw score was offset by '{column}'.",)
        if model is not own:
            assert last_column(refitted(asked)) == pytest.approx(theirs, rel=1e-4, abs=1e-4)
        for exposure in ("Months", "log(months)") if target == "visits" else ():
            asked = live(model, TABLE, labels, offset=exposure)
            assert asked.answers == pytest.approx(theirs, rel=1e-5)
            assert asked.adapter.notes == ("Its raw score was offset by the log of 'months'.",)


def test_a_booster_that_has_barely_left_its_offset_is_not_taken_for_one_of_rates():
    years, claims = MONTHS / 36, (VISITS > 20).astype(int)
    model = with_xgboost(claims, {"objective": "count:poisson"}, 6, np.log(years))
    theirs = model.predict(xgboost.DMatrix(ROWS, base_margin=np.log(years)))
    asked = live(model, ROWS.assign(years=years), claims, offset="years")
    assert asked.answers == pytest.approx(theirs, rel=1e-5)


def test_models_that_were_fitted_on_rates(tmp_path):
    for model in (
        PoissonRegressor(alpha=0.01, tol=1e-8),
        xgboost.XGBRegressor(objective="count:poisson", n_estimators=8),
        lightgbm.LGBMRegressor(objective="poisson", n_estimators=8, **LIGHT),
    ):
        theirs = model.fit(ROWS[MEMBERS], **RATES).predict(ROWS) * MONTHS
        skops.io.dump(model, tmp_path / "model.skops")
        asked = from_file(tmp_path / "model.skops", TABLE, VISITS, offset="months")
        assert asked.answers == pytest.approx(theirs, rel=1e-5)
        assert refitted(asked) == pytest.approx(theirs, rel=1e-3)
        assert "rates, and multiplied by 'months'" in asked.adapter.notes[0]
    function = live(lambda rows: model.predict(rows[[*"abc"]]), TABLE, VISITS, offset="log_months")
    assert function.answers == pytest.approx(theirs)


def test_a_pipeline_that_does_not_name_its_columns():
    model = make_pipeline(
        StandardScaler(), xgboost.XGBRegressor(objective="count:poisson", n_estimators=8)
    )
    numbers = ROWS.to_numpy()
    model.fit(numbers[MEMBERS], VISITS[MEMBERS], xgbregressor__base_margin=LOGS[MEMBERS])
    theirs = model.predict(numbers, base_margin=LOGS)
    table = TABLE[["a", "months", "b", "c"]]
    for rows, name in ((table, "months"), (table.to_numpy(), "x1")):
        asked = live(model, rows, VISITS, offset=name)
        assert asked.answers == pytest.approx(theirs, rel=1e-5)
        assert refitted(asked) == pytest.approx(theirs, rel=1e-4)


def test_an_offset_for_each_class():
    labels, names = LABELS["three"], ["low", "middle", "high"]
    start = np.eye(3)[labels] + np.random.default_rng(1).normal(size=(420, 3))
    table = ROWS.assign(**dict(zip(names, start.T, strict=True)))
    model = with_lightgbm(labels, {"objective": "multiclass", "num_class": 3}, 3, start)
    theirs = softmax(model.predict(ROWS, raw_score=True) + start, axis=1)
    asked = live(model, table, labels, offset=",".join(names))
    assert asked.answers == pytest.approx(theirs)
    assert refitted(asked) == pytest.approx(theirs, rel=1e-4)
    with pytest.raises(InputError, match=r"a column for each raw score .* gives 3"):
        live(model, table, labels, offset="low")


def test_the_users_own_training_is_given_the_offset():
    def fit(rows, labels, offset):
        model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=8)
        return model.fit(rows, labels, base_margin=offset)

    model = fit(ROWS[MEMBERS], VISITS[MEMBERS], LOGS[MEMBERS])
    asked = live(model, TABLE, VISITS, fit, offset="months")
    assert refitted(asked) == pytest.approx(model.predict(ROWS, base_margin=LOGS), rel=1e-4)
    with pytest.raises(InputError, match=r"must be fit\(X, y, offset\)"):
        refitted(live(model, TABLE, VISITS, lambda rows, labels: model, offset="months"))


def test_an_audit_finds_the_leak_with_shadows_and_inside_the_trees():
    model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=30, learning_rate=0.6)
    model.fit(ROWS[MEMBERS], VISITS[MEMBERS], base_margin=LOGS[MEMBERS])
    table = TABLE[[*"abc", "months"]]
    sides = (table[MEMBERS], VISITS[MEMBERS]), (table[TRAINED:], VISITS[TRAINED:])
    settings = {"target.offset": "months", "shadows.count": 4}
    found = audit(model, *sides, ["white-box"], settings=settings, save=False).to_dict()
    assert found["attacks"]["white-box"]["auc"] > 0.7
    assert found["target"]["train_score"] > 0.95
    assert found["target"]["assumed"] == ["Its raw score was offset by the log of 'months'."]


def test_an_offset_that_cannot_be_right_is_refused():
    model = with_lightgbm(VISITS, {"objective": "poisson"}, 30)
    table = TABLE.assign(word="x", gaps=np.where(PRIOR > 1, np.nan, 1))
    for name, cause in (
        ("years", "There is no column 'years'"),
        ("word", "holds text"),
        ("gaps", r"empty or infinite in \d+ of the rows"),
        ("log(prior)", "below 0, so it is no exposure"),
        ("log(months)", "fits its own members better without 'months'"),
    ):
        with pytest.raises(InputError, match=f"^target.offset: .*{cause}"):
            live(model, table, VISITS, offset=name)
    linear = LogisticRegression().fit(ROWS, LABELS["two"])
    with pytest.raises(InputError, match="is for a regressor, or a classifier of XGBoost"):
        live(linear, TABLE, LABELS["two"], offset="prior")


@pytest.mark.parametrize("objective", ["regression", "gamma"])
def test_an_offset_that_nobody_named_is_asked_for(objective):
    labels, offset = LABELS["above prior"], TABLE.prior.to_numpy()
    if objective == "gamma":
        labels, offset = np.exp(labels / 3), offset / 3
    table, settings = TABLE.assign(prior=offset), {"objective": objective, "min_data_in_leaf": 2}
    with pytest.raises(InputError, match=r"Set target\.offset=prior\. If it had none"):
        live(with_lightgbm(labels, settings, 30, offset), table, labels)
    for rounds in (1, 5, 30):
        model = with_lightgbm(labels, settings, rounds)
        assert live(model, table, labels).answers == pytest.approx(model.predict(ROWS))


def test_so_is_an_exposure():
    model = with_xgboost(VISITS, {"objective": "count:poisson", "max_depth": 6}, 40, LOGS)
    with pytest.raises(InputError, match=r"Set target\.offset=months\."):
        live(model, TABLE, VISITS)


@pytest.mark.parametrize("rounds", [2, 10])
def test_a_booster_that_is_still_far_from_its_labels_keeps_its_exposure(rounds):
    claims = np.random.default_rng(1).poisson(MONTHS * np.exp(-4 + 0.5 * ROWS.a))
    model = with_lightgbm(claims, {"objective": "poisson", "learning_rate": 0.1}, rounds, LOGS)
    answers = live(model, TABLE, claims, offset="months").answers
    assert answers == pytest.approx(model.predict(ROWS) * MONTHS)


@pytest.mark.parametrize("term", ["months/12", "months*"])
def test_an_exposure_in_other_units_is_asked_for_and_then_used(term, tmp_path):
    rate = VISITS[MEMBERS].sum() / MONTHS[MEMBERS].sum()
    exposure = MONTHS / 12 if "/" in term else MONTHS * rate
    model = with_lightgbm(VISITS, {"objective": "poisson"}, 40, np.log(exposure))
    path, table = saved(model, tmp_path), ROWS.assign(months=MONTHS)
    with pytest.raises(InputError, match=r"^model\.bst: target\.offset: ") as refusal:
        from_file(path, table, VISITS, offset="months")
    advised = str(refusal.value).partition("target.offset=")[2].partition(". ")[0]
    assert advised.startswith(term)
    answers = from_file(path, table, VISITS, offset=advised).answers
    assert answers == pytest.approx(model.predict(ROWS) * exposure, rel=1e-5)


def test_an_exposure_that_xgboost_never_had_is_refused():
    model = with_xgboost(VISITS, {"objective": "count:poisson", "max_depth": 6}, 40)
    with pytest.raises(InputError, match="better without 'years'"):
        live(model, ROWS.assign(years=MONTHS / 36), VISITS, offset="years")
