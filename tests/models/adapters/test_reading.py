"""A model gets each column of a file as its owner's reader gave it."""

from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

from mia_engine.core.errors import InputError
from mia_engine.data.sources import load_records
from mia_engine.models.adapters.live import adapt
from mia_engine.pipeline.intake import checked, read_options
from mia_engine.spec.presets import build_spec

ROWS = 200
ZEROS = [f"{zero}{number}" for number in range(100, 140) for zero in ("", "0")]
PADDED = [f"{number:04}" for number in range(970, 1040)]
GAPS = ["a", "b", "NA", "None", "null", "n/a", "", "?", "-", " "]
LABELS = {"c": {1: "single", 2: "married", 5: "other"}, "y": {0: "well", 1: "ill"}}


def table_of(cells):
    rng = np.random.default_rng(0)
    places, x = rng.integers(len(cells), size=2 * ROWS), rng.normal(size=2 * ROWS).round(3)
    y = x + 3 * np.cos(2.0 * places) + rng.normal(size=2 * ROWS) > 0
    return pd.DataFrame({"c": [cells[at] for at in places], "x": x, "y": y.astype(int)})


def one_hot(x, y, *before):
    steps = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore"))
    encoder = make_column_transformer((steps, ["c"]), remainder="passthrough")
    return make_pipeline(encoder, LogisticRegression(C=100)).fit(x, y)


def imputed(x, y, missing=np.nan):
    return one_hot(x, y, SimpleImputer(missing_values=missing, strategy="most_frequent"))


def xgboost(x, y):
    return XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1).fit(x, y)


def lightgbm(x, y):
    small = {"min_child_samples": 2, "min_data_per_group": 2, "cat_smooth": 1}
    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1, **small).fit(x, y)


def catboost(x, y):
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return CatBoostClassifier(10, cat_features=["c"], **quiet).fit(x, y)


def csv(path, fill=None, kind=None, **options):
    table = pd.read_csv(path, **options)
    table = table if fill is None else table.fillna({"c": fill})
    return table if kind is None else table.astype({"c": kind})


def with_none(path):
    table = pd.read_parquet(path)
    return table.assign(c=table["c"].astype(object).where(table["c"].notna(), None))


def save(table, path):
    if path.suffix == ".dta":
        table.to_stata(path, write_index=False, value_labels=LABELS)
    elif path.suffix == ".sav":
        pyreadstat.write_sav(table, path, variable_value_labels=LABELS)
    else:
        writers = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
        writers[path.suffix](path, index=False)


def audited(model, table, folder, suffix=".csv", **settings):
    paths = {name: str(folder / f"{name}{suffix}") for name in ("train", "test")}
    save(table[:ROWS], folder / f"train{suffix}")
    save(table[ROWS:], folder / f"test{suffix}")
    data = {**paths, "label": "y", **settings}
    spec = build_spec({"data": data, "target": {"file": "model.skops"}, "attacks": ["loss"]})
    adapter = adapt(model)
    return checked(spec, load_records(spec.data, 0, read_options(spec, adapter)), adapter)


def assert_asked_as_by_its_owner(intake, model, x):
    records = intake.records
    outputs = intake.adapter.predict(records.inputs, records.task)
    order = [records.task.classes.index(str(one).removesuffix(".0")) for one in model.classes_]
    own = model.predict_proba(x)[records.rows]
    assert np.allclose(np.exp(outputs.log_probs)[:, order], own, atol=1e-5)


