"""Expectation propagation (Minka, 2001), for unknowns that are each 0 or 1."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from mia_engine.attacks.equations.least_squares import Estimates, Step
from mia_engine.attacks.equations.prior import Prior

# How much of each round's change is taken.
_PACE = 0.8
# The rounds end below this mean variance of the chances, or this mean change in them.
_DECIDED, _STILL = 1e-4, 0.004


def rounds(step: Step, prior: Prior, chances: np.ndarray) -> Iterator[tuple[np.ndarray, Estimates]]:
    """Each round's log-likelihood ratios, with the least squares that gave them.

    `chances` are the records' own priors. A round replaces each by the Gaussian that best stands
    in for its 0 or 1. The rounds end when nearly every record is decided, or when nothing changes.
    """
    mean, variance = chances + prior.missing, chances * (1 - chances) + prior.blur
    before = chances
    while True:
        found = step(mean, variance)
        estimate, doubt = found.estimate - prior.missing, found.doubt
        evidence = (estimate - 0.5) / (doubt + prior.blur)
        yield evidence, found
        chance = expit(logit(chances) + evidence)
        if (chance * (1 - chance)).mean() < _DECIDED or abs(chance - before).mean() < _STILL:
            return
        before = chance
        blurred = prior.blur / (prior.blur + doubt)
        centre = chance + blurred * (estimate - chance)
        spread = prior.blur * (1 - blurred) + chance * (1 - chance) * (1 - blurred) ** 2
        # A prior that is vaguer than what the equations say would have its mean far away.
        spread = np.maximum(spread, np.minimum(1e-6, doubt / 10))
        fitted = 1 / np.clip(1 / spread - 1 / doubt, 0.125 / (0.25 + prior.blur), 1e6)
        mean += _PACE * (prior.missing + centre + fitted * (centre - estimate) / doubt - mean)
        variance += _PACE * (fitted - variance)
