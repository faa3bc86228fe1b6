"""Our own attack on a generative model, which needs no shadow and never sees membership.

Most of a token's gain on the base model is the model learning the subject, and members and
non-members share that. So the gain is taken in two parts, and from each is subtracted what the
other texts lead one to expect:

- the gain *everywhere*. Tuning makes a rare word likelier in any context, but only if a training
  text held it;
- the gain *here*, in this context, beyond that.

Each part is summed over the text. The first counts only as far as it agrees with the second, since
under LoRA, which leaves the vocabulary's weights alone, it is mostly noise.
"""

import numpy as np

from mia_engine.core.seeds import stream, subseed
from mia_engine.core.tokens import TokenScores
from mia_engine.metrics.people import random_folds

_MOST_FITTED = 100_000
# A token's mean in other texts is shrunk toward the overall mean, as if by so many more texts.
_PRIOR = 2
# From this correlation between the two parts, they weigh the same.
_FULL_AGREEMENT = 0.15


def calibrated(tokens: TokenScores, person: np.ndarray | None, seed: int) -> np.ndarray:
    """A score for each text. A person's texts are no yardstick for each other."""
    has_tokens = tokens.lengths > 0
    text = np.nonzero(tokens.scored[has_tokens])[0]
    here, *everywhere = (
        standard(np.bincount(text, one) / np.sqrt(tokens.lengths[has_tokens]))
        for one in residuals(tokens, person, seed)
    )
    scores = np.full(len(has_tokens), np.nan)
    scores[has_tokens] = here + sum(
        one * np.clip(np.mean(one * here) / _FULL_AGREEMENT, 0, 1) for one in everywhere
    )
    return scores


def residuals(tokens: TokenScores, person: np.ndarray | None, seed: int) -> list[np.ndarray]:
    """What is unexpected in each part of the gain, for every scored token in order."""
    base, scored = tokens.base, tokens.scored
    assert base is not None and tokens.pieces is not None
    text, place = np.nonzero(scored)
    owner = text if person is None else person[text]
    token = tokens.pieces[scored].astype(np.int64)
    before = np.where(place > 0, np.roll(token, 1), len(tokens.spellings))
    pair = np.unique(before * (len(tokens.spellings) + 1) + token, return_inverse=True)[1]
    here = (tokens.log_probs - base.log_probs)[scored].astype(float)
    others = _among_others(token, owner, here)[1]
    features = [base.log_probs[scored], others, place]
    everywhere = None
    if tokens.usual is not None and base.usual is not None:
        everywhere = (tokens.usual - base.usual)[scored].astype(float)
        here = here - everywhere
        features += [everywhere, base.usual[scored]]
    for kind in (token, before, pair):
        features += _among_others(kind, owner, here)
    for own, theirs in ((tokens.entropy, base.entropy), (tokens.spread, base.spread)):
        if own is not None and theirs is not None:
            features += [theirs[scored], (own - theirs)[scored]]
    half = random_folds(owner, 2, stream(seed, "calibration"))
    left = here - _expected(np.column_stack(features), here, half, seed)
    size = _expected(np.column_stack(features), np.abs(left), half, seed)
    parts = [left / np.sqrt(np.maximum(size, 0.1 * np.abs(left).mean() + 1e-12))]
    if everywhere is not None and base.usual is not None:
        known = np.column_stack([base.usual[scored], others])
        # Halves by token, since a token's gain everywhere is the same in every text.
        surprise = everywhere - _expected(known, everywhere, token % 2, seed)
        own = np.bincount(token)[token] - others
        parts.append(surprise / (1 + others) / own)
    return parts


def _among_others(kind: np.ndarray, owner: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """For each token, the mean of other owners' values of its kind, and their count."""
    own = np.unique(owner * (kind.max() + 1) + kind, return_inverse=True)[1]
    count = np.bincount(kind)[kind] - np.bincount(own)[own]
    total = np.bincount(kind, values)[kind] - np.bincount(own, values)[own]
    return [(total + _PRIOR * values.mean()) / (count + _PRIOR), count]


def _expected(features: np.ndarray, values: np.ndarray, half: np.ndarray, seed: int) -> np.ndarray:
    """Each value as a regression predicts it that was fitted on the other half."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    expected = np.full(len(values), values.mean())
    for own in (half == 0, half == 1) if np.ptp(half) else ():
        fitted = stream(seed, "calibration rows").permutation(np.flatnonzero(~own))[:_MOST_FITTED]
        model = HistGradientBoostingRegressor(
            max_iter=60 if features.shape[1] > 2 else 30,
            learning_rate=0.15,
            max_depth=5 if features.shape[1] > 2 else 3,
            min_samples_leaf=40,
            early_stopping=False,
            random_state=subseed(seed, "calibration"),
        )
        expected[own] = model.fit(features[fitted], values[fitted]).predict(features[own])
    return expected


def standard(values: np.ndarray) -> np.ndarray:
    """The values on a scale that a target and its shadows share."""
    return np.asarray((values - values.mean()) / (values.std() or 1))
