"""The scores of a boosted classifier after any number of rounds, read from as few fits as can be.

The first rounds of a long fit are exactly those of a short one, so one fit serves a whole slider.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mia_engine.core.fingerprint import fingerprint
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.trainer import version_of

STOPS = (25, 50, 100, 150, 300, 600)

# Fits once, and returns a row of scores for each of these numbers of rounds, which ascend.
Fit = Callable[[Sequence[int]], np.ndarray]


def scores_after(rounds: int, fit: Fit, cache: Cache | None, inputs: Sequence[Any]) -> np.ndarray:
    """The scores after so many rounds. `inputs` are all that the fit depends on.

    An audit fits no more rounds than it needs. The first request for more fits every stop at once.
    """
    if cache is None or rounds not in STOPS:
        return np.asarray(fit([rounds])[0])
    versions = [version_of(name) for name in ("mia-dashboard", "numpy", "scikit-learn")]
    key, at = fingerprint(STOPS, versions, *inputs), STOPS.index(rounds)
    found = cache.remember(fingerprint(key, "first"), partial(fit, STOPS[: at + 1]))
    if at >= len(found):
        found = cache.remember(fingerprint(key, "all"), partial(fit, STOPS))
    return np.asarray(found[at])


def staged_odds(fitted: Any, asked: np.ndarray, stops: Sequence[int]) -> np.ndarray:
    """A fitted classifier's log-odds for the rows `asked`, after each of the `stops` rounds."""
    stages = enumerate(fitted.staged_decision_function(asked), 1)
    return np.array([odds.ravel() for rounds, odds in stages if rounds in stops])
