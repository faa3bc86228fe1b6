"""scikit-learn's RBF machine, with its kernel worked out by matrix products.

libsvm takes one pair of rows at a time, which is several times as slow on many columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

_CELLS_AT_ONCE = 4_000_000


@dataclass
class KernelSvm:
    """`width` is γ, as a multiple of scikit-learn's choice."""

    c: float
    width: float
    seed: int

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        self._rows, self._gamma = rows, self.width / (rows.shape[1] * rows.var() or 1.0)
        self._machine = SVC(C=self.c, kernel="precomputed", random_state=self.seed)
        self._machine.fit(rbf_kernel(rows, gamma=self._gamma), labels)
        return self

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        # A product rounds a row by its position, and equal rows must get equal answers.
        first: dict[bytes, int] = {}
        like = [first.setdefault(row.tobytes(), at) for at, row in enumerate(rows)]
        distinct, which = np.unique(like, return_inverse=True)
        blocks = np.array_split(distinct, 1 + len(distinct) * len(self._rows) // _CELLS_AT_ONCE)
        kernels = (rbf_kernel(rows[block], self._rows, self._gamma) for block in blocks)
        return np.concatenate([self._machine.decision_function(one) for one in kernels])[which]
