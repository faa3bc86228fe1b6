"""The attacker's own trees, which show where a model of their kind would divide the records.

They learn from random parts of the records, and never see the target or who its members are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Self

import numpy as np

from mia_engine.core.seeds import stream

_BOOSTED_TREES = 100
_FEWEST_ROUNDS = 3
# So many of a forest's trees take about as long as one booster.
_TREES_FOR_A_BOOSTER = 25


@dataclass(frozen=True)
class Leaves:
    """`reached` has each record's leaf in each tree.

    A tree's leaves are numbered from its place in `starts` among all of the `weights`. A leaf
    weighs one over its number of records.
    """

    reached: np.ndarray
    starts: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, trees: Iterator[np.ndarray]) -> Self:
        each = [one.astype(np.min_scalar_type(one.max())) for one in trees]
        sizes = [np.bincount(one) for one in each]
        starts = np.cumsum([0, *map(len, sizes[:-1])], dtype=np.int32)
        return cls(np.column_stack(each), starts, 1 / np.maximum(1, np.concatenate(sizes)))

    def take(self, places: np.ndarray) -> Self:
        return replace(self, reached=self.reached[places])

    @property
    def numbered(self) -> np.ndarray:
        """As `reached`, with no number in two trees."""
        return self.reached.astype(np.int32) + self.starts


def grown(
    kind: str, rows: np.ndarray, labels: np.ndarray, classifies: bool, effort: int, seed: int
) -> Leaves:
    """The leaves of `effort` boosters, or of a forest that takes about as long."""
    classes, rng = 0, stream(seed, kind)
    if classifies:
        present, labels = np.unique(labels, return_inverse=True)
        classes = len(present)
    if kind == "forest":
        return Leaves.of(_forest(rows, labels, classes, effort * _TREES_FOR_A_BOOSTER, rng))
    return Leaves.of(_boosted(rows, labels, classes, effort, rng))


@cache
def can_boost() -> bool:
    """LightGBM does not load on a Mac that lacks libomp."""
    try:
        import_module("lightgbm")
    except (ImportError, OSError):
        return False
    return True


def _boosted(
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


def _forest(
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
