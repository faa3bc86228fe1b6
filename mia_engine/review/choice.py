"""Widening a share's interval for what it did not allow for, and narrowing it with more records."""

import math
from statistics import NormalDist

from mia_engine.review.result.attacks import Estimate

_HOPELESS = 100


def best_of(attacks: int, found: Estimate) -> Estimate:
    """Lower a share's lower bound, so that it holds for all of the `attacks` at once (Bonferroni).

    The best of several looks better than it is. That only flatters, so the upper bound stands.
    """
    if attacks < 2:
        return found
    stretch = NormalDist().inv_cdf(0.025 / attacks) / NormalDist().inv_cdf(0.025)
    return found._replace(low=stretched(found, stretch).low)


def stretched(found: Estimate, times: float) -> Estimate:
    """Stretch both margins on the arcsine scale, where a share's error is the same at any size."""
    value, *ends = (math.asin(math.sqrt(min(1, max(0, one)))) for one in found)
    low, high = (min(math.pi / 2, max(0, value + times * (end - value))) for end in ends)
    return Estimate(found.value, math.sin(low) ** 2, math.sin(high) ** 2)


def growth_needed(margin: float, gap: float) -> float | None:
    """How many times as many records would shrink an interval's `margin` to this `gap`.

    It shrinks as their square root, if the figure itself stays put. None if that is hopeless.
    """
    factor = max(1.2, (margin / max(abs(gap), 1e-9)) ** 2)
    return factor if factor <= _HOPELESS else None
