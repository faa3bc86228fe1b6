"""Records are scored by the rare values that a file holds, and those values stay raw data."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    QuantileTransformer,
    StandardScaler,
    TargetEncoder,
)
from sklearn.svm import SVC

from mia_engine import audit
from mia_engine.runs.archive.exporting import export_run
from mia_engine.runs.manager import Runs
from tests.models.file.looking_up import LABELS, MEMBER, NUMBERS, PATIENTS, RECORDS, looked_up


def on_column(step, column):
    return make_pipeline(make_column_transformer((step, column)), LogisticRegression())


def test_support_vectors_are_found_behind_a_scaler_in_single_precision():
    model = make_pipeline(StandardScaler(), SVC())
    model.fit(NUMBERS[MEMBER].astype(np.float32), LABELS[MEMBER])
    found = looked_up(model, fit=False)
    assert set(np.flatnonzero(found.scores > 1)) == set(model[-1].support_)
    assert found.learnt["SVC"]["members_copied"] == len(model[-1].support_)


def test_a_row_that_several_records_have_counts_by_how_often_it_is_stored():
    table = pd.DataFrame(np.random.default_rng(0).integers(3, size=(RECORDS, 4)), columns=[*"abcd"])
    found = looked_up(KNeighborsClassifier(), table)
    twins = table.assign(label=LABELS, member=MEMBER).groupby([*"abcd", "label"])
    share = twins["member"].transform("mean").clip(1e-3, 1 - 1e-3)
    assert np.allclose(found.scores, np.log(share / (1 - share)), atol=0.01)


def test_common_categories_tell_nobody_apart():
    found = looked_up(on_column(OneHotEncoder(), ["sex"]), PATIENTS)
    assert found.scores is None and not found.unread


def test_a_list_of_both_groups_rare_values_is_unread():
    everyone = OneHotEncoder(categories=[sorted(PATIENTS.postcode)])
    model = make_pipeline(make_column_transformer((everyone, ["postcode"])), DummyClassifier())
    found = looked_up(model, PATIENTS)
    assert found.scores is None
    assert found.unread == ["columntransformer › OneHotEncoder (postcode)"]


def test_a_few_rare_categories_of_both_groups_are_passed_over():
    rows = pd.DataFrame({"country": np.arange(1000).clip(max=8)})
    everyone = OneHotEncoder(categories=[range(9)])
    model = make_pipeline(everyone, DummyClassifier()).fit(rows[::5], LABELS[:200])
    others = rows.drop(rows.index[::5])
    groups = (rows[::5], LABELS[:200]), (others, np.resize(LABELS, 800))
    result = audit(model, *groups, ["loss", "file-contents"], save=False).to_dict()
    assert all(one["read"] for one in result["file"]["parts"] if "OneHot" in one["name"])


def test_quantiles_give_the_rows_on_both_sides_even_in_single_precision():
    model = make_pipeline(QuantileTransformer(n_quantiles=150), LogisticRegression())
    model.fit(NUMBERS[MEMBER].astype(np.float32), LABELS[MEMBER])
    assert looked_up(model, fit=False).found > 0.95


def test_ties_are_broken_by_lot_and_not_by_order():
    found = looked_up(make_pipeline(MinMaxScaler(), LogisticRegression()))
    tied = found.scores < 1
    assert (~tied).sum() == MEMBER[~tied].sum() == found.learnt["MinMaxScaler"]["members_named"]
    assert len(set(found.scores)) == RECORDS
    assert abs(roc_auc_score(MEMBER[tied], found.scores[tied]) - 0.5) < 0.1


def test_a_categorys_mean_outcome_points_to_its_members():
    table = PATIENTS.assign(ward=np.random.default_rng(1).permutation(RECORDS) // 5)
    plain, means = (
        roc_auc_score(MEMBER, looked_up(on_column(step, ["ward"]), table).scores)
        for step in (OneHotEncoder(handle_unknown="ignore"), TargetEncoder())
    )
    assert means > plain + 0.08


@pytest.mark.parametrize(
    ("step", "least"),
    [
        (CountVectorizer(), 0.99),
        (TfidfVectorizer(min_df=2), 0.8),
        (make_pipeline(HashingVectorizer(n_features=2**14), TfidfTransformer()), 0.99),
        (TfidfVectorizer(vocabulary=[f"w{one}" for one in range(3000)]), 0.95),
    ],
)
def test_words_give_their_texts_away(step, least):
    words = np.random.default_rng(0).integers(3000, size=(RECORDS, 20))
    table = pd.DataFrame({"note": [" ".join(f"w{one}" for one in row) for row in words], "a": 0})
    assert looked_up(on_column(step, "note"), table).found >= least


def test_the_values_are_raw_data():
    model = on_column(TargetEncoder(), ["postcode"]).fit(PATIENTS[MEMBER], LABELS[MEMBER])
    sides = [(PATIENTS[side], LABELS[side]) for side in (MEMBER, ~MEMBER)]
    result = audit(model, *sides, ["file-contents"], workers=1).to_dict()
    assert result["verdict"]["level"] == "leak"
    folder, packed = Runs().folder(result["run"]), io.BytesIO()
    [[shown]] = folder.file_values().values()
    assert set(shown["values"]) < set(PATIENTS.postcode[MEMBER])
    export_run(result["run"], packed)
    folder.remove_raw_data(lambda _: None)
    assert folder.file_values() == {}
    archive = zipfile.ZipFile(packed)
    kept = [path.read_bytes() for path in folder.path.rglob("*.json")]
    exported = [archive.read(name) for name in archive.namelist() if name.endswith(".json")]
    assert not any(shown["values"][0].encode() in one for one in kept + exported)
