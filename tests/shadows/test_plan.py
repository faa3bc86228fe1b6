import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mia_engine.shadows.plan import shadow_membership


def test_shadows_come_in_complementary_halves():
    plan = shadow_membership(101, 50, 32, 0)
    assert (plan[::2] != plan[1::2]).all()
    assert (plan[:16] == shadow_membership(101, 50, 16, 0)).all()


@given(st.integers(4, 90), st.integers(4, 90), st.integers(2, 16))
def test_every_record_has_two_shadows_on_each_side(members, others, pairs):
    inside = shadow_membership(members + others, members, 2 * pairs, 0).sum(axis=0)
    assert 2 <= inside.min() <= inside.max() <= 2 * pairs - 2
    assert np.ptp(inside) <= 1


def test_shadows_of_an_uneven_split_are_the_size_of_the_target():
    assert set(shadow_membership(100, 80, 16, 0).sum(axis=1)) == {80}
