"""The distance between mixed rows, and the search for the nearest."""

import numpy as np
import pytest

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis import neighbours
from mia_engine.synthesis.neighbours import Space
from tests.synthesis.attacked import AGE, INCOME, JOB, TOWN, WEIGHT, people, with_column


def test_each_kind_of_cell_differs_by_what_is_stated():
    kinds = np.array([False, True])
    real = Encoded(np.array([[0, 0], [0, 1], [10, 1], [1e9, 2], [np.nan, -1]]), kinds)
    space, first = Space.of(real), real.take(np.zeros(5, dtype=int))
    assert space.between(first, real) == pytest.approx([0, 0.5, 0.75, 1, 1])
    assert space.only([0]).between(first, real) == pytest.approx([0, 0, 0.5, 1, 1])
    assert not space.between(real, real).any()


def test_the_nearest_are_those_that_measuring_every_pair_gives():
    real = people(60, 0)
    space, each = Space.of(real), np.arange(60)
    every = space.between(real.take(each.repeat(60)), real.take(np.tile(each, 60))).reshape(60, 60)
    distances, places = space.nearest(real, real, 3, leave_out_self=True)
    assert distances == pytest.approx(np.sort(every, axis=1)[:, 1:4])
    assert distances == pytest.approx(np.take_along_axis(every, places, axis=1))


def test_too_few_rows_repeat_the_last():
    real = people(5, 0)
    places = Space.of(real).nearest(real.take(slice(1)), real.take(slice(2)), 4)[1]
    assert places.tolist() == [[0, 1, 1, 1]]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {JOB: lambda job: job + 1},
        {TOWN: lambda town: town + 1, INCOME: lambda income: income[::-1]},
        {AGE: lambda age: age + 1, INCOME: lambda x: x * 1.01, WEIGHT: lambda x: x - 0.3},
    ],
)
def test_the_approximate_search_overlooks_no_copy(changes):
    among = people(neighbours.MOST_EXACT_ROWS + 500, 1)
    space, copies = Space.of(among), among.take(slice(400))
    for column, change in changes.items():
        copies = with_column(copies, column, change)
    distances, places = space.nearest(copies, among, 3)
    assert (distances[:, 0] <= space.between(copies, among.take(slice(400))) + 1e-6).all()
    assert (np.diff(np.sort(places, axis=1)) > 0).all()


def test_the_approximate_search_bears_rows_that_are_all_alike():
    rows = Encoded(np.arange(6000.0)[:, None] % 2, np.array([True]))
    distances, places = Space.of(rows).nearest(rows, rows, 2, leave_out_self=True)
    assert not distances.any()
    assert (places != np.arange(6000)[:, None]).all()
