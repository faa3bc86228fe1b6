"""scikit-learn's k-nearest neighbours, with default parameters."""

import numpy as np
from sklearn.neighbors import KDTree, KNeighborsClassifier

from mia_engine.attacks.ensemble.candidates.catalogue import Margin

_NEIGHBOURS = 5
_LEAF_SIZE = 30
_MAX_TREE_COLUMNS = 15


def fit_knn(x: np.ndarray, y: np.ndarray, seed: int) -> Margin | None:
    """The share of members among the five nearest rows, less one half."""
    if len(x) < _NEIGHBOURS:
        return None
    # Which of several equally near rows count depends on the search, so choose it as
    # KNeighborsClassifier does: by brute force for few rows or many columns, else by a k-d tree.
    if len(x) // 2 <= _NEIGHBOURS or x.shape[1] > _MAX_TREE_COLUMNS:
        model = KNeighborsClassifier().fit(x, y)
        return lambda rows: model.predict_proba(rows)[:, 1] - 0.5
    tree = KDTree(x, leaf_size=_LEAF_SIZE)
    return lambda rows: y[tree.query(rows, _NEIGHBOURS, return_distance=False)].mean(axis=1) - 0.5
