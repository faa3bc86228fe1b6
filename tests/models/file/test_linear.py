"""scikit-learn's linear models, and those that keep plain counts and means."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model as linear
from sklearn import naive_bayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from mia_engine.attacks.equations.solver import solve
from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.models.file.columns import column_sums
from mia_engine.models.file.estimators import part_of
from mia_engine.models.file.sums import Candidates
from tests.models.file.replaying import assert_holds, misses, table


def replayed(model, classes, change=lambda rows: rows):
    rows, labels, member = table(400, classes)
    rows = change(rows)
    return part_of(model.fit(rows[member], labels[member])).sums(Candidates(rows, labels)), member


def words():
    random = np.random.default_rng(0)
    rows = sparse.csr_array(random.random((200, 900)) < 0.01, dtype=float)
    return rows, random.integers(2, size=200), np.arange(200) % 2 == 0


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (linear.LogisticRegression(C=0.1, class_weight={0: 1, 1: 3}, tol=1e-5), 3),
        (linear.LogisticRegression(solver="liblinear", C=0.1, intercept_scaling=3, tol=1e-5), 2),
        (linear.LogisticRegressionCV(Cs=2, cv=2, tol=1e-5, fit_intercept=False), 2),
        (linear.LinearRegression(positive=True), 0),
        (linear.RidgeCV(), 0),
        (linear.RidgeClassifier(class_weight={1: 3}), 3),
        (linear.ElasticNet(1e-3, tol=1e-6), 0),
        (linear.PoissonRegressor(tol=1e-5), 0),
        (linear.TweedieRegressor(power=1.5, tol=1e-5), 0),
        (linear.HuberRegressor(alpha=5), 0),
        (LinearSVC(class_weight={1: 3}, tol=1e-5), 3),
        (StandardScaler(), 2),
        (naive_bayes.GaussianNB(), 3),
        (naive_bayes.BernoulliNB(), 3),
        (LinearDiscriminantAnalysis(solver="lsqr"), 3),
        (QuadraticDiscriminantAnalysis(reg_param=0.1), 2),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_members_sums_hold(model, classes):
    replay, member = replayed(model, classes)
    assert_holds(replay, member, ["value"])
    assert not replay.inexact


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (linear.LogisticRegression(class_weight="balanced"), 2),
        (linear.Lasso(0.05), 0),
        (linear.QuantileRegressor(alpha=0.01), 0),
        (LinearDiscriminantAnalysis(), 3),
    ],
)
def test_sums_that_are_only_bounded_hold_within_their_bounds(model, classes):
    replay, member = replayed(model, classes)
    (miss, allowed), (wrong, _) = (misses(replay, one)["value"] for one in (member, ~member))
    assert np.abs(miss / allowed).max() < 3
    assert np.abs(wrong / allowed).max() > 5


def test_naive_bayes_counts_each_category():
    replay, member = replayed(naive_bayes.CategoricalNB(), 2, lambda a: a.abs().mul(2).astype(int))
    assert_holds(replay, member, ["weight"])


@pytest.mark.parametrize("model", [linear.LogisticRegression(), naive_bayes.MultinomialNB()])
def test_wide_sparse_rows_give_up_their_members(model):
    rows, labels, member = words()
    replay = part_of(model.fit(rows[member], labels[member])).sums(Candidates(rows, labels))
    assert replay.count > 1
    assert ((solve(replay, 100).log_odds > 0) == member).all()


def test_a_cut_in_the_equations_is_said(monkeypatch):
    monkeypatch.setattr(column_sums, "MOST_SUMS", 300)
    rows, labels, member = words()
    model = linear.RidgeClassifier(tol=1e-9).fit(rows[member], labels[member])
    replay = part_of(model).sums(Candidates(rows, labels))
    miss, allowed = misses(replay, member)["value"]
    assert f"those of {len(miss)} of its" in replay.notes[0]
    assert len(miss) <= 300
    assert (np.abs(miss) < 3 * allowed).all()


def test_a_perceptron_shows_which_columns_its_members_fill():
    rows, labels, member = words()
    part = part_of(linear.Perceptron().fit(rows[member], labels[member]))
    assert "roughly" in part.sums(Candidates(rows, labels)).inexact
    named = Matches.of(part.held[0], Candidates(rows, labels), 100).named()
    assert named[member].mean() > 0.3
    assert not named[~member].any()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_optimiser_that_stopped_short_is_said():
    replay, _ = replayed(linear.LogisticRegression(max_iter=2), 2)
    assert "ran out of iterations" in replay.inexact


@pytest.mark.parametrize(
    "model",
    [linear.RidgeClassifierCV(store_cv_results=True), LinearSVC(multi_class="crammer_singer")],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_what_cannot_be_read_is_unread(model):
    rows, labels, _ = table(60)
    assert part_of(model.fit(rows, labels)).unread
