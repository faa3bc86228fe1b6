"""Whether the members and non-members have more in common than two groups of strangers would."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from mia_engine.core.seeds import stream
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted
from mia_engine.metrics.curve import Roc

# The AUC with which common values must pick out the rows that have a twin.
_COMMONER = 0.7
_BY_CHANCE = 1e-4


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


def on_shared_values(
    table: pd.DataFrame, identities: np.ndarray | None, member: np.ndarray
) -> Iterator[Note]:
    """Note the columns whose rare values cross the groups, as when a synthetic table is one group.

    Rows that occur twice are left out, since they have a warning of their own.
    """
    single = ~pd.Index(identities).duplicated(keep=False)
    table, member, crossing = table[single], member[single], []
    for name, column in table.items():
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        in_pairs = np.bincount(codes, member)[np.bincount(codes) == 2]
        if across := int((in_pairs == 1).sum()):
            chance = 2 * member.mean() * (1 - member.mean())
            if bdtrc(across - 1, len(in_pairs), chance) * table.shape[1] < _BY_CHANCE:
                crossing.append(name)
    if crossing:
        yield (
            "groups-share-values",
            f"Non-members have the members’ rare values in {quoted(crossing, 5)}, far more often "
            "than strangers would. Check that both groups are real rows of different people, and "
            "that the synthetic table was not given as one of them.",
        )
