"""Correcting a score on one half of the records, to judge the other half by.

Shadows teach the wrong lesson if their generator is unlike the true one, or if the release was
filtered afterwards, so that its members stand in holes. Known members show that.
"""

import numpy as np
from scipy.special import expit

from mia_engine.metrics.curve import unit_ranks
from mia_engine.synthesis.signals.reading import NEARNESS

_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
# How far the weights may stray from the uncorrected score, by their prior's standard deviation.
_FREEDOMS = (0.03, 0.1, 0.3, 1.0)
# The log-odds by which a correction must explain the half better than none.
_MARGIN = 2.0


def standardised(values: np.ndarray) -> np.ndarray:
    return np.asarray((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9))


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
    bent = [unit_ranks(one) for one in (nearness, nearness - crowding[:, 0])]
    steps = [np.clip((one - knot) / 0.2, -0.5, 0.5) for one in bent for knot in _KNOTS]
    extra = standardised(np.column_stack([signals, apart, crowding, *steps]).astype(float))
    features = np.column_stack([np.ones(len(first)), standardised(first), np.clip(extra, -4, 4)])
    values = first.copy()
    for judged in (halves == 0, halves == 1):
        weights = _weights(features[~judged], member[~judged])
        if weights is not None and judged.any():
            ranks = unit_ranks(features[judged] @ weights) * judged.sum() - 0.5
            values[judged] = np.interp(ranks, np.arange(judged.sum()), np.sort(first[judged]))
    return values


def _weights(features: np.ndarray, member: np.ndarray) -> np.ndarray | None:
    """Those of the likeliest correction, or None if the uncorrected score does about as well."""
    if member.all() or not member.any():
        return None
    plain, _ = _fitted(features[:, :2], member, np.ones(2))
    priors = [np.append([1, 1], np.full(features.shape[1] - 2, one)) for one in _FREEDOMS]
    evidence, weights = max((_fitted(features, member, one) for one in priors), key=lambda f: f[0])
    return weights if evidence > plain + _MARGIN else None


def _fitted(
    features: np.ndarray, member: np.ndarray, prior: np.ndarray
) -> tuple[float, np.ndarray]:
    """A logistic regression's log marginal likelihood, by Laplace's method, and its weights."""
    from sklearn.linear_model import LogisticRegression

    scaled = features * prior
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(scaled, member)
    weights, odds = model.coef_[0], model.decision_function(scaled)
    curvature = (scaled.T * expit(odds) * expit(-odds)) @ scaled + np.eye(len(prior))
    misfit = np.logaddexp(0, np.where(member, -odds, odds)).sum() + weights @ weights / 2
    return float(-misfit - np.linalg.slogdet(curvature)[1] / 2), weights * prior
