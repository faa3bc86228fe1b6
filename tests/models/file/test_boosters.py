"""LightGBM's and XGBoost's leaves hold the members' sums, however the model was trained."""

import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import sparse
from sklearn.utils.class_weight import compute_sample_weight

from mia_engine.attacks.equations.solver import solve
from mia_engine.models.file.boosting.boosters import parts_of
from mia_engine.models.file.sums import Candidates
from tests.models.file.replaying import assert_holds, table

ALL, NO_COUNTS, COUNTS = ["count", "weight", "value"], ["weight", "value"], ["count"]
TUNED = {"learning_rate": 0.07312345, "reg_lambda": 3.1234567, "reg_alpha": 0.7123456}
BAGGED = {"subsample": 0.7, "subsample_freq": 1}
MONOTONE = (1, 1, -1, 0, 1)


def light(classes, rows, labels, fit=(), **settings):
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    usual = {"n_estimators": 6, "num_leaves": 8, "min_child_samples": 8, "min_data_per_group": 8}
    return kind(verbose=-1, n_jobs=1, **usual | settings).fit(rows, labels, **dict(fit))


def extreme(classes, rows, labels, fit=(), **settings):
    kind = xgboost.XGBClassifier if classes else xgboost.XGBRegressor
    usual = {"n_estimators": 6, "max_depth": 4}
    return kind(n_jobs=1, **usual | settings).fit(rows, labels, **dict(fit))


def reloaded(model):
    """The booster as its own file gives it, without what the estimator knows."""
    if isinstance(model, lightgbm.LGBMModel):
        return lightgbm.Booster(model_str=model.booster_.model_to_string())
    return xgboost.Booster({"nthread": 1}, model_file=model.get_booster().save_raw())


def replayed(model, rows, labels, **more):
    (part,) = parts_of(model)
    assert not part.unread
    return part.sums(Candidates(rows, labels, **more))


def case(train, classes, kinds, **settings):
    words = [train.__name__, str(classes), *(f"{key}={one}" for key, one in settings.items())]
    return pytest.param(train, classes, kinds, settings, id=" ".join(words))


EXACT = [
    *(case(light, classes, ALL) for classes in (2, 3, 0)),
    *(case(extreme, classes, NO_COUNTS) for classes in (2, 3, 0)),
    case(light, 2, ALL, **TUNED),
    case(light, 2, ALL, is_unbalance=True),
    case(light, 2, ALL, scale_pos_weight=3.3, sigmoid=0.7),
    case(light, 2, ALL, is_unbalance=True, boost_from_average=False),
    case(light, 2, ALL, class_weight="balanced"),
    case(light, 3, ALL, class_weight="balanced"),
    case(light, 3, ALL, class_weight={1: 5}),
    case(light, 3, ALL, objective="multiclassova", is_unbalance=True),
    case(light, 2, ALL, max_delta_step=1),
    case(light, 2, ALL, monotone_constraints=MONOTONE, is_unbalance=True),
    case(light, 2, ["count", "weight"], path_smooth=5),
    case(light, 3, ALL, boosting_type="rf", colsample_bytree=0.5),
    case(light, 0, ALL, reg_sqrt=True),
    *(case(light, 0, ALL, objective=one) for one in ("poisson", "gamma", "tweedie")),
    *(case(light, 0, ALL, objective=one) for one in ("huber", "fair")),
    case(light, 0, COUNTS, objective="l1"),
    case(light, 2, COUNTS, boosting_type="dart"),
    case(light, 2, COUNTS, linear_tree=True),
    case(light, 2, COUNTS, use_quantized_grad=True),
    case(extreme, 2, NO_COUNTS, **TUNED),
    case(extreme, 0, NO_COUNTS, objective="count:poisson", **TUNED),
    case(extreme, 2, NO_COUNTS, scale_pos_weight=3.3, base_score=0.5),
    case(extreme, 2, NO_COUNTS, max_delta_step=1),
    case(extreme, 2, NO_COUNTS, tree_method="exact", gamma=3),
    case(extreme, 2, NO_COUNTS, monotone_constraints=MONOTONE),
    case(extreme, 2, NO_COUNTS, booster="dart"),
    case(extreme, 2, NO_COUNTS, objective="binary:hinge"),
    *(case(extreme, 0, NO_COUNTS, objective=one) for one in ("reg:gamma", "reg:tweedie")),
    case(extreme, 0, NO_COUNTS, objective="reg:pseudohubererror"),
    case(extreme, 0, NO_COUNTS, objective="reg:squaredlogerror"),
    case(extreme, 0, COUNTS, objective="reg:absoluteerror"),
]


@pytest.mark.parametrize(("train", "classes", "kinds", "settings"), EXACT)
def test_a_file_holds_the_members_sums(train, classes, kinds, settings):
    rows, labels, member = table(600, classes)
    model = train(classes, rows[member], labels[member], **settings)
    replay = replayed(reloaded(model), rows, labels)
    assert_holds(replay, member, kinds)
    assert replay.trained_on in (300, None if train is extreme else 300)
    if kinds == COUNTS:
        assert "Only its leaves' counts" in replay.notes[0]
        assert parts_of(model)[0].averages > 30


