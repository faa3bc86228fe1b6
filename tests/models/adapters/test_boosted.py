"""LightGBM and CatBoost give their owner's answers, live and from files, and are trained alike."""

import re
from types import SimpleNamespace

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.loading import load_model
from mia_engine.models.adapters.refit import recipe_of
from tests.models.adapters.asking import TRAINED, from_file, live, refitted

pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = ["ward", "code", "size", "floor", "smoker"]
QUIET = {"verbosity": -1, "n_jobs": 1, "min_child_samples": 5, "min_data_per_group": 5}
OFF_DISK = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


@pytest.fixture(scope="module")
def ward():
    """Categories that reading a file changes: with spaces, with zeros, as numbers, with gaps."""
    rng, count = np.random.default_rng(0), 500
    table = pd.DataFrame(
        {
            "blood sugar": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count)),
            "ward": rng.choice([" east", " West", " north", None], count),
            "visits": rng.integers(0, 4, count),
            "code": rng.choice(["007", "012", "130"], count),
            "size": rng.choice(["small", "medium", "large"], count),
            "floor": rng.integers(1, 5, count),
            "smoker": rng.random(count) < 0.4,
        }
    )
    value = table["blood sugar"].fillna(1) + (table.ward == " West") - 2 * table.ward.isna()
    value += (table.code == "007") + 1.0 * (table["size"] == "medium") + (table.floor == 2)
    value += table.smoker + table.visits % 2 + 0.5 * rng.normal(size=count)
    coded = table.astype(dict.fromkeys(WORDS, "category"))
    coded["size"] = pd.Categorical(table["size"], ["small", "medium", "large"], ordered=True)
    return SimpleNamespace(
        table=table,
        coded=coded,
        filled=table.assign(ward=table.ward.fillna("Missing")),
        value=value.to_numpy(),
        two=np.where(value > 1.5, "yes", "no"),
        three=np.digitize(value, [1, 2.2]),
    )


def answers(model, rows):
    return model.predict_proba(rows) if hasattr(model, "predict_proba") else model.predict(rows)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("two", {"sigmoid": 0.7, "scale_pos_weight": 2}),
        ("three", {"num_leaves": 7, "reg_lambda": 2}),
        ("value", {"objective": "huber", "zero_as_missing": True}),
    ],
)
def test_lightgbm(target, settings, ward, tmp_path):
    kind = lightgbm.LGBMRegressor if target == "value" else lightgbm.LGBMClassifier
    labels = getattr(ward, target)
    model = kind(n_estimators=12, **QUIET, **settings).fit(ward.coded[:TRAINED], labels[:TRAINED])
    theirs = answers(model, ward.coded)
    model.booster_.save_model(tmp_path / "model.txt")
    skops.io.dump(model, tmp_path / "model.skops")
    crlf = (tmp_path / "model.txt").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "windows.txt").write_bytes(crlf)
    for asked in (
        live(model, ward.coded, labels),
        live(model.booster_, ward.coded, labels),
        from_file(tmp_path / "model.txt", ward.table.iloc[:, ::-1], labels),
        from_file(tmp_path / "windows.txt", ward.table, labels),
        from_file(tmp_path / "model.skops", ward.table, labels),
    ):
        assert asked.answers == pytest.approx(theirs, abs=1e-9)
        assert refitted(asked) == pytest.approx(theirs, abs=1e-5)


def test_lightgbm_forests_class_weights_and_early_stopping(ward):
    rows, labels = ward.coded, ward.two
    forest = {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1, "n_estimators": 5}
    model = lightgbm.LGBMClassifier(**forest, **QUIET).fit(rows[:TRAINED], labels[:TRAINED])
    assert live(model, rows, labels).answers == pytest.approx(model.predict_proba(rows))
    model = lightgbm.LGBMClassifier(learning_rate=0.5, class_weight={"no": 3, "yes": 1}, **QUIET)
    model.fit(
        rows[:TRAINED],
        labels[:TRAINED],
        eval_set=[(rows[TRAINED:], labels[TRAINED:])],
        callbacks=[lightgbm.early_stopping(2, verbose=False)],
    )
    asked = live(model, rows, labels)
    assert model.best_iteration_ < 50
    assert refitted(asked) == pytest.approx(model.predict_proba(rows), abs=1e-5)


