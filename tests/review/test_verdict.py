import numpy as np
import pytest

from mia_engine.review.verdict import verdict
from tests.results import RANDOM, warned


def three_tests(p_value, low=0.6, high=0.7):
    finding = {"value": (low + high) / 2, "interval": [low, high], "p_value": 1.0}
    return {"tests": {"auc": finding | {"p_value": p_value}, "top-1%": finding, "top-5%": finding}}


attack = three_tests


def adjusted(p_value, p_value_hidden=1.0):
    """An attack that the plain test finds, with these adjusted p-values for its AUC."""
    left = {"excess": 0.03, "interval": [0.02, 0.04], "p_value": 1, "p_value_hidden": 1}
    left |= {"correlation": 0.15, "correlation_error": 0.02, "hidden": 0.04, "parts": 1}
    found = left | {"p_value": p_value, "p_value_hidden": p_value_hidden}
    tests = {"auc": found, "top-1%": left, "top-5%": left}
    rates = {"tpr_at_fpr": {}, "tpr_at_fpr_interval": {}, "effective_non_members": 300}
    return attack(0.001) | {"adjusted": {"tests": tests, **rates}}


def split(fired=False, **changes):
    drift = {"drawn": "unknown", "checked": True, "differ": fired, "overlap": 0.9} | changes
    baselines = {"records": {"fired": fired, "p_value": 1} | attack(1)}
    return {
        "drift": drift,
        "baselines": baselines,
        "warnings": warned("distribution-shift")[:fired],
    }


FEW = {"warnings": [{"code": "few-records", "message": "", "remedy": ""}]}
FAILED = {"status": "failed", "reason": ""}


@pytest.mark.parametrize(
    ("attacks", "given", "level", "words"),
    [
        ([attack(0.016)], {}, "leak", "65% (60–70%)"),
        ([attack(0.017)], {}, "no-evidence", "at most 3%"),
        ([attack(0.016), attack(1)], {}, "no-evidence", "at most 3%"),
        ([attack(0.016)], {"pending": ["stacked"]}, "inconclusive", "not every attack"),
        ([attack(0.001)], {"pending": ["stacked"]}, "leak", "65%"),
        ([attack(0.001), FAILED], FEW, "leak", "65%"),
        ([attack(1)], FEW, "inconclusive", "too few"),
        ([FAILED], {}, "inconclusive", "No attack"),
        ([attack(1)], split(), "no-evidence", "two groups are alike"),
        ([adjusted(0.016)], split(), "leak", "65%"),
        ([adjusted(0.017)], split(), "inconclusive", "slight differences"),
        ([adjusted(0) | attack(0.017)], split(), "no-evidence", "at most 3%"),
        ([adjusted(1)], split(drawn="random"), "leak", "at random, as stated"),
        ([adjusted(1)], split(True, drawn="random"), "inconclusive", "differ"),
        ([adjusted(0, 0.016)], split(True), "leak", "53% (52–54%)"),
        ([adjusted(0, 0.017)], split(True), "inconclusive", "may hide a leak"),
        ([attack(1)], split(True), "inconclusive", "differ"),
        ([adjusted(0, 0)], split(True, overlap=0.1), "inconclusive", "cannot be compared"),
        ([adjusted(0, 0)], split(drawn="by-time", checked=False), "inconclusive", "times"),
        ([adjusted(0, 0)], split(drawn="by-time"), "leak", "65%"),
        ([adjusted(0, 0.016)], split(differ=True), "leak", "53%"),
        ([adjusted(0, 0.017)], split(differ=True), "inconclusive", "matching"),
        ([attack(1)], split(differ=True), "no-evidence", "matched records"),
    ],
)
def test_the_first_row_that_fits_decides(result_with, attacks, given, level, words):
    found = verdict(result_with(dict(zip(("loss", "rmia"), attacks, strict=False)), **given))
    assert found.level == level and words in found.summary


def test_the_hidden_difference_that_undoes_a_finding_is_its_robustness_value(result_with):
    hidden = verdict(result_with({"loss": adjusted(0, 0)}, **split(True))).hidden
    # Explaining a share s of both sides gives a bias of s / √(1 − s), in Cohen's f.
    for share, correlation in ((hidden.undoes, 0.15 - 2.136 * 0.02), (hidden.allowed_for, 0.04)):
        bias = correlation / np.sqrt(1 - correlation**2)
        assert share / np.sqrt(1 - share) == pytest.approx(bias, abs=1e-4)


def test_data_with_no_leak_seldom_says_leak(outputs_audited, predictions):
    levels = []
    for seed in range(10):
        table = predictions(400, seed=seed).iloc[:560]
        table = table[(table["label"] == 1) | (table.index % 2 == 0)].round(1)
        table = table.assign(prob=np.where(table["prob"] > 0.6, 1, table["prob"]))
        result = outputs_audited(table, ["loss", "zero-one", "learned"], RANDOM, seed)
        levels.append(result["verdict"]["level"])
    assert levels.count("leak") <= 1 and levels.count("no-evidence") >= 7


def test_a_few_exposed_members_are_a_leak(outputs_audited, predictions):
    assert (
        outputs_audited(predictions(1000, exposed=0.05), keys=RANDOM)["verdict"]["level"] == "leak"
    )


def test_they_are_still_a_leak_where_a_baseline_fires_by_chance(outputs_audited, predictions):
    table = predictions(1000, exposed=0.05, seed=4)
    result = outputs_audited(table, keys=RANDOM)
    assert any(one["fired"] for one in result["baselines"].values())
    assert result["verdict"]["level"] == "leak"


def test_a_model_with_one_answer_shows_nothing(outputs_audited, predictions):
    result = outputs_audited(predictions().assign(prob=0.7))
    assert result["attacks"]["loss"]["status"] == "failed"
    assert result["verdict"]["level"] == "inconclusive"
