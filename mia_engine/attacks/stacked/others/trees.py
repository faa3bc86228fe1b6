"""The attacker's own trees, which show where a model of their kind would divide the records.

They learn from random halves of the records, and never see the target or who its members are.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

import numpy as np

_BOOSTED_TREES = 100
_FEWEST_ROUNDS = 3


@cache
def can_boost() -> bool:
    """LightGBM does not load on a Mac that lacks libomp."""
    try:
        import_module("lightgbm")
    except (ImportError, OSError):
        return False
    return True


def boosted_leaves(
    rows: np.ndarray, labels: np.ndarray, classes: int, models: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Each record's leaf, tree by tree, in boosters with LightGBM's defaults.

    `classes` is 0 for regression.
    """
    import lightgbm

    settings = {"verbosity": -1, "num_threads": 1, "force_col_wise": True}
    settings |= {"feature_pre_filter": False}
    task: dict[str, object] = {"objective": "binary" if classes else "regression"}
    rounds = _BOOSTED_TREES
    if classes > 2:
        task = {"objective": "multiclass", "num_class": classes}
        rounds = max(_FEWEST_ROUNDS, rounds // classes)
    binned = lightgbm.Dataset(rows, labels, params=settings)
    for _ in range(models):
        half = np.flatnonzero(rng.permutation(len(rows)) % 2 == 0)
        booster = lightgbm.train(
            settings | task, binned.subset(half.tolist()), rounds, keep_training_booster=True
        )
        leaves = booster.predict(rows, pred_leaf=True, num_threads=1)
        yield from np.reshape(leaves, (len(rows), -1)).T


def forest_leaves(
    rows: np.ndarray, labels: np.ndarray, classes: int, trees: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The same in a forest's fully grown trees, of which only one is held at a time."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    random = np.random.RandomState(rng.integers(2**31))
    for _ in range(trees):
        drawn = rng.permutation(len(rows))[: 1 + len(rows) // 3]
        tree = kind(max_features="sqrt" if classes else 0.5, random_state=random)
        with config_context(skip_parameter_validation=True):
            tree.fit(rows[drawn], labels[drawn], check_input=False)
        yield tree.tree_.apply(rows)


def numbered(each: Iterator[np.ndarray]) -> np.ndarray:
    """A column of leaves for each tree, with no number in two trees."""
    leaves = np.column_stack(list(each)).astype(np.int32)
    sizes = leaves.max(axis=0) + 1
    return np.asarray(leaves + (np.cumsum(sizes) - sizes).astype(np.int32))
