"""scikit-learn's two kinds of boosting."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.models.file.estimators import part_of
from mia_engine.models.file.sums import Candidates
from tests.models.file.replaying import assert_holds, table

ALL, NEWTON = ["count", "weight", "value"], ["count", "value"]


def plain(classes, **settings):
    kind = ensemble.GradientBoostingClassifier if classes else ensemble.GradientBoostingRegressor
    return kind(n_estimators=5, random_state=0, **settings), classes


def binned(classes, **settings):
    kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
    return kinds[classes > 0](max_iter=5, random_state=0, **settings), classes


@pytest.mark.parametrize(
    ("model", "classes", "kinds"),
    [
        (*plain(2), ALL),
        (*plain(3), ALL),
        (*plain(0), ALL),
        (*plain(2, loss="exponential", init="zero"), ALL),
        (*plain(2, subsample=0.6), ALL),
        (*plain(0, loss="huber"), ["count"]),
        (*binned(2, l2_regularization=2, class_weight={0: 1, 1: 3}), NEWTON),
        (*binned(3), NEWTON),
        (*binned(0, loss="poisson"), NEWTON),
        (*binned(0, loss="gamma"), NEWTON),
        (*binned(0, loss="absolute_error"), ["count"]),
        (*binned(0, monotonic_cst={"a": 1}), ["count"]),
    ],
)
def test_the_members_sums_hold(model, classes, kinds):
    rows, labels, member = table(400, classes)
    replay = part_of(model.fit(rows[member], labels[member])).sums(Candidates(rows, labels))
    assert_holds(replay, member, kinds, sampled=getattr(model, "subsample", 1) < 1)
    assert replay.trained_on == 200


def test_weights_for_two_classes_are_read_from_the_leaves():
    (model, _), (rows, labels, member) = plain(2), table()
    model.fit(rows[member], labels[member], sample_weight=3 - 2.5 * labels[member])
    replay = part_of(model).sums(Candidates(rows, labels))
    assert_holds(replay, member, ALL)


def test_early_stopping_holds_rows_back():
    (model, _), (rows, labels, member) = binned(0, early_stopping=True), table(400, 0)
    replay = part_of(model.fit(rows[member], labels[member])).sums(Candidates(rows, labels))
    used = train_test_split(np.flatnonzero(member), test_size=0.1, random_state=model._random_seed)
    assert (replay.share, replay.trained_on) == (0.9, 180)
    assert_holds(replay, np.isin(np.arange(400), used[0]), NEWTON)


def test_bin_edges_and_categories_are_held():
    (model, _), (rows, labels, member) = binned(2, categorical_features=["town"]), table()
    rows["town"] = np.where(np.arange(400) < 40, np.arange(400).astype(str), "Leeds")
    part, candidates = part_of(model.fit(rows[member], labels[member])), Candidates(rows, labels)
    edges, towns = (Matches.of(one, candidates, 200) for one in part.held)
    odds = edges.log_odds()
    assert np.quantile(odds[member], 0.1) > np.quantile(odds[~member], 0.9)
    assert (towns.named()[:40] == member[:40]).all()
    assert_holds(part.sums(candidates), member, NEWTON)


def test_a_model_that_it_starts_from_is_unread():
    (model, _), (rows, labels, member) = plain(0, init=Ridge()), table(400, 0)
    part = part_of(model.fit(rows[member], labels[member]))
    assert "another fitted model" in part.unread
    assert_holds(part.sums(Candidates(rows, labels)), member, ALL)


def test_a_damaged_tree_is_unread():
    (model, _), (rows, labels, _) = binned(2), table()
    model.fit(rows, labels)._predictors[1][0].nodes["count"][1] += 1
    assert "damaged" in part_of(model).unread
