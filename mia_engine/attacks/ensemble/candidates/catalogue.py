"""The classifiers by name: where each is implemented, and what it costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np

Margin = Callable[[np.ndarray], np.ndarray]
"""A fitted classifier: scaled rows to margins, which are above 0 where it predicts "member"."""

Fit = Callable[[np.ndarray, np.ndarray, int], Margin | None]
"""Scaled rows, their membership and a seed to a fitted classifier; None if there is none."""


@dataclass(frozen=True)
class Classifier:
    """One kind of classifier, with one-core milliseconds for a fit of 50 and of 1,000 rows."""

    module: str
    function: str
    ms_at_50: float
    ms_at_1000: float
    scale_free: bool = False

    def load(self) -> Fit:
        """Import the function that fits it."""
        return getattr(import_module(f"{__package__}.{self.module}"), self.function)


CATALOGUE = {
    "random-forest": Classifier("trees", "fit_forest", 9, 100, scale_free=True),
    "gradient-boosting": Classifier("trees", "fit_boosting", 8, 80, scale_free=True),
    "logistic-regression": Classifier("logistic", "fit_logistic", 2, 4),
    "decision-tree": Classifier("trees", "fit_tree", 0.5, 6, scale_free=True),
    "knn": Classifier("neighbours", "fit_knn", 0.3, 4),
    "svc-rbf": Classifier("svc", "fit_rbf", 0.3, 30),
    "svc-sigmoid": Classifier("svc", "fit_sigmoid", 0.3, 45),
    "svc-poly": Classifier("svc", "fit_poly", 0.3, 50),
    "xgboost": Classifier("xgb", "fit_xgboost", 12, 35, scale_free=True),
    "network": Classifier("network", "fit_network", 37, 600),
}
CLASSIFIERS = tuple(CATALOGUE)


def seconds(classifiers: Sequence[str], scalers: Sequence[str], fit_rows: int) -> float:
    """Rough one-core time to score one halving, for progress estimates."""
    total = 0.0
    for name in classifiers:
        kind = CATALOGUE[name]
        per_row = (kind.ms_at_1000 - kind.ms_at_50) / 950
        fits = min(len(scalers), 1) if kind.scale_free else len(scalers)
        total += fits * (kind.ms_at_50 + per_row * max(fit_rows - 50, 0))
    return total / 1000
