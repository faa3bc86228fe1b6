"""A model says which of the user's cells it never learnt, and which columns it drops."""

import numpy as np
import onnx
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from xgboost import XGBClassifier

from mia_engine.data.inputs import Table
from mia_engine.models.adapters.live import wrap_model
from mia_engine.models.adapters.loading import load_model
from mia_engine.models.adapters.origins import dropped_inside
from tests.conftest import task

pytestmark = pytest.mark.filterwarnings("ignore")

LABELS = np.arange(60) % 2
TRAINED = pd.DataFrame(
    {
        "age": np.linspace(20, 80, 60, dtype="float32"),
        "ward": pd.Series(["east", "west", "north"] * 20, dtype=object),
        "code": [7, 8, 9, 11, 12] * 12,
        "note": pd.Series(["Red cat sat", "blue dog ran", "grey cat ran"] * 20, dtype=object),
    }
)
ASKED = TRAINED[:4].assign(
    ward=pd.Series(["east", "south", "west", "north"], dtype=object),
    code=[7, 8, 10, 9],
    note=pd.Series(["red cat", "blue dog", "", "cat hid"], dtype=object),
)
WARD, CODE, NOTE = [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, np.nan, 0.5]


def hot():
    return OneHotEncoder(handle_unknown="ignore", sparse_output=False)


def ordinal():
    return OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    )


def encoded(encoder, columns=("code", "ward")):
    both = make_column_transformer((StandardScaler(), ["age"]), (encoder, list(columns)))
    return make_pipeline(both, LogisticRegression())


def unknown(adapter, table=ASKED):
    return adapter.unknown(adapter.features, Table(table))


def assert_shares(found, **expected):
    assert set(found) == set(expected)
    for name, shares in expected.items():
        np.testing.assert_array_equal(found[name].shares, shares)


def in_two_stages():
    first = make_column_transformer(
        (SimpleImputer(strategy="most_frequent"), ["ward"]), ("passthrough", ["age", "code"])
    )
    second = make_column_transformer((hot(), [2, 0]), remainder="passthrough")
    return make_pipeline(first, second, LogisticRegression())


def own_categories():
    taken = make_column_transformer(("passthrough", ["code", "age", "ward"]))
    trees = HistGradientBoostingClassifier(max_iter=1, categorical_features=[0, 2])
    return make_pipeline(taken.set_output(transform="pandas"), trees)


@pytest.mark.parametrize(
    "model",
    [
        encoded(hot()),
        encoded(TargetEncoder()),
        encoded(make_pipeline(SimpleImputer(strategy="most_frequent"), ordinal())),
        encoded(make_union(hot(), ordinal())),
        in_two_stages(),
        own_categories(),
        GridSearchCV(encoded(hot()), {"logisticregression__C": [1]}, cv=2),
        CalibratedClassifierCV(encoded(hot()), cv=2),
        VotingClassifier([("a", encoded(hot(), ["ward"])), ("b", encoded(hot(), ["code"]))]),
        StackingClassifier([("a", encoded(hot()))], cv=2),
    ],
)
def test_categories_are_followed_to_their_encoders(model):
    adapter = wrap_model(model.fit(TRAINED, LABELS))
    found = unknown(adapter)
    assert_shares(found, ward=WARD, code=CODE)
    assert not any(one.words or one.pruned for one in found.values())
    assert dropped_inside(adapter.features, Table(ASKED)) == ["note"]


@pytest.mark.parametrize(
    "last",
    [
        LGBMClassifier(n_estimators=1, min_child_samples=1, verbose=-1),
        XGBClassifier(n_estimators=1, enable_categorical=True),
        CatBoostClassifier(
            9, cat_features=["ward"], one_hot_max_size=0, verbose=0, allow_writing_files=False
        ),
    ],
)
def test_a_boosted_models_own_categories_behind_other_steps(last):
    typed = FunctionTransformer(lambda table: table[["age", "ward"]].astype({"ward": "category"}))
    adapter = wrap_model(make_pipeline(typed, last).fit(TRAINED, TRAINED.ward == "east"))
    assert_shares(unknown(adapter), ward=WARD)


