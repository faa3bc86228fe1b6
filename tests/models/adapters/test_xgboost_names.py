"""XGBoost damages categories that are not ASCII, and keeps no names for its classes."""

import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost

from mia_engine.core.errors import InputError
from mia_engine.pipeline import intake
from mia_engine.spec.presets import build_spec
from tests.models.adapters.asking import from_file, live, refitted
from tests.models.adapters.boosting import LABELS, MEMBERS, ROWS, saved

pytestmark = pytest.mark.filterwarnings("ignore")

SMALL = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1, "enable_categorical": True}


@pytest.mark.parametrize(
    "names", [("Zürich", "Bern", "Genève"), ("Пермь", "Москва", "Казань"), ("東京", "大阪", "京都")]
)
def test_categories_beyond_ascii(names, tmp_path):
    cities, labels = np.array(names)[LABELS["three"]], LABELS["amount"]
    table = ROWS[["b", "c"]].assign(city=pd.Categorical(cities))
    model = xgboost.XGBRegressor(**SMALL).fit(table[MEMBERS], labels[MEMBERS])
    path, own = saved(model, tmp_path, "model.json"), model.predict(table)
    asked = live(model, table, labels)
    assert asked.answers == pytest.approx(own)
    assert refitted(asked) == pytest.approx(own)

    # A city that only a non-member has is an empty cell, though it could be a lost name.
    last, lost = len(table) - 1, max(names)
    new = table.astype({"city": str})
    new.loc[last, "city"], table.loc[last, "city"] = "A" * len(lost), np.nan
    assert from_file(path, new, labels).answers == pytest.approx(model.predict(table))
    with pytest.raises(InputError, match=r"^model\.json: .*'city'.*data\.encoding"):
        from_file(path, table.assign(city=table.city.mask(table.city == lost)), labels)


def test_lost_categories_in_an_order_of_their_own_need_the_owners_table(tmp_path):
    order, labels = ("高い", "普通", "低い"), LABELS["amount"]
    table = ROWS[["b", "c"]].assign(risk=pd.Categorical.from_codes(LABELS["three"], order))
    model = xgboost.XGBRegressor(**SMALL).fit(table[MEMBERS], labels[MEMBERS])
    assert live(model, table, labels).answers == pytest.approx(model.predict(table))
    with pytest.raises(InputError, match="order of the rest in 'risk' is not known"):
        from_file(saved(model, tmp_path, "model.json"), table, labels)


@pytest.mark.parametrize("order", [("ER", "Elective", "ward"), ("ward", "ER", "Elective")])
def test_a_classifier_numbers_worded_labels_as_its_file_does(order):
    codes = LABELS["three"]
    model = xgboost.XGBClassifier(**SMALL).fit(ROWS[MEMBERS], codes[MEMBERS])
    asked = live(model, ROWS, pd.Series(pd.Categorical.from_codes(codes, order)))
    own = model.predict_proba(ROWS)[:, np.argsort([name.lower() for name in order])]
    assert asked.answers == pytest.approx(own, abs=1e-6)
    assert refitted(asked) == pytest.approx(own, abs=1e-6)


@pytest.mark.parametrize("by_label", [False, True])
def test_a_stata_label_may_be_numbered_by_its_codes_or_by_its_words(by_label, tmp_path):
    codes, words = LABELS["three"], {0: "mild", 1: "Severe", 2: "dead"}
    numbers = np.array([2, 0, 1] if by_label else [0, 1, 2])
    model = xgboost.XGBClassifier(**SMALL).fit(ROWS[MEMBERS], numbers[codes][MEMBERS])
    skops.io.dump(model, path := tmp_path / "model.skops")
    table, files = ROWS.assign(y=codes), {"label": "y"}
    for side, rows in (("train", table[MEMBERS]), ("test", table[MEMBERS.stop :])):
        files[side] = str(tmp_path / f"{side}.dta")
        rows.to_stata(files[side], write_index=False, value_labels={"y": words})
    spec = build_spec({"data": files, "target": {"file": str(path)}, "attacks": ["loss"]})
    taken = intake.read(spec)
    outputs = taken.adapter.predict(taken.records.inputs, taken.records.task)
    own = model.predict_proba(ROWS)[taken.records.rows][:, numbers]
    assert np.exp(outputs.array) == pytest.approx(own, abs=1e-6)
