"""Copies are counted exactly, a few are enough to show, and chance matches raise no alarm."""

import numpy as np
import pytest

from mia_engine.pipeline.synthetic.measures import copies
from mia_engine.synthesis.copies.matching import Matching
from tests.synthesis.measured import release, rows

WIDE = 24


def copied(release):
    """Marks the records that have an exact copy, and those that have an exact or a near one."""
    matching = Matching.of(release)
    return [one.times[matching.row] > 0 for one in matching.by_synthetic]


def with_copies(count: int, real: np.ndarray, columns: int = WIDE) -> np.ndarray:
    return np.vstack([real[:count], rows(150 - count, columns, seed=1)])


def test_exact_and_near_copies_by_hand():
    real = np.array([[0, 0, 0, np.nan], [1, 1, 1, 5], [2, 2, 2, 9], [2, 2, 3, 9], [4, 4, 4, 7]])
    # Twice the first; one cell off the second; as near to the third as to the fourth; the last.
    made = np.array([real[0], real[0], [1, 1, 8, 5], [2, 2, 8, 9], real[4]])
    table, member = release(real, made, 4, numbers=(3,))
    exact, near = copied(table)
    assert exact.tolist() == [True, False, False, False, True]
    assert near.tolist() == [True, True, False, False, True]
    found = copies(table, member, 0)
    assert (found.exact.members, found.exact.non_members, found.exact.rows) == (1, 1, 2)
    assert (found.near.members, found.near.non_members, found.near.rows) == (2, 1, 3)
    assert (found.near.chance, found.near.excess) == (1, -0.5)
    assert not found.beyond_chance


@pytest.mark.parametrize("members", [150, 300])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_even_one_copy_in_a_wide_table_is_beyond_chance(count, members):
    real = rows(300, WIDE, seed=0)
    found = copies(*release(real, with_copies(count, real), members), 0)
    assert (found.exact.members, found.exact.chance) == (count, 0)
    assert found.beyond_chance == bool(count)
    assert found.control == ("each-other" if members == 300 else "non-members")


def test_one_copy_is_not_beyond_chance_where_real_records_repeat_as_often():
    real = rows(300, WIDE, seed=0)
    real[-2:] = real[-4:-2]
    assert not copies(*release(real, with_copies(1, real), 150), 0).beyond_chance
    assert copies(*release(real, with_copies(8, real), 150), 0).beyond_chance


def test_lightly_altered_copies_are_near_and_beyond_chance():
    real = rows(300, 12, seed=0)
    made = with_copies(15, real, columns=12)
    made[:15, 0] += 1
    made[:15, 1] += 0.1
    found = copies(*release(real, made, 150, numbers=(1,)), 0)
    assert found.exact.members == 0 and found.near.members >= 14
    assert found.near.beyond_chance and found.near.interval[0] > 0


def test_copies_show_among_many_chance_matches():
    real = rows(600, 4, seed=0)
    found = copies(*release(real, real[:300], 300), 0)
    assert found.exact.chance > 0.3 and found.exact.members == 300 and found.beyond_chance


@pytest.mark.parametrize("members", [80, 160])
def test_chance_matches_in_narrow_tables_seldom_raise_an_alarm(members):
    alarms = covered = 0
    for seed in range(60):
        cells = rows(320, 2 + seed % 5, seed)
        found = copies(*release(cells[:160], cells[160:], members, numbers=(0,)), seed)
        alarms += found.beyond_chance
        covered += found.exact.interval[0] <= 0 <= found.exact.interval[1]
    assert alarms <= 2 and covered >= 56


def test_one_column_of_numbers_is_near_by_chance_alone():
    cells = np.random.default_rng(0).normal(size=(800, 1))
    found = copies(*release(cells[:400], cells[400:], 400, numbers=(0,)), 0)
    assert found.near.chance >= found.near.members / 400 > 0.25 and not found.beyond_chance


def test_a_table_of_another_size_is_compared_with_as_many_real_rows():
    cells = rows(1250, 5, seed=0)
    found = copies(*release(cells[:1000], cells[1000:], 1000), 0).exact
    assert found.chance > 0.1 and abs(found.excess) < 0.04


def test_one_persons_rows_count_once():
    person = np.arange(600) // 15
    real = np.column_stack([rows(40, 2, seed=0)[person], np.arange(600) % 15])
    real[:15, 0] = 99
    as_people, as_rows = (
        copies(*release(real, real[:15], 300, person=one), 0).exact for one in (person, None)
    )
    assert as_people.members == as_rows.members == 15
    assert as_rows.beyond_chance and as_rows.interval[0] > 0
    assert not as_people.beyond_chance and as_people.interval[0] < 0


def test_a_persons_own_rows_are_no_chance_matches():
    real = rows(100, WIDE, seed=0).repeat(3, axis=0)
    real[::3, 0] += 1
    found = copies(*release(real, with_copies(2, real), 300, person=np.arange(300) // 3), 0)
    assert found.near.chance == 0 and found.beyond_chance


def test_the_order_of_the_records_plays_no_part(monkeypatch):
    monkeypatch.setattr("mia_engine.synthesis.neighbours.MOST_EXACT_ROWS", 0)
    cells = rows(900, 6, seed=0)
    forward, backward = (
        copied(release(cells[:600][::step], cells[600:], 300)[0])[1][::step] for step in (1, -1)
    )
    assert forward.any() and (forward == backward).all()
