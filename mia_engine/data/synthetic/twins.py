"""Telling a record that was filed twice from two people whose few columns happen to agree."""

import numpy as np
import pandas as pd

from mia_engine.core.seeds import stream
from mia_engine.metrics.curve import Roc

# The AUC with which common values must pick out the rows that have a twin.
_COMMONER = 0.7


def are_chance_twins(table: pd.DataFrame, identities: np.ndarray, member: np.ndarray) -> bool:
    """Whether equal rows are no likelier across the two groups than within one, and are plain ones.

    Chance repeats the rows whose every value is common. A fault in an export repeats any row.
    """
    sizes, inside = np.bincount(identities), np.bincount(identities, member)
    pairs, across = (sizes * (sizes - 1) / 2).sum(), (inside * (sizes - inside)).sum()
    if not across:
        return False
    expected = pairs * 2 * member.mean() * (1 - member.mean())
    if across > expected + 3 * np.sqrt(expected / 2):
        return False
    codes = [pd.factorize(one, use_na_sentinel=False)[0] for _, one in table.items()]
    has_twin, rng = sizes[identities] > 1, stream(0, "twins")
    shuffled = pd.DataFrame(np.column_stack([rng.permutation(one) for one in codes]))
    if shuffled.duplicated(keep=False).mean() >= has_twin.mean() / 2:
        return True
    commonness = np.sum([np.log(np.bincount(one)[one]) for one in codes], axis=0)
    return not has_twin.all() and Roc.of(has_twin, commonness).auc > _COMMONER
