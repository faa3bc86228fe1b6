"""Each fitted part of a scikit-learn model is found, named, and given the rows that it took."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, multiclass, preprocessing
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from mia_engine.models.adapters.live import adapt
from tests.models.file.looking_up import (
    CLASSES,
    LABELS,
    MEMBER,
    NUMBERS,
    PATIENTS,
    VALUES,
    looked_up,
)
from tests.models.file.replaying import assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def near():
    return KNeighborsClassifier(3)


def tree():
    return DecisionTreeClassifier(max_depth=3, random_state=0)


def encoding(encoder, column, last=None):
    columns = make_column_transformer((encoder, [column]), ("passthrough", ["a", "b"]))
    return make_pipeline(columns, last or tree())


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (make_pipeline(preprocessing.StandardScaler(copy=False), PCA(3), near()), LABELS),
        (make_pipeline(make_union(PCA(2), KNNImputer()), tree()), LABELS),
        (GridSearchCV(near(), {"n_neighbors": [3]}, cv=2), LABELS),
        (CalibratedClassifierCV(near(), cv=2), CLASSES),
        (ensemble.VotingClassifier([("a", tree()), ("b", "drop"), ("c", near())]), CLASSES),
        (ensemble.StackingClassifier([("a", near())], cv=2), LABELS),
        (ensemble.BaggingClassifier(near(), 8, max_features=3, random_state=0), CLASSES),
        (multiclass.OneVsOneClassifier(near()), CLASSES),
        (multiclass.OneVsRestClassifier(near()), CLASSES),
        (FixedThresholdClassifier(near()), LABELS),
        (TransformedTargetRegressor(KNeighborsRegressor(), transformer=MinMaxScaler()), VALUES),
        (make_pipeline(preprocessing.QuantileTransformer(n_quantiles=150), Ridge()), VALUES),
    ],
    ids=lambda one: type(one).__name__,
)
def test_rows_are_found_inside_each_wrapper(model, labels):
    found = looked_up(model, labels=labels)
    assert found.found > 0.99 and not found.unread


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (multiclass.OneVsRestClassifier(tree()), "OneVsRestClassifier › class 3 › "),
        (make_pipeline(SelectFromModel(tree()), near()), "selectfrommodel › "),
        (make_pipeline(MinMaxScaler(), RFE(tree()), near()), "rfe › "),
    ],
)
def test_an_inner_model_gets_its_own_rows_and_labels(model, name):
    replay = looked_up(model, labels=CLASSES).replay(name + "DecisionTreeClassifier")
    assert_holds(replay, MEMBER, ["count", "weight"])


def test_a_model_of_some_members_says_what_share_it_saw():
    folds = looked_up(CalibratedClassifierCV(tree(), cv=4))
    assert folds.replay("CalibratedClassifierCV › fold 2 › DecisionTreeClassifier").share == 0.75
    pairs = looked_up(multiclass.OneVsOneClassifier(tree()), labels=CLASSES)
    replay = pairs.replay("OneVsOneClassifier › classes 1 and 3 › DecisionTreeClassifier")
    assert replay.share == np.mean(CLASSES != 1)
    assert_holds(replay, MEMBER & (CLASSES != 1), ["count", "weight"])


def test_an_isotonic_calibrator_holds_members_scores():
    found = looked_up(CalibratedClassifierCV(LogisticRegression(), cv=2, method="isotonic"))
    learnt = found.learnt["CalibratedClassifierCV"]
    assert learnt["members_named"] == learnt["values"] > 10


def test_a_samplers_neighbours_hold_the_rare_class():
    imblearn = pytest.importorskip("imblearn")
    labels = (VALUES > 1.5).astype(int)
    found = looked_up(
        imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(), tree()), labels=labels
    )
    assert found.learnt["smote › NearestNeighbors"]["members_named"] == labels[MEMBER].sum()
    assert "sampler" in found.replay("DecisionTreeClassifier").inexact


def test_a_target_encoder_is_named_by_its_column_and_lists_each_outcome():
    found = looked_up(encoding(TargetEncoder(), "postcode"), PATIENTS)
    name = "columntransformer › TargetEncoder (postcode)"
    assert found.found == 1 and found.learnt[name]["members_named"] == MEMBER.sum()
    [shown] = found.lists[name]
    truth = dict(zip(PATIENTS.postcode, LABELS, strict=True))
    assert [truth[one] for one in shown["values"]] == list(map(float, shown["outcomes"]))
    assert (len(shown["values"]), shown["total"]) == (50, 200)
    assert "cross-fitted" in found.replay("DecisionTreeClassifier").inexact


def test_no_name_spells_a_category():
    hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    first = make_column_transformer((hot, ["postcode"])).set_output(transform="pandas")
    later = make_column_transformer((MinMaxScaler(), [0]))
    found = looked_up(make_pipeline(first, later, tree()), PATIENTS)
    assert not any("PC" in name + part.holds for name, part in found.parts.items())


def test_a_stacks_last_model_is_read_only_if_it_is_a_few_weights():
    stack = ensemble.StackingClassifier([("a", LogisticRegression())], tree(), cv=2)
    assert looked_up(stack).unread == ["StackingClassifier › last model › DecisionTreeClassifier"]


def test_rows_that_match_no_record_are_unread():
    found = looked_up(make_pipeline(FrozenEstimator(KNNImputer().fit(NUMBERS + 1)), tree()))
    assert found.unread == ["frozenestimator › KNNImputer"]


def test_a_fitted_model_that_was_handed_to_a_search_is_still_in_its_file():
    spare = near().fit(NUMBERS[MEMBER], LABELS[MEMBER])
    vote = ensemble.VotingClassifier([("old", make_pipeline(spare))])
    assert "VotingClassifier › unused copy › old › KNeighborsClassifier" in looked_up(vote).parts


def test_many_averages_are_unread_and_a_few_are_read():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(len(MEMBER), 30))).add_prefix("x")
    assert looked_up(make_pipeline(SelectKBest(k=2), tree()), wide).unread == ["SelectKBest"]
    assert not looked_up(make_pipeline(SelectKBest(k=2), tree())).unread


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_components_and_means_are_sums_over_the_members(kind):
    gappy = NUMBERS.mask(NUMBERS.abs() < 0.1).astype(kind)
    found = looked_up(make_pipeline(SimpleImputer(), PCA(3, whiten=True), tree()), gappy)
    for name in ("SimpleImputer", "PCA"):
        assert_holds(found.replay(name), MEMBER, ["value"])


class Frequencies(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.seen_ = X["postcode"].value_counts()
        return self

    def transform(self, X):
        return X[["a", "b"]]


class Keeping(SVC):
    def fit(self, X, y):
        self.rows_ = np.asarray(X, dtype=np.float32)
        return super().fit(X, y)


def _numbers(X, known=None):
    return X[["a", "b"]]


def _closed_over(known):
    return lambda X: X[["a", "b"]].assign(known=X.postcode.isin(known) * 0)


KNOWN = set(PATIENTS.postcode[MEMBER])


@pytest.mark.parametrize(
    ("step", "name"),
    [
        (Frequencies(), "Frequencies"),
        (FunctionTransformer(_numbers, kw_args={"known": KNOWN}), "FunctionTransformer.kw_args"),
        (FunctionTransformer(_closed_over(KNOWN)), "FunctionTransformer.func"),
    ],
)
def test_an_unknown_step_is_unread_and_its_values_still_match(step, name):
    found = looked_up(make_pipeline(step, tree()), PATIENTS)
    assert found.unread == [name] and found.found == 1
    assert "200 different texts" in found.parts[name].holds


def test_a_subclass_is_unread_and_is_also_read_as_its_base():
    found = looked_up(Keeping())
    assert found.unread == ["Keeping, as a subclass"] and found.found == 1
    assert "support vectors" in found.parts["Keeping"].holds


def test_attached_data_is_unread_and_attached_settings_are_not():
    model = make_pipeline(FunctionTransformer(_numbers), tree())
    model.fit(PATIENTS[MEMBER], LABELS[MEMBER])
    model.version, model.threshold, model.columns = "1.2", 0.4, list(PATIENTS)
    assert not looked_up(model, PATIENTS, fit=False).unread
    model.data = PATIENTS[MEMBER].assign(outcome=LABELS[MEMBER])
    found = looked_up(model, PATIENTS, fit=False)
    assert found.unread == ["Pipeline.data"] and found.found == 1


def test_data_that_is_attached_to_lightgbm_is_unread():
    lightgbm = pytest.importorskip("lightgbm")
    model = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
    assert not looked_up(model).unread
    trained = lightgbm.train({"verbose": -1}, lightgbm.Dataset(NUMBERS, VALUES), 2)
    assert not any(part.unread for part in adapt(trained).parts())
    model.X_train_ = NUMBERS[MEMBER].to_numpy()
    found = looked_up(model, fit=False)
    assert found.unread == ["LGBMClassifier.X_train_"] and found.found == 1


def test_a_step_that_fails_leaves_later_parts_unread_and_quotes_nothing():
    def choosy(X):
        if len(X) > MEMBER.sum():
            raise ValueError(X.postcode.iloc[0])
        return X[["a", "b"]]

    found = looked_up(make_pipeline(FunctionTransformer(choosy), near()), PATIENTS)
    why = found.learnt["KNeighborsClassifier"]["why"]
    assert "ValueError" in why and "PC" not in why