def test_cells_are_judged_after_the_earlier_steps_and_named_as_the_user_does():
    def prepared(table):
        return table.assign(ward=table.ward.str.upper(), first=table.note.str[:1])

    model = make_pipeline(FunctionTransformer(prepared), encoded(hot(), ["ward", "first"]))
    adapter = wrap_model(model.fit(TRAINED, LABELS))
    asked = ASKED.assign(ward=["East", "south", "west", None]).rename(columns={"ward": "Ward"})
    assert_shares(unknown(adapter, asked), Ward=[0, 1, 0, 1], first=[1, 0, 1, 1])
    # The encoder drops the note, but the step before it has read that.
    assert dropped_inside(adapter.features, Table(asked)) == []


def test_a_category_of_one_fold_or_an_empty_cell_that_was_learnt_is_known():
    table = TRAINED.copy()
    table.loc[0, "ward"], table.loc[1, "ward"] = "south", np.nan
    model = CalibratedClassifierCV(encoded(hot(), ["ward"]), cv=2).fit(table, LABELS)
    assert_shares(unknown(wrap_model(model), table[:3]), ward=[0, np.nan, 0])


def test_lists_that_may_leave_members_out_say_so():
    chosen = OneHotEncoder(categories=[["east"]], handle_unknown="ignore")
    assert unknown(wrap_model(encoded(chosen, ["ward"]).fit(TRAINED, LABELS)))["ward"].pruned
    bag = BaggingClassifier(make_pipeline(hot(), LogisticRegression()), 2, random_state=0)
    found = unknown(wrap_model(bag.fit(TRAINED[["code"]], LABELS)))
    assert_shares(found, code=CODE)
    assert found["code"].pruned


@pytest.mark.parametrize(
    ("vectorizer", "pruned"),
    [(CountVectorizer(), False), (TfidfVectorizer(ngram_range=(1, 2), min_df=2), True)],
)
def test_words(vectorizer, pruned):
    alone = make_pipeline(vectorizer, LogisticRegression()).fit(TRAINED.note, LABELS)
    beside = make_pipeline(make_column_transformer((vectorizer, "note")), LogisticRegression())
    for model, table in ((alone, ASKED[["note"]]), (beside.fit(TRAINED, LABELS), ASKED)):
        found = unknown(wrap_model(model), table)
        assert_shares(found, note=NOTE)
        assert (found["note"].words, found["note"].pruned) == (True, pruned)


def test_columns_that_selectors_and_drop_entries_leave_out():
    numbers = make_column_selector(dtype_include="number")
    first = make_column_transformer(("drop", ["note"]), ("passthrough", numbers))
    second = make_column_transformer((StandardScaler(), [0]))
    model = make_pipeline(first, SimpleImputer(), second, LogisticRegression())
    features = wrap_model(model.fit(TRAINED, LABELS)).features
    assert dropped_inside(features, Table(ASKED)) == ["ward", "code", "note"]
    assert dropped_inside(features, Table(ASKED[["note", "age"]])) == ["note"]


def exported(model, example, folder):
    onnx.save(to_onnx(model, example), folder / "model.onnx")
    return load_model(folder / "model.onnx", trust_code=False)


@pytest.mark.parametrize("encoder", [hot, ordinal])
def test_onnx_with_an_input_for_each_column(encoder, tmp_path):
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), hot()),
            ["ward"],
        ),
        (encoder(), ["code"]),
        (StandardScaler(), ["age"]),
        (CountVectorizer(lowercase=False), "note"),
    )
    model = make_pipeline(columns, LogisticRegression())
    model.fit(TRAINED.assign(note=TRAINED.note.str.lower()), LABELS)
    found = unknown(exported(model, TRAINED[:1], tmp_path))
    assert_shares(found, ward=WARD, code=CODE, note=NOTE)
    assert [name for name in found if found[name].words] == ["note"]


@pytest.mark.parametrize("encoder", [hot, ordinal])
def test_onnx_with_one_input_gets_empty_cells_as_it_learnt_them(encoder, tmp_path):
    table = TRAINED[["ward"]].assign(side=pd.Series(["left", np.nan] * 30, dtype=object))
    model = make_pipeline(encoder(), LogisticRegression()).fit(table.to_numpy(), LABELS)
    adapter = exported(model, np.array([["a", "b"]]), tmp_path)
    asked = table[:4].assign(ward=ASKED.ward)
    assert_shares(unknown(adapter, asked), ward=WARD, side=[0, np.nan, 0, np.nan])
    answers = adapter.predict(Table(table), task(("0", "1"))).log_probs
    assert np.exp(answers) == pytest.approx(model.predict_proba(table.to_numpy()), abs=1e-5)
