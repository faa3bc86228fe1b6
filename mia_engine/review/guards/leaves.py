"""Whether the records reach the leaves of a model's trees in which its training rows lay."""

import numpy as np

from mia_engine.models.trees import Trees

# A student of made-up rows has some leaves that no real record reaches.
_MUCH = 0.1
_MOST_TREES = 100


def unreached(trees: Trees, places: np.ndarray) -> float:
    """The share of the training weight in leaves that no record reaches, or 0 if that is little.

    A few records miss many leaves by chance: about as much weight as the share of them that are
    alone in their leaf (Good, 1953).
    """
    sizes = trees.sizes[:_MOST_TREES]
    weights = np.concatenate(sizes)
    places = places[:, : len(sizes)] + np.cumsum([0, *map(len, sizes[:-1])])
    holders = np.bincount(places.ravel(), minlength=len(weights))
    missed = weights[holders == 0].sum() / (weights.sum() or 1)
    return float(missed) if missed > _MUCH + 3 * (holders[places] == 1).mean() else 0.0
