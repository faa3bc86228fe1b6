"""Whether a model's members reach the leaves of its trees, each of which was grown from some."""

import numpy as np

from mia_engine.models.trees import Trees

# Rounding in a file moves a few records across a threshold.
_FEW_LEAVES = 0.02
# Records like those that it was trained on, members or not, miss less of its weight than this.
_MOST_OF_THE_WEIGHT = 0.3
_MOST_TREES = 100


def unreached(trees: Trees, places: np.ndarray, member: np.ndarray, row_weight: float) -> float:
    """The share of the leaves that hold no member, or 0 if that is to be expected.

    It is expected of a student, whose members reach no more leaves than others do, and where the
    members are only a sample. In the first tree, a training row weighs about `row_weight`.
    """
    sizes = trees.sizes[:_MOST_TREES]
    grown = np.concatenate(sizes)
    starts = np.cumsum([0, *map(len, sizes[:-1])])
    places = places[:, : len(sizes)] + starts

    def missed(rows: np.ndarray) -> np.ndarray:
        return (np.bincount(places[rows].ravel(), minlength=len(grown)) == 0) & (grown > 0)

    own, others = np.flatnonzero(member), np.flatnonzero(~member)
    share = missed(own).sum() / (grown > 0).sum()
    if grown[missed(np.arange(len(member)))].sum() > _MOST_OF_THE_WEIGHT * grown.sum():
        return float(share)
    if share <= _FEW_LEAVES or sizes[0].sum() / row_weight > 1.1 * len(own):
        return 0.0
    count = min(len(own), len(others))
    by_own, by_others = missed(own[:count]), missed(others[:count])
    only_own, only_others = (by_others & ~by_own).sum(), (by_own & ~by_others).sum()
    # One record reaches a leaf in every tree, so leaves are far from independent.
    sure = only_own - only_others > 6 * np.sqrt(only_own + only_others)
    return float(share) if sure else 0.0
