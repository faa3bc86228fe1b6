"""A gate never passes on what it did not look at."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from mia_engine.cli.flags import draft_from
from mia_engine.metrics.summary import curves, read_off
from mia_engine.present.answer import only_for
from mia_engine.present.tables import attack_rows
from mia_engine.review.choice import best_of
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.verdict import verdict
from mia_engine.spec.presets import build_spec
from mia_engine.spec.spec import Spec
from tests.results import ANSWERS, COMPARED, RANDOM, assessed, finds, warned

TOLERANCE = {"tolerance.tpr": 0.05} | ANSWERS
FILE = {"data": {"train": "a.csv", "test": "b.csv", "label": "y"}, "model": {}}
SKIPPED, FAILED = ({"status": one, "reason": ""} for one in ("skipped", "failed"))


@pytest.fixture
def judged(result_with):
    def judge(attacks, attacker="any", level="no-evidence", **parts):
        result = result_with(attacks, verdict={"level": level, "summary": ""}, **parts)
        return assessed(result, {"tolerance.tpr": 0.05, "tolerance.attacker": attacker}).tolerance

    return judge


@pytest.mark.parametrize(
    ("lira", "optional", "standing"),
    [
        (SKIPPED, [], "undecided"),
        (SKIPPED, ["lira-online"], "within"),
        (FAILED, ["lira-online"], "undecided"),
    ],
)
def test_an_attack_without_a_result(judged, lira, optional, standing):
    spec = {"optional_attacks": optional}
    assert judged({"loss": {}, "rmia": {}, "lira-online": lira}, spec=spec).standing == standing
    beyond = {"loss": finds(0.3, 0.2, 0.4), "lira-online": lira}
    assert judged(beyond, level="leak", spec=spec).standing == "beyond"


def test_a_guess_beside_an_attack_on_labels_is_no_attacker_with_the_recipe(judged):
    parts = {"spec": {"label-only": {"shadows": True}}, "target": COMPARED}
    attacks = {"label-only": {}, "stacked-guess": {}}
    assert judged(attacks, "recipe", **parts).standing == "undecided"
    assert judged(attacks | {"stacked": {}}, "recipe", **parts).standing == "within"


def test_attacks_on_a_sample_neither_pass_the_groups_nor_ask_only_for_records(judged):
    sampled = {"sample": {"members": 10_000, "non_members": 10_000}}
    alone = judged({"stacked": sampled})
    assert alone.standing == "undecided" and "may miss a small group" in alone.summary
    assert judged({"loss": {}, "stacked": sampled}).standing == "within"
    near = judged({"loss": {}, "stacked": sampled | finds(0.04, 0.02, 0.06)})
    assert near.records_needed == 80_000 and "a guess use at most 20,000" in near.summary


def test_a_presets_attack_that_the_file_rules_out_is_no_gap(outputs_audited):
    losses = np.random.default_rng(1).random(2000)
    table = pd.DataFrame({"member": np.arange(2000) < 1000, "loss": losses})
    keys = TOLERANCE | {"preset": "paper-overfitting", "study.splits": 2}
    result = outputs_audited(table, None, keys)
    assert result["attacks"]["zero-one"]["status"] == "skipped"
    assert result["tolerance"]["standing"] == "within"
    named = outputs_audited(table, ["loss", "zero-one"], TOLERANCE)
    assert named["tolerance"]["standing"] == "undecided"
    assert "was skipped, and might have found more" in named["verdict"]["summary"]


def test_a_spec_remembers_which_attacks_were_named(tmp_path):
    spec = build_spec({"data": {"dataset": "digits"}, "model": "knn"})
    assert spec.optional_attacks == tuple(spec.attacks)
    draft = tomllib.loads(spec.to_toml())
    assert Spec.from_draft(draft) == spec
    assert build_spec(draft | {"attacks": ["loss", "rmia"]}).optional_attacks == ("loss",)
    (tmp_path / "spec.toml").write_text(spec.to_toml())
    again = draft_from(tmp_path / "spec.toml", {"attacks": ["loss"]}, [], trust_code=False)
    assert build_spec(again).optional_attacks == ()


@pytest.mark.parametrize(
    ("attack", "parts", "holds_for"),
    [
        ("lira-online", {}, "recipe"),
        ("lira-online", {"warnings": warned("guessed-recipe")}, "other-shadows"),
        ("lira-online", {"spec": FILE | {"target": {"file": "m.skops"}}}, "recipe"),
        (
            "rmia",
            {"spec": FILE | {"target": {"file": "m.onnx"}, "model": {"name": "knn"}}},
            "other-shadows",
        ),
    ],
)
def test_within_names_the_attacker_that_it_holds_for(judged, attack, parts, holds_for):
    attacks, weaker = {"loss": {}, attack: {}}, holds_for != "recipe"
    found = judged(attacks, target=COMPARED, **parts)
    assert (found.standing, found.holds_for) == ("within", holds_for)
    assert ("holds only for an attacker" in found.summary) == weaker
    assert ("for an attacker" in only_for(found)) == weaker
    strict = judged(attacks, "recipe", target=COMPARED, **parts)
    assert strict.standing == ("undecided" if weaker else "within")


def test_weak_attacks_are_warned_of_only_where_the_result_reassures(outputs_audited, predictions):
    for exposed, expected in ((0, True), (0.3, False)):
        result = outputs_audited(predictions(1000, exposed=exposed), keys=RANDOM)
        assert any(one["code"] == "weak-attacks" for one in result["warnings"]) == expected


def test_answers_leaves_shadow_attacks_out_of_the_whole_and_of_the_groups(judged):
    attacks = {"loss": {}, "lira-online": finds(0.3, 0.2, 0.4)}
    picked = {"attack": "lira-online", "members": 30, "non_members": 0, "excess": 0.7}
    row = {"column": "class", "group": "class 1", "members": 40, "non_members": 20, "small": True}
    by_loss = picked | {"attack": "loss", "members": 0, "excess": 0, "interval": [-0.1, 0.1]}
    row |= {"flagged": True, "above_rest": True, "picked_from_answers": {"0.01": by_loss}}
    row |= {"picked": {"0.01": picked | {"interval": [0.4, 0.9]}}}
    parts = {"level": "leak", "groups": {"attack": "loss", "rows": [row], "not_tested": []}}
    assert judged(attacks, **parts).standing == "beyond"
    assert judged(attacks | {"lira-online": {}}, **parts).group == "class 1"
    differ = {"drawn": "unknown", "checked": True, "differ": True, "overlap": 0.9}
    unflagged = parts["groups"] | {"rows": [row | {"flagged": False}]}
    unsure = judged(attacks | {"lira-online": {}}, drift=differ, groups=unflagged)
    assert unsure.standing == "undecided" and "(class 1), the attack finds 75%" in unsure.summary
    assert judged(attacks, "answers", **parts).holds_for == "answers"
    assert judged({"lira-online": {}}, "answers").standing == "undecided"


def test_within_waits_for_the_groups_and_an_old_run_that_lacks_them_never_gets_it(judged):
    assert judged({"loss": {}}, "answers").standing == "within"
    assert judged({"loss": {}}, "answers", groups=None).standing == "undecided"
    old = judged({"loss": {}}, "answers", groups={"attack": "loss", "rows": []})
    assert old.standing == "undecided" and "held no group to this tolerance" in old.summary


def test_a_rare_class_that_is_exposed_puts_the_whole_beyond(outputs_audited):
    rng, rows = np.random.default_rng(0), np.arange(3600)
    label, member = rows % 50 == 0, rows < 1800
    margin = rng.normal(3, 1, 3600)
    margin[np.flatnonzero(label & member)[:31]] = 12
    prob = 1 / (1 + np.exp(-np.where(label, margin, -margin)))
    table = pd.DataFrame({"member": member, "label": label * 1, "prob": prob})
    result = outputs_audited(table, keys=TOLERANCE | {"data.drawn": "random"})
    assert result["attacks"]["loss"]["tpr_at_fpr_interval"]["0.01"][1] < 0.05
    assert result["tolerance"]["standing"] == "beyond"
    assert "(class 1), the attack finds 86% of the members" in result["tolerance"]["summary"]
    again = assessed(Result.model_validate(result), TOLERANCE | {"tolerance.tpr": 0.8})
    assert again.standing == "within"


def test_the_best_of_six_attacks_that_each_find_5_percent_is_seldom_beyond():
    rng, member = np.random.default_rng(0), np.arange(2000) < 1000
    each = []
    for seed in range(60):
        # At 1% false alarms, this lift finds 5%.
        scores = rng.normal(size=2000) + 0.6815 * member
        value, interval = read_off(curves(member, scores, None, seed), "tpr", 0.01)
        each.append(Estimate(value, *interval))
    best = [max(each[at] for at in rng.choice(60, 6)) for _ in range(200)]
    assert np.mean([one.value for one in best]) > 0.06
    assert np.mean([best_of(6, one).low <= 0.05 <= one.high for one in best]) >= 0.95


def test_the_headline_and_beyond_allow_for_the_choice(result_with, judged):
    sure = {"value": 0.7, "interval": [0.6, 0.8], "p_value": 1e-9}
    one = finds(0.08, 0.055, 0.11) | {"tests": {"auc": sure}}
    six = dict.fromkeys(["loss", "zero-one", "learned", "rmia", "stacked", "shokri"], one)
    assert "8% (5.5–11%)" in verdict(result_with({"loss": one})).summary
    assert "8% (4.7–11%)" in verdict(result_with(six)).summary
    assert judged({"loss": one}, level="leak").standing == "beyond"
    assert judged(six, level="leak").standing == "undecided"


def test_a_tie_that_stops_the_threshold_is_said_beside_the_figure(outputs_audited):
    rng = np.random.default_rng(0)
    members = np.r_[rng.uniform(0, 0.1, 100), np.full(600, 0.2), rng.uniform(0.3, 1, 1300)]
    others = np.r_[rng.uniform(0, 0.1, 10), np.full(90, 0.2), rng.uniform(0.3, 1, 1900)]
    table = pd.DataFrame({"member": np.arange(4000) < 2000, "loss": np.r_[members, others]})
    result = Result.model_validate(outputs_audited(table, keys=TOLERANCE))
    assert result.working["loss"].tie_stops_at == {"0.01": 0.005}
    assert "threshold at 0.5%" in result.verdict.summary
    assert "threshold at 0.5%" in result.tolerance.summary
    assert "tied at 0.5%" in attack_rows(result)[0]["TPR at 1% FPR"]
