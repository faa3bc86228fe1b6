"""Singling out, linking and inference: by hand, with a planted leak, and with none."""

import numpy as np
import pytest

from mia_engine.data.encoded import Encoded
from mia_engine.pipeline.synthetic.measures import risks
from mia_engine.synthesis.neighbours import Space
from mia_engine.synthesis.risks import singling_out
from mia_engine.synthesis.risks.lookups import look_up
from mia_engine.synthesis.risks.rates import Rate, risk, risk_interval
from tests.synthesis.measured import release, rows


def every(found):
    return [found.univariate, found.multivariate, found.linkability, found.worst_inference]


def mixed(count: int, seed: int) -> np.ndarray:
    """Two columns of numbers, of which one has gaps, and four of categories."""
    cells, rng = rows(count, 6, seed), np.random.default_rng(seed)
    cells[:, :2] += rng.random((count, 2)).round(2)
    cells[rng.random(count) < 0.1, 1] = np.nan
    return cells


def test_the_risk_is_the_share_of_the_controls_failures_that_succeed():
    assert risk(Rate(60, 100), Rate(20, 100)) == pytest.approx(0.5)
    assert risk(Rate(10, 100), Rate(20, 100)) == 0 < risk_interval(Rate(1, 100), Rate(50, 100))[1]
    assert risk_interval(Rate(100, 100), Rate(100, 100)) == (0, 1)


@pytest.mark.parametrize("control, true", [(0.02, 0.05), (0.3, 0.5), (0.9, 0.3)])
def test_the_interval_covers_a_known_risk(control, true):
    rates = control + true * (1 - control), control
    drawn = np.random.default_rng(0).binomial(200, rates, size=(200, 2))
    ends = np.array([risk_interval(Rate(own, 200), Rate(other, 200)) for own, other in drawn])
    assert 0.94 <= np.mean((ends[:, 0] <= true) & (true <= ends[:, 1])) < 1


def test_descriptions_by_one_column_by_hand():
    kinds = np.array([True, False])
    made = Encoded(np.array([[0, 1.0], [0, 1.0], [1, 5.0], [0, np.nan]]), kinds)
    # The second category, 5, at least 5, and an empty number.
    descriptions = singling_out.by_one_column(made, np.random.default_rng(0))
    group = Encoded(np.array([[1, 7.0], [1, np.nan], [0, 2.0]]), kinds)
    assert singling_out.success(descriptions, group, None) == Rate(2, 4)
    assert singling_out.success(descriptions, group, np.array([0, 0, 1])).effect == 2


def test_a_description_by_several_columns_fits_exactly_one_synthetic_row():
    table = release(mixed(10, 0), mixed(400, 1), 5, numbers=(0, 1))[0].synthetic
    found = singling_out.by_several_columns(table, np.random.default_rng(0))
    cells = np.nan_to_num(table.values, nan=-np.inf)[:, found.column]
    fits = ((cells >= found.low) & (cells <= found.high)).all(axis=2)
    assert found.column.shape == (singling_out.ATTACKS, 3) and (fits.sum(axis=0) == 1).all()


def test_lookups_by_hand():
    kinds = np.array([True, True, True, False])
    made = Encoded(np.array([[0, 0, 0, 1950.0], [1, 1, 1, 2010.0]]), kinds)
    targets = Encoded(np.array([[0, 0, 0, 1951.0], [0, 0, 1, 2010.0], [1, 1, 1, 1990.0]]), kinds)
    found = look_up(Space.of(targets), targets, made)
    assert found.linked.tolist() == [True, False, True]
    assert found.inferred[0].all()
    # Twenty years off is within 5% of a year's number, and is still a wrong guess.
    assert found.inferred[2].tolist() == [True, True, True, False]


def test_a_copy_of_the_members_runs_every_risk():
    real = mixed(300, 0)
    # Each half of the columns must tell the rows apart.
    real[:, 5] = np.random.default_rng(1).random(300)
    found = risks(*release(real, real[:150], 150, numbers=(0, 1, 5)), 0)
    assert all(one.is_shown and one.risk == 1 for one in every(found))
    assert found.halves == (["c0", "c1", "c2"], ["c3", "c4", "c5"])
    assert sorted(one.column for one in found.inference) == [f"c{at}" for at in range(6)]


def test_the_worst_column_is_the_one_that_leaks():
    real = rows(600, 3, seed=0, values=1000)
    real[:, 2] = np.random.default_rng(1).integers(20, size=600)
    made = real[:300].copy()
    made[:, 1] = 0
    assert risks(*release(real, made, 300), 0).worst_inference.column == "c2"


@pytest.mark.parametrize("members, each", [(100, 1), (160, 1), (100, 5)])
def test_intervals_hold_zero_where_nothing_leaks(members, each, monkeypatch):
    monkeypatch.setattr(singling_out, "_TRIES", 1000)
    shown, person = [], np.arange(200) // each
    for seed in range(25):
        real, made = mixed(200, seed)[person], mixed(100, 100 + seed)
        found = risks(*release(real, made, members, (0, 1), person), seed)
        assert found.records == min(members, 200 - members)
        shown.append([one.is_shown for one in every(found)])
    assert np.mean(shown) <= 0.04


def test_what_cannot_be_measured_is_skipped_with_its_reason():
    cells = rows(90, 1, seed=0, values=2)
    narrow = risks(*release(cells[:60], cells[60:], 30), 0)
    assert every(narrow) == [None] * 4
    assert "fits just one" in narrow.skipped["univariate"]
    assert "two columns" in narrow.skipped["inference"]
    uncontrolled = risks(*release(mixed(60, 0), mixed(60, 1), 60), 0)
    assert len(uncontrolled.skipped) == 4 and "held back" in uncontrolled.skipped["linkability"]
