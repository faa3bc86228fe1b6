import numpy as np
import pytest

from mia_engine.review.verdict import verdict


def three_tests(p_value, low=0.6, high=0.7):
    finding = {"value": (low + high) / 2, "interval": [low, high], "p_value": 1.0}
    return {"tests": {"auc": finding | {"p_value": p_value}, "top-1%": finding, "top-5%": finding}}


def attack(p_value):
    rates = {"0.01": 0.01, "0.1": 0.1}
    bounds = {rate: [0, 3 * value] for rate, value in rates.items()}
    return {"status": "ok", "tpr_at_fpr": rates, "tpr_at_fpr_interval": bounds} | three_tests(
        p_value
    )


def fired(high):
    return {"baselines": {"records": {"fired": True} | three_tests(0, 0.5, high)}}


def left(bar):
    quiet = {"fired": False, "left": {"auc": bar}} | three_tests(1, 0.45, 0.55)
    return {"baselines": {"records": quiet}}


FEW = {"warnings": [{"code": "few-records"}]}
FAILED = {"status": "failed"}


@pytest.mark.parametrize(
    ("attacks", "given", "level", "words"),
    [
        ([attack(0.016)], {}, "leak", "65% (60–70%)"),
        ([attack(0.017)], {}, "no-evidence", "at most 3%"),
        ([attack(0.016), attack(1)], {}, "no-evidence", "at most 3%"),
        ([attack(0.016)], {"pending": 1}, "inconclusive", "not every attack"),
        ([attack(0.001)], {"pending": 1}, "leak", "65%"),
        ([attack(0.001), FAILED], FEW, "leak", "65%"),
        ([attack(1)], FEW, "inconclusive", "too few"),
        # 0.65 ± 0.05 is clearly above 0.56 ± 0.06, though they overlap, and not above 0.57 ± 0.07.
        ([attack(0.001)], fired(0.62), "leak", "beats"),
        ([attack(0.001)], fired(0.64), "inconclusive", "differ"),
        ([attack(1)], fired(0.59), "inconclusive", "differ"),
        ([attack(0.001)], left(0.59), "leak", "65%"),
        ([attack(0.001)], left(0.61), "inconclusive", "matching"),
        ([attack(1)], left(0.61), "no-evidence", "at most 3%"),
        ([FAILED], {}, "inconclusive", "No attack"),
        ([attack(1)], {"own_split": True}, "no-evidence", "two groups are alike"),
    ],
)
def test_the_first_row_that_fits_decides(attacks, given, level, words):
    usual = {"baselines": {}, "warnings": [], "non_members": 500, "own_split": False}
    found = verdict(dict(zip("ab", attacks, strict=False)), **usual | given)
    assert found["level"] == level and words in found["summary"]


def test_data_with_no_leak_seldom_says_leak(outputs_audited, predictions):
    levels = []
    for seed in range(10):
        table = predictions(400, seed=seed).iloc[:560]
        table = table[(table["label"] == 1) | (table.index % 2 == 0)].round(1)
        table = table.assign(prob=np.where(table["prob"] > 0.6, 1, table["prob"]))
        result = outputs_audited(table, ["loss", "zero-one", "learned"], seed=seed)
        levels.append(result["verdict"]["level"])
    assert levels.count("leak") <= 1 and levels.count("no-evidence") >= 7


def test_a_few_exposed_members_are_a_leak(outputs_audited, predictions):
    assert outputs_audited(predictions(1000, exposed=0.05))["verdict"]["level"] == "leak"


def test_they_are_still_a_leak_where_a_baseline_fires_by_chance(outputs_audited, predictions):
    table = predictions(1000, exposed=0.05, seed=4)
    result = outputs_audited(table)
    assert any(one["fired"] for one in result["baselines"].values())
    assert result["verdict"]["level"] == "leak"


def test_a_model_with_one_answer_shows_nothing(outputs_audited, predictions):
    result = outputs_audited(predictions().assign(prob=0.7))
    assert result["attacks"]["loss"]["status"] == "failed"
    assert result["verdict"]["level"] == "inconclusive"
