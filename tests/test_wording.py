import pytest
from hypothesis import given
from hypothesis import strategies as st

from mia_engine.core.wording import (
    fine_percent,
    megabytes,
    number,
    number_with,
    percent,
    percent_with,
    points,
    two_digits,
)


@pytest.mark.parametrize(
    ("share", "words"),
    [(0, "0%"), (0.00012, "0.012%"), (0.0345, "3.5%"), (0.5, "50%"), (0.996, "99.6%"), (1, "100%")],
)
def test_a_fine_percent_reads_plainly_from_none_to_all(share, words):
    assert fine_percent(share) == words


def test_large_figures_are_written_out():
    assert [two_digits(one) for one in (99.7, -345.6, 12_345)] == ["100", "-350", "12,000"]
    assert megabytes(9_990_000) == "10 MB"


@given(st.floats(1e-4, 990_000))
def test_two_digits_stay_near_the_figure_and_have_no_exponent(value):
    words = two_digits(value)
    assert "e" not in words
    assert float(words.replace(",", "")) == pytest.approx(value, rel=0.05)


@given(st.floats(-0.00004, 0.00004))
def test_what_rounds_to_zero_has_no_sign(value):
    assert number(value) == "0.00"
    assert number(value, ".3f", signed=True) == "0.000"
    assert number(value, ".1%", signed=True) == "0.0%"
    assert number_with(value, (value, 0.1)) == "0.00 (0.00–0.10)"
    assert percent_with(value, (value, 0.1)) == "0% (0–10%)"
    assert points(value) == "0"


def test_a_negative_figure_has_a_true_minus():
    assert [number(-0.006), number(0.5, signed=True), percent(-0.2)] == ["−0.01", "+0.50", "−20%"]
    assert number_with(-0.1, (-0.3, 0.1)) == "−0.10 (−0.30 to 0.10)"
