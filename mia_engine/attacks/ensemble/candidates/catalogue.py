"""The classifiers by name: where each is implemented, and what it costs."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module

import numpy as np

from mia_engine.core.tested import is_tested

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
    kernel: str = ""

    def load(self) -> Fit:
        """Import the function that fits it: the public one, on an untested scikit-learn."""
        untested = self.module.startswith("private.") and not is_tested("scikit-learn")
        module = import_module(f"{__package__}.{'public' if untested else self.module}")
        fit = getattr(module, self.function)
        return partial(fit, kernel=self.kernel) if self.kernel else fit


CATALOGUE = {
    "random-forest": Classifier("private.trees", "fit_forest", 9, 100, scale_free=True),
    "gradient-boosting": Classifier("private.trees", "fit_boosting", 8, 80, scale_free=True),
    "logistic-regression": Classifier("private.unchecked", "fit_logistic", 1, 2),
    "decision-tree": Classifier("public", "fit_tree", 1.5, 7, scale_free=True),
    "knn": Classifier("private.unchecked", "fit_knn", 0.3, 5),
    "svc-rbf": Classifier("private.svc", "fit_svc", 0.3, 30, kernel="rbf"),
    "svc-sigmoid": Classifier("private.svc", "fit_svc", 0.3, 45, kernel="sigmoid"),
    "svc-poly": Classifier("private.svc", "fit_svc", 0.3, 50, kernel="poly"),
    "xgboost": Classifier("xgb", "fit_xgboost", 12, 35, scale_free=True),
    "network": Classifier("network", "fit_network", 37, 600),
}
CLASSIFIERS = tuple(CATALOGUE)


@cache
def why_missing(name: str) -> str:
    """Why a classifier cannot be used on this machine; or nothing, if it can."""
    try:
        CATALOGUE[name].load()
    # XGBoost raises a ValueError when its compiled part does not load, and torch an OSError.
    except (ImportError, OSError, ValueError) as error:
        if sys.platform == "darwin" and "libomp" in str(error):
            return "It needs the OpenMP library, which `brew install libomp` provides."
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        return f"Its library does not load: {first_line}."
    return ""


def max_iterations(rows: int) -> int:
    """The cap on an SVC's solver.

    Most fits take a few iterations a row, and the cubic kernel up to a few hundred. On
    robust-scaled heavy tails that kernel is so ill-conditioned that it may never finish.
    """
    return 2_000 * min(rows, 1_000)


def seconds(classifiers: Sequence[str], scalers: Sequence[str], fit_rows: int) -> float:
    """Rough one-core time to score one halving, for progress estimates."""
    total = 0.0
    for name in classifiers:
        kind = CATALOGUE[name]
        per_row = (kind.ms_at_1000 - kind.ms_at_50) / 950
        fits = min(len(scalers), 1) if kind.scale_free else len(scalers)
        total += fits * (kind.ms_at_50 + per_row * max(fit_rows - 50, 0))
    return total / 1000
