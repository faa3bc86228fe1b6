"""Each shadow in turn plays the target, and a classifier learns to read membership from them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.attacks.rounds import scores_after, staged_odds
from mia_engine.attacks.sides import MOST_EXAMPLES, Side, left_out, side
from mia_engine.attacks.stacked.features import excess_features, features, look_alikes
from mia_engine.attacks.stacked.others import FromOthers
from mia_engine.core.seeds import subseed

ROUNDS = 100
# Part of the key in the cache. Raise it when the same signals would give other features.
_METHOD = "stacked 1"

# The target's value for each record, and a row of the same for each shadow.
Signal = tuple[np.ndarray, np.ndarray]


def stacked_scores(
    evidence: Evidence,
    member: np.ndarray,
    signals: Sequence[Signal],
    rounds: int = ROUNDS,
    others: FromOthers | None = None,
) -> np.ndarray:
    """Each record's log-odds of being a member. `member` says who is in which shadow.

    Without what the `others` predict, a record is set against its nearest neighbours.
    """
    records = evidence.records
    labels, played = records.class_codes, max(2, MOST_EXAMPLES // records.audited)
    nearby = None if others else look_alikes(records.encoded, labels, records.person)
    settings = {
        # With the others, many features say nearly the same, and each split tries only some.
        "learning_rate": 0.1 if others else 0.07,
        "max_features": 0.3 if others else 1.0,
        "max_depth": 4,
        "min_samples_leaf": min(50, member.size // 20),
        "l2_regularization": 10,
        "early_stopping": False,
        "random_state": subseed(evidence.seed, "stacked"),
    }

    def fit(stops: Sequence[int]) -> np.ndarray:
        from sklearn.ensemble import HistGradientBoostingClassifier

        describe = partial(features, labels=labels, neighbours=nearby)
        each = [_described(signal, describe, member, played) for signal in signals]
        if others:
            excesses, predicted = ((one[0], one[1:]) for one in others.excess), others.predicted
            each += [_described(one, excess_features, member, played) for one in excesses]
            each.append((predicted[1:][:played].reshape(-1, 1), predicted[0][:, None]))
        examples, asked = zip(*each, strict=True)
        classifier = HistGradientBoostingClassifier(max_iter=stops[-1], **settings)
        classifier.fit(np.hstack(examples), member[:played].ravel())
        return staged_odds(classifier, np.hstack(asked), stops)

    beside = (others.predicted, others.excess) if others else (nearby,)
    inputs = (_METHOD, settings, played, labels, member, *chain(*signals), *beside)
    return scores_after(rounds, fit, evidence.cache(), inputs)


def _described(
    signal: Signal,
    describe: Callable[[np.ndarray, Side, Side], np.ndarray],
    member: np.ndarray,
    played: int,
) -> tuple[np.ndarray, np.ndarray]:
    """One signal's features: in the first `played` shadows, end to end, and in the target."""
    target, shadows = signal
    inside, out, each = side(shadows, member), side(shadows, ~member), []
    for shadow, own in enumerate(shadows[:played]):
        as_in, as_out = left_out(shadows, member, shadow)
        each.append(describe(own, inside.without(as_in), out.without(as_out)))
    return np.vstack(each), describe(target, inside, out)
