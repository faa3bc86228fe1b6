"""CatBoost's leaves, borders and tables of categories."""

import json

import catboost
import numpy as np
import pytest

from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.models.adapters import catboost_model
from mia_engine.models.file.boosting.catboost_sums import sums_of_values
from mia_engine.models.file.sums import Candidates
from mia_engine.models.file.walk import parts_of
from tests.models.file.replaying import assert_holds, misses, table

NEWTON = ["count", "value"]
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}


def part_of(model):
    [part] = parts_of(model)
    return part


def trained(classes, categories=False, **settings):
    rows, labels, member = table(400, classes)
    rows.loc[::7, "a"] = np.nan
    if categories:
        rows["ward"], rows["age"] = (rows.b * 3).round().astype(str), (rows.c * 2).astype(int)
        rows["smokes"] = rows.d > 0
        rows.loc[:19, "ward"] = list(map(str, range(100, 120)))
        settings["cat_features"] = ["ward", "age", "smokes"]
    kind = catboost.CatBoostClassifier if classes else catboost.CatBoostRegressor
    model = kind(**{"iterations": 8, "depth": 4, "learning_rate": 0.2, **QUIET, **settings})
    return model.fit(rows[member], labels[member]), Candidates(rows, labels), member


@pytest.mark.parametrize(
    ("classes", "settings", "kinds"),
    [
        (2, {"nan_mode": "Max"}, NEWTON),
        (3, {}, NEWTON),
        (0, {}, NEWTON),
        (2, {"auto_class_weights": "Balanced"}, NEWTON),
        (3, {"grow_policy": "Lossguide"}, NEWTON),
        (0, {"loss_function": "Tweedie:variance_power=1.5"}, NEWTON),
        (0, {"loss_function": "MAE"}, ["count"]),
    ],
)
def test_the_members_sums_hold_in_a_file(classes, settings, kinds, tmp_path):
    model, candidates, member = trained(classes, **settings)
    model.save_model(path := tmp_path / "model.cbm")
    [part] = catboost_model.adapt(catboost_model.read(path.read_bytes())).parts()
    assert_holds(part.sums(candidates), member, kinds)


@pytest.mark.parametrize(
    ("classes", "settings"), [(3, {}), (0, {}), (2, {"grow_policy": "Depthwise"})]
)
def test_with_categories_its_tables_and_its_merged_leaves_hold(classes, settings):
    model, candidates, member = trained(
        classes, True, iterations=20, max_ctr_complexity=3, **settings
    )
    part = part_of(model)
    replay = part.sums(candidates)
    assert replay.count > 20
    assert "counted together" in replay.notes[0]
    assert_holds(replay, member, misses(replay, member))
    [wards] = (Matches.of(one, candidates, 200) for one in part.held if "ward" in one.what)
    assert ((wards.log_odds() > 0) == member)[:20].all()


@pytest.mark.parametrize("has_time", [False, True])
def test_shuffled_rows_are_counted_with_each_others_class_weights(has_time):
    model, candidates, member = trained(2, True, class_weights=[1, 4], has_time=has_time)
    miss, allowed = misses(part_of(model).sums(candidates), member)["count"]
    assert (np.abs(miss) < 4 * allowed).all()
    assert (allowed.max() < 0.01) == has_time


def test_values_alone_hold_after_repeated_steps():
    model, candidates, member = trained(2, leaf_estimation_iterations=10, depth=2)
    params, values = json.loads(model.get_metadata()["params"]), model.get_leaf_values()
    replay = sums_of_values(params, model.calc_leaf_indexes, values.reshape(8, 4))(candidates)
    (miss, allowed), (wrong, _) = (misses(replay, one)["value"] for one in (member, ~member))
    assert (np.abs(miss) < 3 * allowed).all()
    assert np.median(allowed) < 0.1 * np.median(np.abs(wrong))


def test_rows_weights_and_texts_are_said():
    rows, labels, _ = table(60)
    model = catboost.CatBoostClassifier(iterations=2, **QUIET)
    model.fit(rows, labels, sample_weight=np.linspace(1, 2, 60))
    assert "weights" in part_of(model).sums(Candidates(rows, labels)).inexact
    rows["note"] = np.where(labels, "very well", "not well")
    assert "texts" in part_of(model.fit(rows, labels, text_features=["note"])).unread


def test_keeping_a_model_to_one_thread_adds_no_unread_part():
    model, _, _ = trained(2)
    catboost_model.confine(model)
    assert [part.unread for part in parts_of(model)] == [""]
