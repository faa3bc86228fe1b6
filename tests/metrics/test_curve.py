import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from mia_engine import metrics
from mia_engine.metrics.curve import Roc, rta_by_chance

tied = st.lists(st.integers(-4, 4), min_size=1, max_size=30)


@given(tied, tied)
def test_the_curve_agrees_with_scikit_learn(members, others):
    member, scores = np.arange(len(members + others)) < len(members), np.array(members + others)
    roc, (fpr, tpr, _) = Roc.of(member, scores), roc_curve(member, scores, drop_intermediate=False)
    best = [tpr[fpr <= j / len(others) + 1e-12].max() for j in range(len(others) + 1)]
    assert roc.auc == pytest.approx(roc_auc_score(member, scores))
    assert roc.caught / len(members) == pytest.approx(best)
    assert roc.rta_at(1) == pytest.approx(np.mean(best))
    assert (np.diff(roc.caught_with_a_coin, append=len(members)) >= 0).all()
    assert (roc.caught_with_a_coin >= roc.caught).all()


def test_rta_of_the_example_in_table_one():
    scores = np.r_[200, [98.5] * 5, [-1] * 94, np.arange(100)]
    member = np.arange(200) < 100
    assert [metrics.tpr_at_fpr(member, scores, rate) for rate in (0, 0.01)] == [0.01, 0.06]
    assert metrics.rta(member, scores, 0.01) == pytest.approx(0.035)
    assert metrics.rta(member, scores, 0.001) is None


def test_guessing_follows_the_chance_line():
    rng, member = np.random.default_rng(0), np.arange(200) < 100
    mean = np.mean([Roc.of(member, rng.random(200)).running_tpr for _ in range(2000)], axis=0)
    assert mean == pytest.approx(rta_by_chance(np.arange(101), 100), abs=0.002)


@pytest.mark.parametrize(
    ("member", "scores"), [([1, 1], [0, 1]), ([1, 0], [np.nan, 1]), ([2, 0], [0, 1]), ([1], [0, 1])]
)
def test_what_has_no_curve_is_refused(member, scores):
    with pytest.raises(ValueError, match="must"):
        metrics.auc(member, scores)
