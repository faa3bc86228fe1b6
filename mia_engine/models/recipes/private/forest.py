"""scikit-learn's random forest, to the last digit, without its checks of every tree.

On a few thousand rows those take most of the time, so this calls the compiled builder directly.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from sklearn.tree._criterion import MSE, Gini
from sklearn.tree._splitter import BestSplitter
from sklearn.tree._tree import DepthFirstTreeBuilder, Tree

_INT32_MAX = 2**31 - 1


@dataclass
class QuickForest:
    """For dense, finite rows. The settings mean what they do in scikit-learn's forests."""

    regression: bool
    n_estimators: int
    random_state: int
    min_samples_leaf: int = 1
    max_depth: int | None = None
    max_features: Literal["sqrt"] | None = "sqrt"
    max_samples: float = 1.0

    def fit(self, rows: np.ndarray, truth: np.ndarray) -> Self:
        rows = np.ascontiguousarray(rows, dtype=np.float32)
        count, columns = rows.shape
        if self.regression:
            width = np.ones(1, dtype=np.intp)
            criterion = MSE(1, count)
        else:
            self.classes_, truth = np.unique(truth, return_inverse=True)
            width = np.array([len(self.classes_)], dtype=np.intp)
            criterion = Gini(1, width)
        labels = truth.astype(np.float64)[:, None]
        random, leaf = np.random.RandomState(self.random_state), self.min_samples_leaf
        tried = int(np.sqrt(columns)) if self.max_features else columns
        depth = self.max_depth or _INT32_MAX
        splitter = BestSplitter(criterion, tried, leaf, 0.0, random, None)
        builder = DepthFirstTreeBuilder(splitter, 2 * leaf, leaf, 0.0, depth, 0.0)
        self._trees = []
        for seed in random.randint(_INT32_MAX, size=self.n_estimators).tolist():
            random.seed(seed)
            drawn = random.randint(0, count, max(1, int(self.max_samples * count)))
            random.seed(seed)
            tree = Tree(columns, width, 1)
            builder.build(tree, rows, labels, np.bincount(drawn, minlength=count).astype(float))
            self._trees.append(tree)
        return self

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(rows, dtype=np.float32)
        return np.asarray(sum(tree.predict(rows) for tree in self._trees) / self.n_estimators)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """A regression's values."""
        return self.predict_proba(rows)[:, 0]

    def by_leaves(self, rows: np.ndarray) -> np.ndarray:
        """An order in which rows that share two trees' leaves stand together.

        They take much the same path through other trees, so the processor predicts their branches.
        """
        rows, first, last = np.ascontiguousarray(rows, np.float32), self._trees[0], self._trees[-1]
        return np.argsort(first.apply(rows) * last.node_count + last.apply(rows))
