"""Each shadow table in turn plays the release, and classifiers learn to read membership from it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mia_engine.attacks.rounds import scores_after, staged_odds
from mia_engine.attacks.sides import MOST_EXAMPLES, Side, left_out, side
from mia_engine.core.seeds import subseed
from mia_engine.shadows.cache import Cache

_PRIOR_SHADOWS = 8
# Part of the key in the cache. Raise it when the same readings would give other scores.
_METHOD = "stacked tables 1"


def learned_odds(
    released: np.ndarray,
    readings: np.ndarray,
    member: np.ndarray,
    crowding: np.ndarray,
    rounds: int,
    seed: int,
    cache: Cache | None = None,
) -> np.ndarray:
    """Each record's log-odds of being a member. `member` says who is in which shadow."""
    inputs = (released, readings, member, crowding, seed)
    return scores_after(rounds, partial(_fit, *inputs), cache, (_METHOD, MOST_EXAMPLES, *inputs))


def _fit(
    released: np.ndarray,
    readings: np.ndarray,
    member: np.ndarray,
    crowding: np.ndarray,
    seed: int,
    stops: Sequence[int],
) -> np.ndarray:
    """The mean of a linear model's log-odds and a booster's, after each of the `stops` rounds."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    played = min(len(member), max(2, MOST_EXAMPLES // member.shape[1]))
    each = [
        _described(released[:, at], readings[:, :, at], member, played)
        for at in range(released.shape[1])
    ]
    examples = np.hstack([*(one for one, _ in each), np.tile(crowding, (played, 1))])
    asked = np.hstack([*(one for _, one in each), crowding])
    centre, scale = examples.mean(axis=0), examples.std(axis=0) + 1e-6
    examples, asked = (np.clip((one - centre) / scale, -8, 8) for one in (examples, asked))
    boosting = HistGradientBoostingClassifier(
        max_iter=stops[-1],
        learning_rate=0.08,
        max_features=0.3,
        max_depth=4,
        max_bins=63,
        min_samples_leaf=min(50, max(1, member.size // 20)),
        l2_regularization=10,
        early_stopping=False,
        random_state=subseed(seed, "stacked tables"),
    )
    linear = LogisticRegression(C=0.01, max_iter=1000)
    labels = member[:played].ravel()
    boosted = staged_odds(boosting.fit(examples, labels), asked, stops)
    return np.asarray((boosted + linear.fit(examples, labels).decision_function(asked)) / 2)


def _described(
    released: np.ndarray, shadows: np.ndarray, member: np.ndarray, played: int
) -> tuple[np.ndarray, np.ndarray]:
    """One signal's features: in the first `played` shadows, end to end, and in the release."""
    # A guessed generator may be more faithful than the true one, or less, for all records alike.
    shadows = shadows - shadows.mean(axis=1, keepdims=True, dtype=float)
    inside, out, each = side(shadows, member), side(shadows, ~member), []
    for shadow, own in enumerate(shadows[:played]):
        as_in, as_out = left_out(shadows, member, shadow)
        each.append(_features(own, inside.without(as_in), out.without(as_out)))
    return np.vstack(each), _features(released - released.mean(dtype=float), inside, out)


def _features(signal: np.ndarray, inside: Side, out: Side) -> np.ndarray:
    gap, residual = inside.mean - out.mean, signal - (inside.mean + out.mean) / 2
    scatter, count = inside.scatter + out.scatter, inside.count + out.count - 2
    common = scatter.sum() / max(1, count.sum()) + 1e-9
    variance = (scatter + _PRIOR_SHADOWS * common) / (count + _PRIOR_SHADOWS)
    columns = [signal, residual / np.sqrt(variance), gap * residual / variance]
    return np.column_stack(columns).astype(np.float32)
