import numpy as np

from mia_engine.data.groups import Groups
from mia_engine.review.exposure import false_alarm_rates, group_leakage


def rows_of(seed, lift, valid=True):
    rng, member = np.random.default_rng(seed), np.arange(3000) < 1500
    town = rng.choice(5, 3000, p=[0.25, 0.25, 0.25, 0.24, 0.01])
    scores = {name: (rng.normal(size=3000) + lift * member * (town == 0), None) for name in "xy"}
    return group_leakage(member, scores, {"town": Groups(town, tuple("abcde"))}, "x", valid=valid)


def test_a_planted_group_is_flagged_and_a_small_one_only_marked():
    rows = rows_of(0, 0.6)
    for key, names in (("flagged", "a"), ("above_rest", "a"), ("small", "e")):
        assert [row["group"] for row in rows if row[key]] == [names]
    assert all(rows_of(seed, 0.6)[0]["flagged"] for seed in range(10))
    assert not rows_of(0, 0.6, valid=False)[0]["flagged"]


def test_with_none_planted_few_audits_flag_any():
    assert sum(any(row["flagged"] for row in rows_of(seed, 0)) for seed in range(150)) <= 10


def test_an_audit_names_the_group(outputs_audited, predictions):
    table = predictions(900)
    table["town"] = np.array(["Århus", "Bern", "Cork"])[table.index % 3]
    table.loc[(table["town"] == "Bern") & (table["member"] == 1), "prob"] = table["label"] * 1.0
    rows = outputs_audited(table)["groups"]["rows"]
    assert [row["group"] for row in rows if row["above_rest"]] == ["town is Bern"]


def test_ties_are_accused_together():
    rates = false_alarm_rates(np.array([True, True, False, False]), np.array([3, 2, 2, 1]))
    assert rates.tolist() == [0, 0.5, 0.5, 1]