def test_lightgbm_with_codes_beside_categories_and_with_a_sparse_matrix(ward, tmp_path):
    rows = ward.coded[["visits", "size", "floor", "blood sugar"]]
    labels, settings = ward.two == "yes", {"objective": "binary", **QUIET}
    data = lightgbm.Dataset(
        rows[:TRAINED], labels[:TRAINED], categorical_feature=["visits", "floor"]
    )
    booster = lightgbm.train(settings, data, 10).save_model(tmp_path / "model.txt")
    asked = from_file(tmp_path / "model.txt", ward.table[rows.columns], labels)
    assert asked.answers[:, 1] == pytest.approx(booster.predict(rows))
    with pytest.raises(InputError, match=r"categories that .* does not hold"):
        from_file(tmp_path / "model.txt", rows.assign(size=rows["size"].cat.codes), labels)

    numbers = ward.table[["blood sugar", "visits", "floor"]].fillna(0).to_numpy()
    matrix = sparse.csr_matrix(numbers)
    data = lightgbm.Dataset(matrix[:TRAINED], labels[:TRAINED])
    booster = lightgbm.train(settings | {"zero_as_missing": True}, data, 10)
    booster.save_model(tmp_path / "model.txt")
    for asked in (
        live(booster, matrix, labels),
        from_file(tmp_path / "model.txt", pd.DataFrame(numbers, columns=[*"abc"]), labels),
    ):
        assert asked.answers[:, 1] == pytest.approx(booster.predict(matrix))
        assert refitted(asked)[:, 1] == pytest.approx(booster.predict(matrix), abs=1e-5)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("two", {"class_weights": {"no": 1, "yes": 3}}),
        ("three", {"grow_policy": "Lossguide", "one_hot_max_size": 3}),
        ("value", {"loss_function": "Huber:delta=2"}),
    ],
)
def test_catboost(target, settings, ward, tmp_path, monkeypatch):
    kind = catboost.CatBoostRegressor if target == "value" else catboost.CatBoostClassifier
    labels = getattr(ward, target)
    model = kind(20, depth=4, **OFF_DISK, **settings)
    model.fit(ward.filled[:TRAINED], labels[:TRAINED], cat_features=WORDS)
    theirs = answers(model, ward.filled)
    model.save_model(tmp_path / "model.cbm")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    for asked in (
        live(model, ward.filled, labels),
        from_file(tmp_path / "model.cbm", ward.filled, labels),
        from_file(tmp_path / "model.cbm", ward.table.iloc[:, ::-1], labels),
    ):
        assert asked.answers == pytest.approx(theirs, abs=1e-9)
        assert refitted(asked) == pytest.approx(theirs, abs=1e-5)
    assert asked.adapter.notes == (
        "Empty cells in 'ward' went to the model as 'Missing', which it knows.",
    )
    assert not list((tmp_path / "here").iterdir())


def test_catboost_without_names(ward, tmp_path):
    rows = ward.table[["blood sugar", "visits"]]
    model = catboost.CatBoostClassifier(5, **OFF_DISK).fit(rows.to_numpy(), ward.three)
    model.save_model(tmp_path / "model.cbm")
    for asked in (
        live(model, rows.to_numpy(), ward.three),
        from_file(tmp_path / "model.cbm", rows, ward.three),
    ):
        assert asked.answers == pytest.approx(model.predict_proba(rows.to_numpy()))


