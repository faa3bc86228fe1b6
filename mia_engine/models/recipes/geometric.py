"""Models that work with distances and margins between standardised records."""

from typing import Any, Literal

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores
from mia_engine.core.settings import Settings, setting
from mia_engine.models.defences import Defence, stronger_l2
from mia_engine.models.recipe import Guess, Job, Recipe
from mia_engine.models.recipes.estimators import EstimatorTrainer

# The whole kernel of so many rows takes 200 MB, as libsvm's cache does.
_MOST_KERNEL_ROWS = 5000


class LinearSettings(Settings):
    c: float = setting(
        1.0,
        "How closely to fit the training rows: the inverse of the L2 penalty.",
        stops=(0.0001, 0.001, 0.01, 0.1, 0.3, 1, 3, 10, 100, 1000, 10_000),
        high=1e6,
        label="C",
        main=True,
    )


class SvmSettings(LinearSettings):
    gamma: float = setting(
        1.0,
        "How narrow the kernel is, as a multiple of scikit-learn's choice. Narrow memorises more.",
        stops=(0.01, 0.1, 0.3, 1, 3, 10, 30, 100),
        main=True,
    )


class RidgeSettings(Settings):
    l2: float = setting(
        1.0,
        "The penalty on large coefficients. Less overfits more.",
        stops=(0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_000),
        low=1e-9,
        high=1e9,
        label="Penalty λ",
        main=True,
    )


class NeighbourSettings(Settings):
    neighbours: int = setting(
        5,
        "How many training records vote. A member is its own nearest neighbour.",
        stops=(1, 2, 3, 5, 10, 20, 50, 100),
        high=1000,
        main=True,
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

    class ScaledSVC(SVC):
        def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
            self.gamma = settings.gamma / (X.shape[1] * X.var() or 1.0)
            return super().fit(X, y)

    return ScaledSVC(C=settings.c, random_state=job.seed)


def _quick_svm(settings: SvmSettings, job: Job) -> Any:
    from mia_engine.models.recipes.kernel_svm import KernelSvm

    fits = len(job.rows) <= _MOST_KERNEL_ROWS
    return KernelSvm(settings.c, settings.gamma, job.seed) if fits else _svm(settings, job)


def _neighbours(settings: NeighbourSettings, job: Job) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    if settings.neighbours > len(job.rows):
        raise InputError(
            f"model.neighbours is {settings.neighbours}, "
            f"but there are only {len(job.rows)} training records."
        )
    return KNeighborsClassifier(settings.neighbours, weights=settings.weights)


def _neighbour_votes(estimator: Any, rows: np.ndarray) -> ClassScores:
    return ClassScores.from_probabilities(estimator.predict_proba(rows), estimator.n_neighbors)


SMALLER_C = Defence(
    "Stronger regularisation: C {}", "c", lambda c, _: [max(1e-4, c / by) for by in (10, 100)]
)
MORE_NEIGHBOURS = Defence(
    "Stronger regularisation: {} neighbours",
    "neighbours",
    lambda count, rows: [count * by for by in (3, 8) if count * by <= min(1000, 0.8 * rows)],
)

LOGISTIC_REGRESSION = Recipe(
    "logistic-regression",
    "Logistic regression",
    "A weighted sum of the columns. It leaks little unless there are many columns for few rows.",
    LinearSettings,
    EstimatorTrainer(_logistic),
    lambda _, shape: 0.02 + 3e-8 * shape.rows * shape.columns * shape.classes,
    defences=(SMALLER_C,),
    strength="c",
    guesses=(
        Guess("smooth", first=True),
        Guess("smooth", {"c": 100}),
        Guess("smooth", {"c": 0.03}),
    ),
)
RIDGE = Recipe(
    "ridge",
    "Ridge regression",
    "A weighted sum of the columns that predicts a number.",
    RidgeSettings,
    EstimatorTrainer(_ridge),
    lambda _, shape: 0.003 + 1e-9 * shape.rows * shape.columns**2,
    classifies=False,
    regresses=True,
    defences=(stronger_l2(1.0, 1000.0),),
    strength="l2",
    guesses=(Guess("smooth", first=True), Guess("smooth", {"l2": 100})),
)
KNN = Recipe(
    "knn",
    "Nearest neighbours",
    "Keeps the training records, and lets the nearest ones vote.",
    NeighbourSettings,
    EstimatorTrainer(_neighbours, _neighbour_votes),
    lambda _, shape: 0.02 + shape.rows**2 * (1e-8 + 1e-10 * shape.columns),
    stores_rows=True,
    defences=(MORE_NEIGHBOURS,),
    strength="neighbours",
    guesses=(
        Guess("local", {"neighbours": 10, "weights": "distance"}, first=True),
        Guess("local"),
    ),
)
SVM = Recipe(
    "svm",
    "Support vector machine",
    "An RBF-kernel machine. Its decision values are read as logits.",
    SvmSettings,
    EstimatorTrainer(_svm),
    lambda _, shape: 0.02 + shape.rows**2 * (8e-8 + 1e-9 * shape.columns),
    train_to_ask=EstimatorTrainer(_quick_svm),
    stores_rows=True,
    defences=(SMALLER_C,),
    strength="c",
    guesses=(
        Guess("local", {"c": 10, "gamma": 10}),
        Guess("smooth"),
        Guess("smooth", {"c": 10}),
    ),
)