as_text = partial(csv, dtype={"c": str})
excel_as_text = partial(pd.read_excel, dtype={"c": str}, engine="calamine")
literally = partial(csv, keep_default_na=False)
SITUATIONS = {
    "zeros kept": (ZEROS, ".csv", as_text, one_hot),
    "zeros kept, in Excel": (ZEROS, ".xlsx", excel_as_text, one_hot),
    "zeros kept, CatBoost": (ZEROS, ".csv", as_text, catboost),
    "zeros kept, LightGBM": (ZEROS, ".csv", partial(as_text, kind="category"), lightgbm),
    "zeros lost": (ZEROS, ".csv", csv, one_hot),
    "zeros lost, then text": (ZEROS, ".csv", partial(csv, kind=str), one_hot),
    "zeros lost, CatBoost": (ZEROS, ".csv", csv, catboost),
    "zeros lost, a number": (PADDED, ".csv", csv, xgboost),
    "zeros lost, from Parquet": (PADDED, ".parquet", lambda p: with_none(p).astype(float), xgboost),
    "trailing zeros": (["250.0", "250.00", "250.1", "42.1"], ".csv", as_text, one_hot),
    "pandas' gaps": (GAPS, ".csv", csv, one_hot),
    "pandas' gaps, imputed": (GAPS, ".csv", csv, imputed),
    "pandas' gaps, XGBoost": (GAPS, ".csv", partial(csv, kind="category"), xgboost),
    "pandas' gaps, LightGBM": (GAPS, ".csv", partial(csv, kind="category"), lightgbm),
    "pandas' gaps, CatBoost": (GAPS, ".csv", partial(csv, fill="missing"), catboost),
    "gaps filled": (GAPS, ".csv", partial(csv, fill="Unknown"), one_hot),
    "no gaps": (GAPS, ".csv", literally, one_hot),
    "? is a gap": (GAPS, ".csv", partial(csv, na_values=["?"]), imputed),
    "? is imputed": (["a", "b", "?"], ".csv", csv, partial(imputed, missing="?")),
    "? among numbers": (["0.0", "1.0", "2.0", "?", ""], ".csv", csv, one_hot),
    "? among numbers is a gap": ([0, 1, 2, "?"], ".csv", partial(csv, na_values="?"), xgboost),
    "padded": (["a", "a ", " a", " b", " NA"], ".csv", csv, one_hot),
    "padded, CatBoost": (["a", "a ", " a", " b", " NA"], ".csv", csv, catboost),
    "percentages": (["5%", "10%", "20%"], ".csv", csv, one_hot),
    "literal, in Parquet": ([*GAPS, None], ".parquet", pd.read_parquet, one_hot),
    "None, in Parquet": ([*GAPS, None], ".parquet", with_none, one_hot),
    "Stata's labels": ([1, 2, 5], ".dta", pd.read_stata, one_hot),
    "Stata's labels, LightGBM": ([1, 2, 5], ".dta", pd.read_stata, lightgbm),
    "SPSS's labels, CatBoost": ([1, 2, 5], ".sav", pd.read_spss, catboost),
    "SPSS's codes": ([1, 2, 5], ".sav", lambda path: pyreadstat.read_sav(path)[0], one_hot),
    "Stata's codes, numbers": ([1, 2, 5], ".dta", lambda p: pyreadstat.read_dta(p)[0], xgboost),
    "Stata's codes, CatBoost": ([1, 2, 5], ".dta", lambda p: pyreadstat.read_dta(p)[0], catboost),
    "some values labelled": ([1, 2, 3, 4], ".dta", lambda p: pyreadstat.read_dta(p)[0], xgboost),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_model_is_asked_as_its_owner_asks_it(tmp_path, situation):
    cells, suffix, read, fit = SITUATIONS[situation]
    save(table := table_of(cells), tmp_path / f"all{suffix}")
    x = read(tmp_path / f"all{suffix}")
    y = x.pop("y")
    model = fit(x[:ROWS], y[:ROWS])
    assert_asked_as_by_its_owner(audited(model, table, tmp_path, suffix), model, x)


def test_groups_keep_the_labels_of_codes_that_the_model_takes(tmp_path):
    table = table_of([1, 2, 5])
    intake = audited(xgboost(table[["c", "x"]][:ROWS], table["y"][:ROWS]), table, tmp_path, ".sav")
    assert set(intake.records.features["c"]) == set(LABELS["c"].values())
    assert intake.records.inputs.movable.tolist() == [False, True]
    assert any("'c' as codes" in note for note in intake.adapter.notes)


def test_zeros_that_a_spreadsheet_took_are_put_back_or_refused(tmp_path):
    def without_zeros(table):
        return table.assign(c=table["c"].str.lstrip("0"))

    table = table_of([*PADDED, "V10"])
    model = one_hot(table[["c", "x"]][:ROWS], table["y"][:ROWS])
    assert_asked_as_by_its_owner(audited(model, without_zeros(table), tmp_path), model, table)
    table = table_of(ZEROS)
    model = one_hot(table[["c", "x"]][:ROWS], table["y"][:ROWS])
    with pytest.raises(InputError, match=r"codes in 'c'.* has lost its zeros"):
        audited(model, without_zeros(table), tmp_path)


def test_running_numbers_with_zeros_are_numbers_to_the_checks_too(tmp_path):
    table = table_of([1, 2]).assign(c=np.arange(2 * ROWS))
    model = xgboost(table[["c", "x"]], table["y"])
    records = audited(model, table.assign(c=table["c"].map("{:05}".format)), tmp_path).records
    assert np.array_equal(records.features["c"], records.rows)


def test_an_id_that_the_model_uses_stays_a_feature(tmp_path):
    table = table_of([1, 2]).assign(c=np.arange(2 * ROWS))
    model = xgboost(x := table[["c", "x"]], table["y"])
    intake = audited(model, table, tmp_path, id="c")
    assert_asked_as_by_its_owner(intake, model, x)
    assert "c" in intake.records.features
