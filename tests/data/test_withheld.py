import numpy as np
import pandas as pd
import pytest

from mia_engine.data.groupings import Grouping, Groupings
from mia_engine.data.groups import by_range, by_value
from mia_engine.data.withheld import Holders, withheld_number


def named(header, values, rows, holders=None):
    """How many of a column's values keep their names."""
    groups = by_value(pd.Series(np.repeat(values, rows), name=header), 1, holders or Holders())
    assert len(groups.names) == len(values)
    return sum(withheld_number(one) is None for one in groups.names)


def words(count):
    return [f"v{at}" for at in range(count)]


@pytest.mark.parametrize(
    ("header", "values", "rows", "expected"),
    [
        ("ward", words(20), 5, 20),
        ("ward", words(3), [4, 5, 6], 2),
        ("ward_name", words(12), 30, 12),
        ("student", words(2), 30, 2),
        ("hospital", words(26), 100, 26),
        ("who", words(26), 60, 0),
        ("who", words(150), 200, 0),
        ("who", words(150), [500] + [8] * 149, 0),
        ("country", words(150), [5000] + [8] * 149, 1),
        ("Full name", words(10), 200, 0),
        ("age", range(18, 90), 20, 72),
        ("born", range(1940, 2000), 20, 60),
        ("number", range(70_001, 70_151), 20, 0),
        ("patient_no", range(150), 20, 0),
    ],
)
def test_where_people_are_not_named(header, values, rows, expected):
    assert named(header, values, rows) == expected


def test_named_people_are_counted():
    assert named("town", words(150), 10, Holders(np.arange(1500) // 2)) == 150
    assert named("town", words(3), 400, Holders(np.arange(1200) // 100)) == 0


def test_neither_order_nor_number_follows_from_a_withheld_value():
    groups = by_value(pd.Series(["z", "a", *"mmmmm"], name="x"), 1, Holders())
    assert groups.names == ("x is m", "x is withheld value 1", "x is withheld value 2")
    assert groups.codes[:3].tolist() == [1, 2, 0]


def test_a_sample_keeps_the_names_of_the_whole():
    groups = by_value(pd.Series(["z", "a", *"mmmmm"], name="x"), 1, Holders())
    [sample] = Groupings([Grouping("x", groups)], [], {}).among(np.array([1, 2])).each
    assert sample.groups.names == ("x is m", "x is withheld value 2")
    assert sample.groups.codes.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (np.arange(18, 90), "x up to 35"),
        (np.arange(1940, 2012), "x up to 1957"),
        (np.arange(41_234, 47_000), "x up to about 42700"),
        (np.arange(7_000_001, 7_000_151), "x in range 1 of 4"),
    ],
)
def test_no_range_ends_at_one_persons_number(cells, first):
    groups = by_range(pd.Series(cells, name="x"), 4, 1)
    assert groups.names[0] == first
    assert np.bincount(groups.codes) == pytest.approx(len(cells) / 4, abs=1)