@pytest.mark.parametrize(
    ("train", "classes", "kinds", "settings"),
    [
        case(light, 2, ALL, **BAGGED),
        case(light, 3, ALL, subsample=0.7, subsample_freq=3, class_weight="balanced"),
        case(light, 0, ALL, boosting_type="rf", **BAGGED),
        case(light, 2, ALL, boosting_type="goss", learning_rate=0.3, other_rate=0.4),
        case(extreme, 2, NO_COUNTS, subsample=0.7),
        case(extreme, 3, NO_COUNTS, subsample=0.7, num_parallel_tree=2),
    ],
)
def test_sampled_rows_give_the_sums_on_average(train, classes, kinds, settings):
    rows, labels, member = table(2000, classes)
    model = train(classes, rows[member], labels[member], **settings)
    assert_holds(replayed(model, rows, labels), member, kinds, sampled=True)


@pytest.mark.parametrize("classes", [2, 3, 0])
@pytest.mark.parametrize("share", [1, 0.9])
def test_xgboosts_file_shows_whether_rows_were_sampled(classes, share):
    rows, labels, member = table(600, classes)
    model = extreme(classes, rows[member], labels[member], subsample=share, base_score=0.5)
    replay = replayed(reloaded(model), rows, labels)
    if share == 1:
        assert (replay.omitted, replay.trained_on) == ({}, 300)
    else:
        assert share in replay.omitted["row_share"]
        assert 1 not in replay.omitted["row_share"]


@pytest.mark.parametrize("classes", [2, 3])
def test_xgboosts_file_shows_balanced_sample_weights(classes):
    rows, labels, member = table(600, classes)
    weights = {"sample_weight": compute_sample_weight("balanced", labels[member])}
    model = extreme(classes, rows[member], labels[member], weights)
    replay = replayed(reloaded(model), rows, labels)
    assert_holds(replay, member, NO_COUNTS)
    assert replay.trained_on == 300


@pytest.mark.parametrize(("train", "kinds"), [(light, ALL), (extreme, NO_COUNTS)])
def test_weights_of_single_rows_are_said_unless_the_candidates_carry_them(train, kinds):
    rows, labels, member = table(600, 0)
    weights = np.random.default_rng(0).gamma(4, size=600)
    model = train(0, rows[member], labels[member], {"sample_weight": weights[member]})
    assert "weights or offsets that the file omits" in replayed(model, rows, labels).notes[0]
    assert_holds(replayed(model, rows, labels, weights=weights), member, kinds)


@pytest.mark.parametrize(
    ("train", "kinds", "name"), [(light, ALL, "init_score"), (extreme, NO_COUNTS, "base_margin")]
)
def test_boosting_may_start_from_an_offset(train, kinds, name):
    rows, labels, member = table(600)
    offset = rows.d.to_numpy() / 2
    model = train(2, rows[member], labels[member], {name: offset[member]})
    assert_holds(replayed(reloaded(model), rows, labels, offset=offset), member, kinds)


def test_a_schedule_gives_each_tree_its_own_rate():
    rows, labels, member = table(600)
    rates = [0.2 * 0.8**at for at in range(6)]
    falling = {"callbacks": [lightgbm.reset_parameter(learning_rate=rates)]}
    model = light(2, rows[member], labels[member], falling)
    assert_holds(replayed(reloaded(model), rows, labels), member, ALL)
    falling = [xgboost.callback.LearningRateScheduler(rates)]
    model = extreme(2, rows[member], labels[member], callbacks=falling)
    assert_holds(replayed(reloaded(model), rows, labels), member, NO_COUNTS)


def test_trees_past_the_best_round_count():
    rows, labels, member = table(600)
    watched = {"eval_set": [(rows[~member], 1 - labels[~member])], "verbose": False}
    model = extreme(2, rows[member], labels[member], watched, early_stopping_rounds=3)
    replay = replayed(model, rows, labels)
    assert (model.best_iteration, replay.count) == (0, 4)
    assert_holds(replay, member, NO_COUNTS)


CONTINUED = [(light, ALL, "init_model"), (extreme, NO_COUNTS, "xgb_model")]


@pytest.mark.parametrize(("train", "kinds", "name"), CONTINUED)
def test_training_may_go_on_with_other_settings(train, kinds, name):
    rows, labels, member = table(600)
    first = reloaded(train(2, rows[member], labels[member], reg_lambda=8))
    model = train(2, rows[member], labels[member], {name: first}, **TUNED)
    assert_holds(replayed(reloaded(model), rows, labels), member, kinds)


@pytest.mark.parametrize(("train", "kinds", "name"), CONTINUED)
def test_training_that_went_on_with_other_rows_is_a_part_for_each_stage(train, kinds, name):
    rows, labels, member = table(600)
    first = reloaded(train(2, rows[member], labels[member], learning_rate=0.1))
    model = train(2, rows[~member], labels[~member], {name: first}, learning_rate=0.1)
    parts = parts_of(reloaded(model))
    assert [part.name.partition(", ")[2] for part in parts] == ["rounds 1 to 6", "rounds 7 to 12"]
    for part, own in zip(parts, (member, ~member), strict=True):
        assert_holds(replay := part.sums(Candidates(rows, labels)), own, kinds)
        assert replay.share == 0.5


