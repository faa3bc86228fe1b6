"""Correcting a score on one half of the records, to judge the other half by.

Shadows teach the wrong lesson if their generator is unlike the true one, or if the release was
filtered afterwards, so that its members stand in holes. Known members show that.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from mia_engine.metrics.curve import unit_ranks
from mia_engine.synthesis.signals.reading import NEARNESS

# A hole can end at any distance, so nearness is also given as steps, between these ranks.
_KNOTS = (0, 0.3, 0.55, 0.7, 0.8, 0.88, 0.95, 1)
# How far the weights may stray from the uncorrected score, by their prior's standard deviation.
_FREEDOMS = (0.03, 0.1, 0.3)
# The log-odds by which a correction must explain the half better than none.
_MARGIN = 1.5
_MOST_FITTED = 20_000


def corrected(
    first: np.ndarray,
    signals: np.ndarray,
    apart: np.ndarray,
    crowding: np.ndarray,
    halves: np.ndarray,
    member: np.ndarray,
) -> np.ndarray:
    """The `first` scores of each half, dealt out again in the order that the other half teaches.

    `apart` is how far each of the release's `signals` lies from its mean in the shadows. Any
    records beyond those of `member` are only known to the attacker, and get no score.
    """
    first, signals, apart, crowding = (
        one[: len(member)] for one in (first, signals, apart, crowding)
    )
    nearness = signals[:, NEARNESS]
    ranks = [unit_ranks(one) for one in (nearness, nearness - crowding[:, 0])]
    steps = [np.clip(one, low, high) for one in ranks for low, high in pairwise(_KNOTS)]
    features = np.column_stack([first, *steps, signals, apart, crowding])
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    features[:, 1:] = np.clip(features[:, 1:], -5, 5)
    features = np.column_stack([np.ones(len(first)), features])
    values = first.copy()
    for judged in (halves == 0, halves == 1):
        known = np.flatnonzero(~judged)
        known = known[np.argsort(first[known], kind="stable")][:: 1 + len(known) // _MOST_FITTED]
        weights = _weights(features[known], member[known], len(steps))
        if weights is not None and judged.any():
            taught = (features[judged, : len(weights)] * weights).sum(axis=1)
            places = unit_ranks(taught) * judged.sum() - 0.5
            values[judged] = np.interp(places, np.arange(judged.sum()), np.sort(first[judged]))
    return values


def _weights(features: np.ndarray, member: np.ndarray, steps: int) -> np.ndarray | None:
    """Those of the likeliest correction, or None if the uncorrected score does about as well.

    A correction uses the `steps` alone, which come after the constant and the score, or all.
    """
    if member.all() or not member.any():
        return None
    plain, (_, slope) = _fitted(features[:, :2], member, np.ones(2))
    if slope < 0:
        plain = min(plain, _fitted(features[:, :1], member, np.ones(1))[0] - 2 * _MARGIN)
    fits = (
        _fitted(features[:, : 2 + count], member, np.append([1, 1], np.full(count, freedom)))
        for count in (steps, features.shape[1] - 2)
        for freedom in _FREEDOMS
    )
    evidence, weights = max(fits, key=lambda fit: fit[0])
    return weights if evidence > plain + _MARGIN else None


def _fitted(
    features: np.ndarray, member: np.ndarray, prior: np.ndarray
) -> tuple[float, np.ndarray]:
    """A logistic regression's log marginal likelihood, by Laplace's method, and its weights."""
    from sklearn.linear_model import LogisticRegression

    scaled = features * prior
    model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(scaled, member)
    weights, odds = model.coef_[0], model.decision_function(scaled)
    curvature = (scaled.T * expit(odds) * expit(-odds)) @ scaled + np.eye(len(prior))
    misfit = np.logaddexp(0, np.where(member, -odds, odds)).sum() + weights @ weights / 2
    return float(-misfit - np.linalg.slogdet(curvature)[1] / 2), weights * prior
