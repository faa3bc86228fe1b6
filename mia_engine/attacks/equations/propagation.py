"""Expectation propagation (Minka, 2001), for unknowns that are each 0 or 1."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from mia_engine.attacks.equations.least_squares import Said, Step
from mia_engine.attacks.equations.prior import Prior

# How much of each round's change is taken.
_PACE = 0.8
_DECIDED = 1e-4
_STILL = 0.004


def rounds(step: Step, prior: Prior, chances: np.ndarray) -> Iterator[tuple[np.ndarray, Said]]:
    """Each round's log-likelihood ratios, with the least squares that gave them.

    `chances` are the records' own priors. A round replaces each by the Gaussian that best stands
    in for its 0 or 1. The rounds end when nearly every record is decided, or when nothing changes.
    """
    mean, variance = chances + prior.missing, chances * (1 - chances) + prior.blur
    before = chances
    while True:
        found = step(mean, variance)
        said, doubt = found.said - prior.missing, found.doubt
        evidence = (said - 0.5) / (doubt + prior.blur)
        yield evidence, found
        chance = expit(logit(chances) + evidence)
        if (chance * (1 - chance)).mean() < _DECIDED or abs(chance - before).mean() < _STILL:
            return
        before = chance
        blurred = prior.blur / (prior.blur + doubt)
        centre = chance + blurred * (said - chance)
        spread = prior.blur * (1 - blurred) + chance * (1 - chance) * (1 - blurred) ** 2
        # A prior that is vaguer than what the equations say would have its mean far away.
        spread = np.maximum(spread, np.minimum(1e-6, doubt / 10))
        fitted = 1 / np.clip(1 / spread - 1 / doubt, 0.125 / (0.25 + prior.blur), 1e6)
        mean += _PACE * (prior.missing + centre + fitted * (centre - said) / doubt - mean)
        variance += _PACE * (fitted - variance)
