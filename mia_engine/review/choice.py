"""Widening a share's interval, for what its own calculation did not allow for."""

import math
from statistics import NormalDist

from mia_engine.review.result.attacks import Estimate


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
