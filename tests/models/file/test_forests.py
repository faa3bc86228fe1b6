"""scikit-learn's trees and forests: their sums, split points and out-of-bag answers."""

from dataclasses import replace

import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from sklearn import ensemble
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.models.file.estimators import bagged, part_of
from mia_engine.models.file.forest.averaged import sums_of_values
from mia_engine.models.file.sums import Candidates
from tests.models.file.replaying import assert_holds, misses, table

CLASSES, VALUES = ["count", "weight"], ["count", "value"]


def forest(**settings):
    return ensemble.RandomForestClassifier(6, random_state=0, **settings)


def read(model, classes=2, by_class=None):
    rows, labels, member = table(400, classes)
    weights = {"sample_weight": np.array(by_class)[labels[member]]} if by_class else {}
    model.set_params(random_state=0).fit(rows[member], labels[member], **weights)
    return part_of(model), Candidates(rows, labels), member


@pytest.mark.parametrize(
    ("model", "classes", "by_class", "kinds"),
    [
        (DecisionTreeClassifier(max_depth=4, class_weight="balanced"), 3, None, CLASSES),
        (DecisionTreeClassifier(max_depth=4), 2, [1, 3.5], CLASSES),
        (DecisionTreeClassifier(max_depth=3, monotonic_cst=[1, 0, 0, 0, 0]), 2, None, ["count"]),
        (DecisionTreeRegressor(max_depth=5, criterion="poisson"), 0, None, VALUES),
        (DecisionTreeRegressor(max_depth=5, criterion="absolute_error"), 0, None, VALUES),
        (ensemble.ExtraTreesRegressor(3), 0, None, VALUES),
        (ensemble.RandomTreesEmbedding(3), 2, None, ["count"]),
        (ensemble.AdaBoostClassifier(n_estimators=6, learning_rate=0.7), 3, None, CLASSES),
    ],
)
def test_trees_that_saw_every_row_hold_exact_sums(model, classes, by_class, kinds):
    part, candidates, member = read(model, classes, by_class)
    replay = part.sums(candidates)
    assert_holds(replay, member, kinds)
    assert replay.trained_on == 200


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (forest(), 3),
        (forest(max_samples=0.4), 2),
        (forest(max_depth=4, class_weight={0: 1, 1: 6}), 2),
        (forest(max_depth=4, class_weight="balanced"), 3),
        (forest(max_depth=4, class_weight="balanced_subsample"), 2),
        (ensemble.RandomForestRegressor(4, max_depth=6), 0),
        (ensemble.BaggingClassifier(n_estimators=4, max_features=0.6), 3),
        (BalancedRandomForestClassifier(6, max_depth=4), 2),
        (BalancedBaggingClassifier(n_estimators=4), 2),
    ],
)
def test_trees_that_drew_their_rows_hold_sums_within_that_noise(model, classes):
    part, candidates, member = read(model, classes)
    replay = part.sums(candidates)
    kinds = set(next(replay.batches({})).kinds)
    assert kinds > {"count"} or kinds == {"weight"}
    assert_holds(replay, member, kinds, sampled=True)


def test_split_points_name_members_and_hardly_anyone_else():
    part, candidates, member = read(forest())
    named = Matches.of(part.held[0], candidates, 200).named()
    assert named[member].mean() > 0.5
    assert named[~member].sum() == 0


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (ensemble.RandomForestClassifier(20, min_samples_leaf=5, oob_score=True), 3),
        (ensemble.BaggingRegressor(n_estimators=20, oob_score=True), 0),
        (BalancedRandomForestClassifier(30, min_samples_leaf=5, bootstrap=True, oob_score=True), 2),
    ],
)
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB", "ignore:invalid value")
def test_out_of_bag_answers_name_the_members(model, classes):
    part, candidates, member = read(model, classes)
    places = part.held[-1].match(candidates)
    assert (places[member] == np.arange(200)).mean() > 0.5
    # An answer from a few trees is also another record's. Then it singles neither out.
    named = Matches.of(part.held[-1], candidates, 200).named()
    assert not named[~member].any()


def test_a_forest_without_counts_still_shows_its_bootstrap_and_its_lone_rows():
    _, candidates, member = read(model := forest())
    values = [
        np.where(one.tree_.children_left[:, None] < 0, one.tree_.value[:, 0], np.nan)
        for one in model.estimators_
    ]
    replay = sums_of_values(model.apply, values, classifies=True)(candidates)
    assert replay.omitted["bootstrap"] == (True,)
    own, others = misses(replay, member), misses(replay, ~member)
    assert not own["weight"][0].any()
    assert others["weight"][0].all()
    assert np.abs(own["value"][0]).mean() < 0.6 * np.abs(others["value"][0]).mean()


def test_a_bags_member_was_trained_on_its_own_draw():
    part, candidates, _ = read(bag := ensemble.BaggingRegressor(Ridge(), n_estimators=1), 0)
    assert part is None
    rows = replace(candidates, rows=candidates.rows.to_numpy())
    replay = bagged(part_of(bag.estimators_[0]), bag).sums(rows)
    drawn = np.isin(np.arange(400), 2 * bag.estimators_samples_[0])
    assert replay.share == pytest.approx(drawn.sum() / 200, abs=0.05)
    assert_holds(replay, drawn, ["value"], sampled=True)


@pytest.mark.parametrize(
    ("field", "value"), [("n_node_samples", 1000), ("children_left", 10**6), ("feature", 99)]
)
def test_a_damaged_tree_is_unread(field, value):
    read(model := forest())
    getattr(model.estimators_[2].tree_, field)[0] = value
    part = part_of(model)
    assert "damaged" in part.unread
    assert part.sums is None


def test_adaboost_for_regression_is_unread_beyond_its_first_tree():
    part, candidates, member = read(
        ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=8), n_estimators=3), 0
    )
    assert "after the first" in part.unread
    assert_holds(part.sums(candidates), member, VALUES, sampled=True)
