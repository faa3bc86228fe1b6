"""Predictions for two groups that were not drawn alike."""

import numpy as np
import pandas as pd
from scipy.special import expit


def shifted(
    seed: int, each: int = 1000, shift: float = 0.0, wrong: float = 0.0, lift: float = 0.0
) -> pd.DataFrame:
    """The outputs of a model that saw neither group, unless there is a `lift`.

    `shift` widens the members' features, and `wrong` flips a share of the others' labels.
    """
    rng, member = np.random.default_rng(seed), np.arange(2 * each) < each
    x = rng.normal(size=(2 * each, 3)) * np.where(member, 1 + shift, 1)[:, None]
    label = rng.random(2 * each) < expit(4 * x[:, 0])
    label ^= ~member & (rng.random(2 * each) < wrong)
    prob = expit(4 * x[:, 0] + lift * member * (2 * label - 1))
    return pd.DataFrame(x).add_prefix("x").assign(member=member, label=label * 1, prob=prob)