def test_both_inside_pipelines_and_searches(ward, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scaled = make_column_transformer(
        (StandardScaler(), ["visits"]),
        ("passthrough", ["size", "blood sugar"]),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    cat = catboost.CatBoostClassifier(8, cat_features=["size"], **OFF_DISK)
    light = lightgbm.LGBMClassifier(n_estimators=8, **QUIET)
    for model, rows in (
        (make_pipeline(scaled, cat), ward.table),
        (GridSearchCV(light, {"num_leaves": [3, 4]}, cv=2), ward.coded),
    ):
        model.fit(rows[:TRAINED], ward.two[:TRAINED])
        skops.io.dump(model, tmp_path / "model.skops")
        theirs = model.predict_proba(rows)
        for asked in (
            live(model, rows, ward.two),
            from_file(tmp_path / "model.skops", ward.table, ward.two),
        ):
            assert asked.answers == pytest.approx(theirs)
            assert np.corrcoef(refitted(asked)[:, 1], theirs[:, 1])[0, 1] > 0.8
    assert not (tmp_path / "catboost_info").exists()
    model.param_grid = {"forcedsplits_filename": ["splits.json"]}
    assert recipe_of(wrap_model(model)) is None


def test_damaged_files_are_refused(ward, tmp_path):
    rows = ward.table[["blood sugar", "visits"]]
    text = lightgbm.LGBMClassifier(n_estimators=3, **QUIET).fit(rows, ward.two).booster_
    text = text.model_to_string()
    catboost.CatBoostClassifier(3, **OFF_DISK).fit(rows, ward.two).save_model(tmp_path / "a.cbm")
    binary = (tmp_path / "a.cbm").read_bytes()
    for name, content, cause in (
        ("a.txt", text[: len(text) // 3].encode(), "damaged or cut short"),
        ("a.txt", text.replace("num_leaves=", "leaves=").encode(), "damaged"),
        ("a.txt", re.sub(r"left_child=\S+", "left_child=0", text).encode(), "damaged"),
        ("a.txt", b"age,label\n1,2\n", "not a LightGBM model"),
        ("a.cbm", binary[: len(binary) // 2], "damaged or cut short"),
        ("a.cbm", b"age,label\n", "not a CatBoost model"),
    ):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
            load_model(tmp_path / name, trust_code=False)
    for unfitted in (lightgbm.LGBMClassifier(), catboost.CatBoostClassifier()):
        with pytest.raises(InputError, match="not been fitted"):
            wrap_model(unfitted)


@pytest.mark.skipif(not hasattr(xgboost.Booster, "get_categories"), reason="needs XGBoost 3.1")
def test_xgboost_categories_are_spelt_as_in_training(ward, tmp_path):
    rows, labels = ward.coded.drop(columns="smoker"), ward.three
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True).fit(rows, labels)
    model.save_model(tmp_path / "model.json")
    skops.io.dump(model, tmp_path / "model.skops")
    for name in ("model.json", "model.skops"):
        asked = from_file(tmp_path / name, ward.table, labels)
        assert asked.answers == pytest.approx(model.predict_proba(rows), abs=1e-5)


def test_categories_that_the_model_never_learnt_are_found(ward, tmp_path):
    rows, labels = ward.filled[["ward", "size", "blood sugar", "smoker"]], ward.two == "yes"
    words = {"ward": "category", "size": "category"}
    coded, cat = rows.astype(words), catboost.CatBoostClassifier(30, depth=3, **OFF_DISK)
    cat.fit(rows, labels, cat_features=[*words, "smoker"]).save_model(tmp_path / "model.cbm")
    light = lightgbm.LGBMClassifier(n_estimators=3, **QUIET).fit(coded, labels)
    light.booster_.save_model(tmp_path / "model.txt")
    model = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(coded, labels)
    model.save_model(tmp_path / "model.json")
    skops.io.dump(model, tmp_path / "model.skops")
    renamed = rows.replace({"size": {"medium": "average"}})
    for name in ("model.cbm", "model.txt", "model.json", "model.skops"):
        asked = from_file(tmp_path / name, renamed, labels)
        found = asked.adapter.unknown(asked.adapter.features, asked.records.inputs)
        shares = found.pop("size").shares[np.argsort(asked.records.rows)]
        assert (shares == (rows["size"] == "medium")).all()
        assert "ward" in found
        assert not any(one.shares.any() for one in found.values())
