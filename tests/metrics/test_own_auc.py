"""Each record's own AUC, against separations that are known."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import nct
from sklearn.metrics import roc_auc_score

from mia_engine.metrics.own_auc.noise import Noise
from mia_engine.metrics.own_auc.separation import Separations, counted_auc
from mia_engine.metrics.own_auc.shares import share_bounds
from mia_engine.metrics.own_auc.shrinking import shrunk
from mia_engine.shadows.plan import shadow_membership

RECORDS, LEVELS = 3000, (0.6, 0.7, 0.8, 0.9)


def bank(separation, shadows=16, share=0.5, noise="normal", seed=0):
    """Signals whose true separations are those given."""
    rng, shape = np.random.default_rng(seed), (shadows, RECORDS)
    member = shadow_membership(RECORDS, round(share * RECORDS), shadows, seed)
    signs = np.resize([[1], [-1]], (shadows, 1))
    errors = {
        "normal": rng.normal(size=shape),
        "mirrored": rng.normal(size=shape)[::2].repeat(2, axis=0) * signs,
        "heavy": rng.standard_t(2, shape),
        "shared": rng.normal(size=(shadows, 1)) * rng.normal(size=RECORDS),
        "coin": 30.0 * (rng.random(shape) < 0.5),
        "none": np.zeros(shape),
    }[noise]
    return rng.normal(0, 2, RECORDS) + errors + np.sqrt(2) * separation * member, member


def separations(*arguments, **options):
    return Separations.of(*bank(*arguments, **options), np.random.default_rng(0))


def test_the_plain_figures_are_the_formula_and_the_count():
    phi, member = bank(0.5, share=0.7)
    found = Separations.of(phi, member, np.random.default_rng(0))
    inside, out = phi[member[:, 7], 7], phi[~member[:, 7], 7]
    spread = np.sqrt(inside.var(ddof=1) + out.var(ddof=1))
    assert found.plain[7] == pytest.approx((inside.mean() - out.mean()) / spread)
    tied = phi[:, :8].round()
    counted = roc_auc_score(member[:, 7], tied[:, 7])
    assert counted_auc(tied, member[:, :8])[7] == pytest.approx(counted)


def test_the_noise_is_a_noncentral_t():
    edges, true = np.array([-1, 0.2, 1, 3]), np.array([0, 0.5, 2])
    exact = nct.cdf(edges[:, None] / 0.4, 9, true / 0.4)
    assert Noise(0.4, 9).below(edges, true) == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize(("noise", "inflation"), [("normal", 1), ("mirrored", 2)])
def test_pairs_that_mirror_each_other_count_for_half(noise, inflation):
    assert separations(0.5, noise=noise).inflation == pytest.approx(inflation, abs=0.06)


@pytest.mark.parametrize(
    "design", [{}, {"noise": "mirrored"}, {"shadows": 64}, {"shadows": 32, "share": 0.8}]
)
def test_the_worst_are_not_flattered_and_the_intervals_cover(design):
    claims, covered = [], []
    for seed in range(3):
        true = np.random.default_rng(seed + 10).exponential(0.25, RECORDS)
        found = separations(true, seed=seed, **design)
        own, auc = shrunk(found), ndtr(true)
        worst, inside = np.argsort(-own.auc)[:20], (own.low <= auc) & (auc <= own.high)
        claims.append((own.auc - auc)[worst].mean())
        covered.append((inside[worst].mean(), inside.mean()))
        for level, (low, high) in zip(LEVELS, share_bounds(found, LEVELS, RECORDS), strict=True):
            assert low <= np.mean(auc > level) <= high
    assert abs(np.mean(claims)) < 0.05
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.parametrize("noise", ["normal", "mirrored", "heavy", "shared", "coin", "none"])
@pytest.mark.parametrize("design", [{"shadows": 8}, {}, {"share": 0.8}])
def test_where_nothing_leaks_nobody_is_surely_exposed(noise, design):
    found = separations(0, noise=noise, **design)
    assert shrunk(found).low.max() < 0.6
    assert share_bounds(found, LEVELS, RECORDS)[:, 0].max() < 1e-9


def test_planted_records_come_first_and_their_share_is_bounded():
    planted = np.arange(RECORDS) < 90
    found = separations(2.5 * planted)
    own = shrunk(found)
    assert planted[np.argsort(-own.auc)[:80]].all()
    assert np.median(own.low[planted]) > 0.85 and np.median(own.auc[~planted]) < 0.53
    [(low, high)] = share_bounds(found, [0.9], RECORDS)
    assert 0.01 < low < 0.03 < high < 0.07


def test_a_record_that_a_tree_always_gave_away_is_not_yet_certain():
    rng, member = np.random.default_rng(0), shadow_membership(RECORDS, RECORDS // 2, 16, 0)
    wrong = rng.beta(0.4, 1, RECORDS)
    phi = np.where(~member & (rng.random(member.shape) < wrong), -30.0, 30.0)
    own, counted = shrunk(Separations.of(phi, member, rng)), 0.5 + wrong / 2
    worst = np.argsort(-own.auc)[:50]
    assert own.auc[worst].mean() == pytest.approx(counted[worst].mean(), abs=0.05)
    assert np.mean((own.low <= counted) & (counted <= own.high)) > 0.95
