"""Models that work with distances and margins between standardised records."""

from typing import Any, Literal

import numpy as np

from mia_engine.errors import InputError
from mia_engine.models.estimators import EstimatorTrainer, from_margins
from mia_engine.models.recipe import Job, Recipe
from mia_engine.settings import Settings, setting
from mia_engine.signals.outputs import Outputs


class LinearSettings(Settings):
    c: float = setting(
        1.0,
        "How closely to fit the training rows: the inverse of the L2 penalty.",
        stops=(0.0001, 0.001, 0.01, 0.1, 0.3, 1, 3, 10, 100, 1000, 10_000),
        high=1e6,
        label="C",
    )


class SvmSettings(LinearSettings):
    gamma: float = setting(
        1.0,
        "How narrow the kernel is, as a multiple of scikit-learn's choice. Narrow memorises more.",
        stops=(0.01, 0.1, 0.3, 1, 3, 10, 30, 100),
    )


class RidgeSettings(Settings):
    l2: float = setting(
        1.0,
        "The penalty on large coefficients. Less overfits more.",
        stops=(0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_000),
        low=1e-9,
        high=1e9,
        label="Penalty λ",
    )


class NeighbourSettings(Settings):
    neighbours: int = setting(
        5,
        "How many training records vote. A member is its own nearest neighbour.",
        stops=(1, 2, 3, 5, 10, 20, 50, 100),
        high=1000,
    )
    weights: Literal["uniform", "distance"] = setting(
        "uniform", "Whether nearer neighbours count for more, which gives members away."
    )


def _logistic(settings: LinearSettings, job: Job) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=settings.c, max_iter=1000, random_state=job.seed)


def _ridge(settings: RidgeSettings, _: Job) -> Any:
    from sklearn.linear_model import Ridge

    return Ridge(alpha=settings.l2)


def _svm(settings: SvmSettings, job: Job) -> Any:
    from sklearn.svm import SVC

    class ScaledKernel(SVC):
        def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
            self.gamma = settings.gamma / (X.shape[1] * X.var() or 1.0)
            return super().fit(X, y)

    return ScaledKernel(C=settings.c, random_state=job.seed)


def _neighbours(settings: NeighbourSettings, job: Job) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    if settings.neighbours > len(job.rows):
        raise InputError(
            f"model.neighbours is {settings.neighbours}, "
            f"but there are only {len(job.rows)} training records."
        )
    return KNeighborsClassifier(settings.neighbours, weights=settings.weights)


def _margins(estimator: Any, rows: np.ndarray) -> Outputs:
    return from_margins(estimator.decision_function(rows))


def _neighbour_votes(estimator: Any, rows: np.ndarray) -> Outputs:
    return Outputs.from_probabilities(estimator.predict_proba(rows), estimator.n_neighbors)


LOGISTIC_REGRESSION = Recipe(
    "logistic-regression",
    "Logistic regression",
    "A weighted sum of the columns. It leaks little unless there are many columns for few rows.",
    LinearSettings,
    EstimatorTrainer(_logistic, _margins),
    lambda _, shape: 0.02 + 3e-8 * shape.rows * shape.columns * shape.classes,
)
RIDGE = Recipe(
    "ridge",
    "Ridge regression",
    "A weighted sum of the columns that predicts a number.",
    RidgeSettings,
    EstimatorTrainer(_ridge, _margins),
    lambda _, shape: 0.003 + 1e-9 * shape.rows * shape.columns**2,
    classifies=False,
    regresses=True,
)
KNN = Recipe(
    "knn",
    "Nearest neighbours",
    "Keeps the training records, and lets the nearest ones vote.",
    NeighbourSettings,
    EstimatorTrainer(_neighbours, _neighbour_votes),
    lambda _, shape: 0.02 + shape.rows**2 * (1e-8 + 1e-10 * shape.columns),
    stores_rows=True,
)
SVM = Recipe(
    "svm",
    "Support vector machine",
    "An RBF-kernel machine. Its decision values are read as logits.",
    SvmSettings,
    EstimatorTrainer(_svm, _margins),
    lambda _, shape: 0.02 + shape.rows**2 * (8e-8 + 1e-9 * shape.columns),
    stores_rows=True,
)
