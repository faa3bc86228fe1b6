"""The attacks on a synthetic table, against planted leaks and tables that have none."""

import numpy as np
import pytest
from scipy.stats import kstest, mannwhitneyu

from mia_engine.attacks.synthetic.scoring import column_scores, distance_scores, rare_value_scores
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators import Generator
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.signals.coarse import Coarsening
from mia_engine.synthesis.signals.reading import reader_of
from tests.synthesis.attacked import (
    AGE,
    INCOME,
    JOB,
    MEMBER,
    MEMBERS,
    SMOKES,
    TOWN,
    auc,
    people,
    release_of,
    stacked,
    with_column,
)

REAL = people(2 * MEMBERS, 0)
TRAINED = REAL.take(MEMBER)
TREES, COPULA = Generator("trees"), Generator("copula")
DONATED = release_of(REAL, TREES.sample(TRAINED, MEMBERS, 1))


def test_donors_give_their_rare_values_away():
    # A member's own income is drawn at least once with probability 1 − 1/e.
    expected = 1 - np.exp(-1) / 2
    assert auc(rare_value_scores(DONATED)) > expected - 0.02
    assert auc(stacked(DONATED, TREES)) > expected
    assert auc(distance_scores(DONATED)) > 0.6


def test_a_poor_guess_leaves_stacked_as_strong_as_the_plain_signals():
    poor = stacked(DONATED, Generator("noisy-copies", noise=0.5))
    assert auc(poor) > auc(rare_value_scores(DONATED)) - 0.02


def test_the_columns_parts_add_up_and_name_the_carrier():
    parts = column_scores(DONATED)
    assert parts.sum(axis=1) == pytest.approx(rare_value_scores(DONATED), abs=1e-5)
    assert (parts[MEMBER].mean(axis=0) - parts[~MEMBER].mean(axis=0)).argmax() == INCOME


@pytest.mark.parametrize("size", [MEMBERS // 3, 10 * MEMBERS])
def test_a_table_of_another_size_leaks_as_its_draws_do(size):
    release = release_of(REAL, TREES.sample(TRAINED, size, 1))
    assert not Coarsening.of(release).changes
    assert auc(rare_value_scores(release)) > 1 - np.exp(-size / MEMBERS) / 2 - 0.04


def test_a_few_altered_copies_come_first():
    table, copied = people(MEMBERS, 7), 6
    table.values[:copied] = TRAINED.values[:copied]
    table.values[:copied, AGE] += 1
    table.values[:copied, INCOME] += 25
    release = release_of(REAL, table)
    for scores in (distance_scores(release), stacked(release, TREES)):
        assert (np.argsort(-scores)[:copied] < copied).sum() >= copied - 1


def test_members_who_stand_in_holes_are_found_without_shadows_that_have_any():
    table = people(3 * MEMBERS, 7)
    distances = Space.of(REAL).nearest(table, TRAINED)[0][:, 0]
    release = release_of(REAL, table.take(distances > np.median(distances)))
    assert auc(distance_scores(release)) < 0.45
    assert auc(stacked(release, COPULA)) > 0.62


def test_with_no_leak_p_values_are_uniform_though_every_record_has_exact_matches():
    def few_columns(count, seed):
        return Encoded(people(count, seed).values[:, [JOB, TOWN, SMOKES]], np.ones(3, dtype=bool))

    found = []
    for seed in range(25):
        release = release_of(few_columns(120, seed), few_columns(60, 100 + seed), 60)
        both = distance_scores(release), rare_value_scores(release)
        found.append([mannwhitneyu(s[:60], s[60:], alternative="greater").pvalue for s in both])
    assert min(kstest(one, "uniform").pvalue for one in np.transpose(found)) > 0.02


def test_no_stacked_score_has_seen_the_membership_of_its_own_half():
    halves = np.arange(len(REAL)) % 2
    flipped = MEMBER ^ (halves == 0)
    before, after = (stacked(DONATED, COPULA, one, halves) for one in (MEMBER, flipped))
    np.testing.assert_array_equal(before[halves == 0], after[halves == 0])
    assert auc(before[halves == 1], MEMBER[halves == 1]) > 0.75
    assert auc(after[halves == 1], MEMBER[halves == 1]) < 0.25


def test_scores_follow_their_records_into_any_order_and_equal_records_tie():
    real = REAL.take(np.arange(len(REAL)) % 500)
    order = np.random.default_rng(0).permutation(len(real))
    for score in (distance_scores, rare_value_scores):
        listed = score(release_of(real, DONATED.synthetic))
        assert score(release_of(real.take(order), DONATED.synthetic)) == pytest.approx(
            listed[order]
        )
        np.testing.assert_array_equal(listed[:100], listed[500:])
        assert len(np.unique(listed)) > 480


def test_a_persons_own_records_are_no_yardstick():
    twice = np.arange(len(REAL)) // 2
    release = release_of(REAL.take(twice), DONATED.synthetic, person=twice)
    once = REAL.take(slice(MEMBERS))
    others = Space.of(once).nearest(once, once, leave_out_self=True)[0][twice, 0]
    assert np.exp(-reader_of(release).crowd.others.nearness[:, 0]) == pytest.approx(others + 0.001)


def _first_of_month(years):
    days = np.datetime64("1970-01-01") + ((years - 1970) * 365.25).round().astype("m8[D]")
    return 1970 + days.astype("M8[M]").astype("M8[D]").astype(int) / 365.25


@pytest.mark.parametrize(
    ("column", "change"),
    [
        (INCOME, lambda x: x.round(-2)),
        (INCOME, lambda x: x // 1000 * 1000),
        (AGE, lambda x: x // 10 * 10 + 5),
        (TOWN, lambda x: np.where(x > 8, 99, x)),
        (TOWN, lambda x: np.where(x > 8, 8, x)),
    ],
)
def test_real_rows_are_made_as_coarse_as_the_release(column, change):
    coarsening = Coarsening.of(release_of(REAL, with_column(DONATED.synthetic, column, change)))
    assert list(coarsening.changes) == [column]
    same = coarsening.applied(REAL).values[:, column] == change(REAL.values[:, column])
    assert same.mean() > 0.99


def test_dates_that_were_cut_to_months_are_compared_by_month():
    real = with_column(REAL, INCOME, lambda x: 1970 + (15000 + x % 1500) / 365.25)
    table = with_column(TREES.sample(real.take(MEMBER), MEMBERS, 1), INCOME, _first_of_month)
    coarse = Coarsening.of(release_of(real, table, dates=frozenset({"income"}))).applied(real)
    assert (coarse.values[:, INCOME] == _first_of_month(real.values[:, INCOME])).mean() > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [1, 40])
def test_scores_are_finite_on_the_barest_tables(rows):
    values = np.column_stack([np.full(40, 3.0), np.full(40, np.nan), np.arange(40.0)])
    member = np.arange(40) < 20
    for columns in ([0], [0, 1, 2]):
        real = Encoded(values[:, columns], np.array(columns) == 2)
        release = release_of(real, real.take(slice(rows)), 20)
        assert np.isfinite(distance_scores(release)).all()
        assert np.isfinite(column_scores(release)).all()
        assert np.isfinite(stacked(release, TREES, member)).all()
