import numpy as np
import pytest
from scipy.stats import fisher_exact, hypergeom, mannwhitneyu

from mia_engine.metrics import by_group
from mia_engine.metrics.by_group import RankSums
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import auc_interval, difference_interval
from mia_engine.metrics.significance import holm
from mia_engine.metrics.threshold import above_threshold


def sums_of(codes, count, member, scores):
    order = np.argsort(scores)
    return RankSums.of(codes[order], count, member[order], scores[order])


@pytest.mark.parametrize("decimals", [0, 8])
def test_all_groups_at_once_agree_with_one_at_a_time(decimals):
    rng = np.random.default_rng(0)
    codes, member = rng.integers(5, size=3000), rng.random(3000) < 0.5
    scores = (rng.normal(size=3000) + 0.1 * member * codes).round(decimals)
    sums, alone = sums_of(codes, 6, member, scores), np.ones((2, 6))
    placed = by_group.placements(member, scores)
    rest, _ = by_group.auc_outside(sums, placed, member, np.bincount(codes, placed, 6))
    for code in range(5):
        inside = codes == code
        roc = Roc.of(member[inside], scores[inside])
        assert sums.auc[code] == pytest.approx(roc.auc)
        assert sums.auc_interval(alone, 0.05)[:, code] == pytest.approx(auc_interval(roc))
        assert rest[code] == pytest.approx(Roc.of(member[~inside], scores[~inside]).auc)
        sides = scores[inside & member], scores[inside & ~member]
        theirs = mannwhitneyu(*sides, alternative="greater").pvalue
        assert 0.99 * theirs <= sums.p_value(alone)[code] <= 1.5 * theirs
    assert (sums.auc[5], sums.members[5]) == (0.5, 0)


@pytest.mark.parametrize(("top", "hits"), [(2, 2), (5, 3), (20, 5), (100, 12), (500, 26)])
def test_the_far_tail_holds_with_ties_and_uneven_sides(top, hits):
    member, scores = np.arange(1030) < 30, np.zeros(1030)
    scores[:hits] = scores[30 : 30 + top - hits] = 1
    found = sums_of(np.zeros(1030, int), 1, member, scores).p_value(np.ones((2, 1)))[0]
    assert found >= 0.9 * hypergeom.sf(hits - 1, 1030, 30, top)


def test_the_excess_is_bounded_as_any_difference_is():
    picked, sizes = np.array([[0, 3], [31, 40]]), np.array([[40, 50], [36, 40]])
    found = by_group.excess_interval(picked, sizes, np.ones((2, 2)), 0.025)
    assert found[:, 0] == pytest.approx(difference_interval(31, 36, 0, 40))
    assert found[:, 1] == pytest.approx(difference_interval(40, 40, 3, 50))


def test_equal_weights_give_holm():
    p_values = np.array([0.04, 0.001, 0.01, 0.3])
    assert by_group.weighted_holm(p_values, np.full(4, 0.25)) == pytest.approx(holm(p_values))


def test_those_above_the_threshold_are_those_that_the_tpr_counts():
    rng, member = np.random.default_rng(0), np.arange(2000) < 1000
    scores = (rng.normal(size=2000) + member).round(1)
    for rate in (0.001, 0.01, 0.1):
        above = above_threshold(member, scores, rate)
        assert above[member].mean() == Roc.of(member, scores).tpr_at(rate)


def test_fishers_p_values_agree_with_scipy_and_count_people():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 40, (2, 30))
    picked, alone = rng.binomial(sizes, [[0.2], [0.5]]), np.ones((2, 30))
    tables = np.stack([picked, sizes - picked]).T[:, ::-1]
    expected = [fisher_exact(one, alternative="greater").pvalue for one in tables]
    assert by_group.fisher_p_values(picked, sizes, alone) == pytest.approx(expected)
    assert by_group.fisher_p_values(3 * picked, 3 * sizes, 3 * alone) == pytest.approx(expected)
