"""The adjusted test, against cases whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from benchmarks.drift import judged
from mia_engine.metrics import auc, tpr_at_fpr
from mia_engine.review.drift.comparison import Comparison
from mia_engine.review.drift.sample import Sample


def tilted(each, tilt, seed=0):
    """One column, which is higher among the members by `tilt`."""
    member = np.arange(2 * each) < each
    x = np.random.default_rng(seed).normal(size=2 * each) + tilt * member
    return Sample(member, x[:, None], np.zeros(1, bool))


def errors(comparison, scores):
    tests = comparison.adjusted(scores, None, -scores).tests
    return [one.correlation / one.correlation_error for one in tests.values()]


@pytest.fixture(scope="module")
def apart():
    return Comparison(tilted(3000, 0.7), 0)


def test_a_score_that_only_follows_the_shift_leaves_standard_normal_statistics(apart):
    rng, x = np.random.default_rng(1), apart.sample.values[:, 0]
    scores = x + rng.normal(size=(150, len(x)))
    assert apart.differ and auc(apart.sample.member, scores[0]) > 0.6
    found = np.array([errors(apart, one) for one in scores])
    assert found.mean(axis=0) == pytest.approx(0, abs=0.3)
    assert found.std(axis=0) == pytest.approx(1, abs=0.2)


def test_what_is_left_is_the_leak_that_groups_alike_would_show(apart):
    member, x = apart.sample.member, apart.sample.values[:, 0]
    scores = x + np.random.default_rng(1).normal(size=len(x)) + 0.4 * member
    low, high = apart.adjusted(scores, None, -scores).tests["auc"].interval
    assert low < norm.cdf(0.4 / 2) - 0.5 < high < auc(member, scores) - 0.6


def test_weighted_non_members_give_the_rate_among_records_like_the_members(apart):
    member, x = apart.sample.member, apart.sample.values[:, 0]
    scores = x + np.random.default_rng(1).normal(size=len(x)) + member
    found = apart.adjusted(scores, None, -scores)
    low, high = found.tpr_at_fpr_interval["0.1"]
    assert low < norm.sf(norm.isf(0.1) - 2**-0.5) < high < tpr_at_fpr(member, scores, 0.1)
    # Kish's number for normal groups that lie d apart is n / exp(d²).
    assert 300 < found.effective_non_members < 1.1 * 3000 / np.exp(0.7**2)


def test_a_few_exposed_members_show_in_the_adjusted_tails(apart):
    rng = np.random.default_rng(1)
    scores = apart.sample.values[:, 0] + rng.normal(size=6000) + 9 * (np.arange(6000) < 150)
    assert apart.adjusted(scores, None, -scores).tests["top-5%"].p_value < 1e-4


def test_a_shift_in_what_the_records_do_not_list_is_within_the_hidden_difference(apart):
    member, x = apart.sample.member, apart.sample.values[:, 0]
    unlisted = np.random.default_rng(1).normal(size=len(x)) + 0.4 * member
    found = apart.adjusted(unlisted, None, -unlisted).tests["auc"]
    assert found.p_value < 1e-6 and found.p_value_hidden > 0.5


def test_the_rows_of_one_person_count_as_one():
    rng, person = np.random.default_rng(0), np.arange(2000) // 20
    sample = replace(tilted(1000, 0), person=person)
    comparison = Comparison(sample, 0)
    assert (np.bincount(person, comparison.guesses.half) % 20 == 0).all()
    scores = rng.normal(size=(100, 100))[:, person] + 0.3 * rng.normal(size=(100, 2000))
    assert np.std([errors(comparison, one)[0] for one in scores]) == pytest.approx(1, abs=0.2)


def test_the_overlap_is_the_share_of_membership_that_the_records_leave_unexplained(apart):
    chance = expit(0.7 * (apart.sample.values[:, 0] - 0.35))
    assert apart.adjustment.overlap == pytest.approx(4 * np.mean(chance * (1 - chance)), abs=0.02)


@pytest.mark.parametrize(
    ("kind", "number", "level"),
    [("older", 3, "inconclusive"), ("doses", 1, "inconclusive"), ("mild", 2, "leak")],
)
def test_on_real_data_a_mild_leak_is_told_from_drift(real_data, kind, number, level):
    assert judged(kind, 1000, number) == level
