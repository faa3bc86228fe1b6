"""A file of outputs alone may have several rows a person, and nothing in it would show that."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from mia_engine.metrics.summary import summarise
from mia_engine.review.drift.bunching import in_bunches
from mia_engine.review.unnamed import QUESTION, as_read
from tests.results import RANDOM, finds, judged, make_result

ANSWERS = {"tolerance.attacker": "answers", "tolerance.tpr": 0.05}


def losses(each, rows=1, auc=0.5, seed=0):
    """People whose rows are nearly copies. `auc` is the real leak's."""
    rng, person = np.random.default_rng(seed), np.arange(2 * each) // rows
    member = person < each // rows
    score = rng.normal(size=2 * each)[person] + 2**0.5 * ndtri(auc) * member
    return pd.DataFrame({"member": member, "loss": np.exp(rng.normal(0, 1e-3, 2 * each) - score)})


@pytest.mark.parametrize("rows", [2, 20])
def test_people_who_are_not_named_seldom_pass_for_a_leak(rows):
    levels = {"unknown": [], "random": []}
    for seed in range(20):
        table = losses(600, rows, seed=seed)
        figures, _ = summarise(table["member"].to_numpy(), -table["loss"].to_numpy(), None, 0)
        for drawn, each in levels.items():
            spec = {"data": {"predictions": "p.csv", "drawn": drawn}, "model": {}}
            each.append(judged(make_result({"loss": figures}, spec=spec)).verdict.level)
    assert "leak" not in levels["unknown"] and (rows < 20 or levels["random"].count("leak") > 5)
    assert [one == "leak" for one in levels["random"]] == [
        one == "inconclusive" for one in levels["unknown"]
    ]


def test_an_attack_that_learns_may_only_have_recognised_the_people(outputs_audited):
    found = outputs_audited(losses(600, rows=20), ["loss", "ensemble"], {"ensemble.runs": 1})
    assert found["attacks"]["ensemble"]["auc"] > 0.6
    assert found["verdict"]["level"] == "inconclusive" and QUESTION in found["verdict"]["summary"]


def test_a_clear_leak_needs_no_declaration(outputs_audited):
    assert outputs_audited(losses(2000, auc=0.7))["verdict"]["level"] == "leak"
    assert (
        outputs_audited(losses(2000, auc=0.95), keys=ANSWERS)["tolerance"]["standing"] == "beyond"
    )


@pytest.mark.parametrize(
    ("each", "auc", "level"), [(1000, 0.56, "leak"), (300, 0.5, "no-evidence")]
)
def test_where_the_readings_differ_one_question_settles_it(outputs_audited, each, auc, level):
    table = losses(each, auc=auc)
    found = outputs_audited(table)["assessment"]
    assert found["level"] == "inconclusive" and found["next_step"].startswith(QUESTION)
    assert outputs_audited(table, keys=RANDOM)["verdict"]["level"] == level


def test_a_standing_must_hold_under_both_readings(outputs_audited):
    found = outputs_audited(table := losses(1000), keys=ANSWERS)
    assert (found["verdict"]["level"], found["tolerance"]["standing"]) == (
        "no-evidence",
        "undecided",
    )
    assert f"it would be within. {QUESTION}" in found["tolerance"]["summary"]
    assert outputs_audited(table, keys=ANSWERS | RANDOM)["tolerance"]["standing"] == "within"


def test_a_person_column_takes_the_questions_place(outputs_audited):
    table = losses(1000, auc=0.56).assign(person=np.arange(2000))
    assert outputs_audited(table)["verdict"]["level"] == "leak"


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_feature_that_shows_nobody_does_not_lift_the_rule(outputs_audited, shuffled):
    table = losses(1000, rows=20, auc=0.58).assign(shift=np.arange(2000) % 2)
    table = table.sample(frac=1, random_state=0) if shuffled else table
    found = outputs_audited(table)
    assert found["drift"]["bunched"] and found["verdict"]["level"] == "inconclusive"
    assert "as the rows suggest" in found["verdict"]["summary"]
    assert outputs_audited(table, keys=RANDOM)["verdict"]["level"] == "leak"


def test_people_who_are_only_loosely_alike_show_by_standing_together(outputs_audited):
    table = losses(1000, rows=20).assign(shift=np.arange(2000) % 2)
    table["loss"] *= np.random.default_rng(0).lognormal(size=2000)
    assert outputs_audited(table)["drift"]["bunched"]


@pytest.mark.parametrize(("people", "share"), [(50, 0.3), (100, 0.2), (300, 0.05)])
def test_the_share_found_is_covered_though_few_people_set_the_threshold(people, share):
    rng, covered = np.random.default_rng(0), []
    sides = {"members": 20 * people, "non_members": 20 * people}
    for _ in range(300):
        threshold = np.sort(rng.normal(size=people))[-1 - people // 100]
        found = np.mean(rng.normal(ndtri(share) - ndtri(0.01), size=people) > threshold)
        spec = {"data": {"predictions": "p.csv"}, "model": {}}
        result = make_result({"loss": finds(found, found, found)}, sides, spec=spec)
        _, low, high = as_read(result).working["loss"].tpr_at(0.01)
        covered.append(low <= share <= high)
    assert np.mean(covered) >= 0.925


def test_a_file_with_features_and_no_sign_of_people_says_what_it_assumes(outputs_audited):
    found = outputs_audited(losses(1000, auc=0.58).assign(shift=np.arange(2000) % 2))["verdict"]
    assert found["level"] == "leak" and "with one row a person" in found["summary"]


@pytest.mark.parametrize("each", [30, 300, 3000])
@pytest.mark.parametrize("order", [["member"], ["loss"], ["class"], ["class", "member"]])
def test_neither_a_leak_nor_sorting_nor_ties_pass_for_people(each, order):
    found = []
    for seed, auc in enumerate([0.5, 0.6, 0.8, 0.99] * 5):
        rng, table = np.random.default_rng(seed), losses(each, auc=auc, seed=seed)
        table["class"] = rng.integers(0, 3, len(table))
        table["loss"] = (table["loss"] * (1 + table["class"])).round(seed % 3)
        table = table.sort_values(order, kind="stable")
        found.append(in_bunches(*(table[n].to_numpy() for n in ("member", "class", "loss")), rng))
    assert not any(found)


def test_naming_a_column_that_seems_to_hold_people_is_the_next_step(outputs_audited):
    table = losses(600, rows=10).assign(kunde=[f"K{at // 10}" for at in range(1200)])
    found = outputs_audited(table)["assessment"]
    assert found["next_step"] == "If it names people, set data.person to kunde."