def test_lightgbms_file_may_lack_its_parameters():
    rows, labels, member = table(600)
    text = light(2, rows[member], labels[member], **TUNED).booster_.model_to_string()
    bare = lightgbm.Booster(model_str=text.partition("\nparameters:")[0])
    assert_holds(replayed(bare, rows, labels), member, ALL)


def test_a_file_that_was_stripped_of_its_counts_and_weights_still_has_its_values():
    rows, labels, member = table(600)
    text = light(2, rows[member], labels[member], reg_lambda=2).booster_.model_to_string()
    bare = re.sub(r"(?m)^(tree_sizes|split_gain|\w+_count|\w+_weight)=.*\n", "", text)
    assert_holds(replayed(lightgbm.Booster(model_str=bare), rows, labels), member, ["value"])
    held = json.loads(extreme(2, rows[member], labels[member]).get_booster().save_raw("json"))
    for tree in held["learner"]["gradient_booster"]["model"]["trees"]:
        for key in ("sum_hessian", "loss_changes", "base_weights"):
            tree[key] = [0.0] * len(tree[key])
    booster = xgboost.Booster(model_file=bytearray(json.dumps(held), "ascii"))
    assert_holds(replayed(booster, rows, labels), member, ["value"])


def test_the_solver_finds_the_members_and_the_share_that_a_file_omits():
    rows, labels, member = table(400)
    model = extreme(2, rows[member], labels[member], n_estimators=40, subsample=0.6, **TUNED)
    assert solve(replayed(reloaded(model), rows, labels), 200).choice == {"row_share": 0.6}
    model = light(2, rows[member], labels[member], n_estimators=30)
    found = solve(replayed(reloaded(model), rows, labels), 200).log_odds > 0
    assert (found == member).mean() > 0.9


def test_a_leaf_may_have_a_value_for_each_class():
    rows, labels, member = table(600, 3)
    model = extreme(3, rows[member], labels[member], multi_strategy="multi_output_tree")
    # Such trees have had weights since XGBoost 3.2.
    kinds = NO_COUNTS if b"sum_hessian" in model.get_booster().save_raw() else ["value"]
    assert_holds(replayed(reloaded(model), rows, labels), member, kinds)


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"booster": "gblinear", "max_depth": None}, "coefficients"),
        ({"booster": "dart", "rate_drop": 0.5}, "dart"),
        ({"objective": lambda labels, raw: (raw - labels, np.ones(len(raw)))}, "owner's own"),
    ],
)
def test_what_cannot_be_replayed_is_unread(settings, why):
    rows, labels, _ = table(200)
    (part,) = parts_of(extreme(2, rows, labels, **settings))
    assert why in part.unread


def test_many_candidates_go_down_the_trees_in_blocks(monkeypatch):
    monkeypatch.setattr("mia_engine.models.file.leaves._BLOCK_VALUES", 1000)
    rows, labels, member = table(600)
    for given in (rows.set_axis(rows.a), sparse.csr_matrix(rows)):
        model = extreme(2, given[member], labels[member])
        assert_holds(replayed(model, given, labels), member, NO_COUNTS)


def named(part, what, candidates):
    """The records that have one of the part's values of this kind, and those that it rules out."""
    (held,) = (one for one in part.held if one.what == what)
    marks = held.match(candidates).toarray()
    return marks[:, : len(held.values)].any(axis=1), marks[:, len(held.values) :].any(axis=1)


@pytest.mark.parametrize(
    ("train", "what"), [(light, "extremes"), (light, "thresholds"), (extreme, "thresholds")]
)
def test_extremes_and_thresholds_name_members(train, what):
    rows, labels, member = table(600)
    (part,) = parts_of(train(2, rows[member], labels[member]))
    found, _ = named(part, what, Candidates(rows, labels))
    assert found[member].sum() >= 8
    assert not found[~member].any()


@pytest.mark.parametrize(("train", "kinds"), [(light, ALL), (extreme, NO_COUNTS)])
def test_categories_are_replayed_and_rule_out_whoever_has_another(train, kinds):
    rows, labels, member = table(600)
    towns = "town " + (rows.a * 3).astype(int).clip(-5, 5).astype(str)
    towns[:4] = ["rare", "new", None, None]
    rows["a"] = pd.Categorical(towns)
    own = rows[member].assign(a=lambda own: own.a.cat.remove_unused_categories())
    more = {"enable_categorical": True} if train is extreme else {}
    (part,) = parts_of(reloaded(train(2, own, labels[member], **more)))
    candidates, before = Candidates(rows, labels), rows.copy()
    assert_holds(part.sums(candidates), member, kinds)
    what = "categories of column 1" if train is extreme else "categories of a"
    found, ruled_out = named(part, what, candidates)
    assert found[:4].tolist() == [True, False, False, False]
    assert np.flatnonzero(ruled_out).tolist() == [1]
    pd.testing.assert_frame_equal(rows, before)
