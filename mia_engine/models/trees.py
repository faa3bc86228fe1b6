"""Decision trees, and the models made of many."""

from typing import Any

import numpy as np

from mia_engine.models.estimators import EstimatorTrainer, from_margins
from mia_engine.models.recipe import Job, Recipe, Shape
from mia_engine.settings import Settings, setting
from mia_engine.signals.outputs import Outputs

_TREE_COUNTS = (1, 5, 10, 25, 50, 100, 200, 500, 1000)
_LEAF_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200)


class TreeSettings(Settings):
    max_depth: int = setting(
        0,
        "How many questions a tree may ask; 0 is no limit. Deeper memorises more.",
        stops=(1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 0),
        low=0,
        high=1000,
        zero="no limit",
    )
    min_samples_leaf: int = setting(
        1,
        "The fewest records in a leaf. Larger leaves hide each record in a crowd.",
        stops=_LEAF_SIZES,
        high=100_000,
        label="Smallest leaf",
    )


class ForestSettings(TreeSettings):
    trees: int = setting(100, "How many trees vote.", stops=_TREE_COUNTS, high=5000)


class BoostingSettings(Settings):
    trees: int = setting(
        100,
        "Rounds of boosting. Each fits the training rows closer.",
        stops=_TREE_COUNTS,
        high=5000,
    )
    max_depth: int = setting(6, "How many questions a tree may ask.", low=1, high=20)
    learning_rate: float = setting(
        0.1, "How much each round corrects.", stops=(0.001, 0.01, 0.03, 0.1, 0.3, 0.5, 1.0)
    )


class GradientBoostingSettings(BoostingSettings):
    min_samples_leaf: int = setting(
        20, "The fewest records in a leaf.", stops=_LEAF_SIZES, high=100_000, label="Smallest leaf"
    )


class XgboostSettings(BoostingSettings):
    learning_rate: float = setting(
        0.3, "How much each round corrects.", stops=(0.001, 0.01, 0.03, 0.1, 0.3, 0.5, 1.0)
    )
    l2: float = setting(
        1.0,
        "The penalty on large leaf values. More overfits less.",
        stops=(0, 0.1, 1, 3, 10, 30, 100, 1000),
        label="L2 penalty",
    )


def _tree(settings: TreeSettings, job: Job) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if job.classes else DecisionTreeRegressor)(
        max_depth=settings.max_depth or None,
        min_samples_leaf=settings.min_samples_leaf,
        random_state=job.seed,
    )


def _forest(settings: ForestSettings, job: Job) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return (RandomForestClassifier if job.classes else RandomForestRegressor)(
        n_estimators=settings.trees,
        max_depth=settings.max_depth or None,
        min_samples_leaf=settings.min_samples_leaf,
        random_state=job.seed,
    )


def _boosting(settings: GradientBoostingSettings, job: Job) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (HistGradientBoostingClassifier if job.classes else HistGradientBoostingRegressor)(
        max_iter=settings.trees,
        max_depth=settings.max_depth,
        learning_rate=settings.learning_rate,
        min_samples_leaf=settings.min_samples_leaf,
        # Early stopping would set members aside, and never train on them.
        early_stopping=False,
        random_state=job.seed,
    )


def _xgboost(settings: XgboostSettings, job: Job) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBClassifier if job.classes else XGBRegressor)(
        n_estimators=settings.trees,
        max_depth=settings.max_depth,
        learning_rate=settings.learning_rate,
        reg_lambda=settings.l2,
        random_state=job.seed,
        n_jobs=1,
    )


def _tree_votes(estimator: Any, rows: np.ndarray) -> Outputs:
    votes = getattr(estimator, "n_estimators", 1)
    return Outputs.from_probabilities(estimator.predict_proba(rows), votes)


def _boosted_margins(estimator: Any, rows: np.ndarray) -> Outputs:
    return from_margins(estimator.decision_function(rows))


def _xgboost_margins(estimator: Any, rows: np.ndarray) -> Outputs:
    return from_margins(estimator.predict(rows, output_margin=True))


def _boosted_seconds(settings: BoostingSettings, shape: Shape, per_tree: float) -> float:
    trees = settings.trees * (shape.classes if shape.classes > 2 else 1)
    return trees * (per_tree + 4e-9 * shape.rows * shape.columns)


DECISION_TREE = Recipe(
    "decision-tree",
    "Decision tree",
    "One tree of yes-or-no questions. Unpruned, it learns every training record by heart.",
    TreeSettings,
    EstimatorTrainer(_tree, _tree_votes),
    lambda _, shape: 0.005 + 2e-7 * shape.rows * shape.columns,
    regresses=True,
)
RANDOM_FOREST = Recipe(
    "random-forest",
    "Random forest",
    "Many trees that vote, with scikit-learn's defaults. Accurate, and known to leak.",
    ForestSettings,
    EstimatorTrainer(_forest, _tree_votes),
    lambda settings, shape: settings.trees * (6e-4 + 1.5e-7 * shape.rows * shape.columns**0.5),
    regresses=True,
)
GRADIENT_BOOSTING = Recipe(
    "gradient-boosting",
    "Gradient boosting",
    "Small trees that each correct the last: scikit-learn's histogram-based boosting.",
    GradientBoostingSettings,
    EstimatorTrainer(_boosting, _boosted_margins),
    lambda settings, shape: _boosted_seconds(settings, shape, 1e-3),
    regresses=True,
)
XGBOOST = Recipe(
    "xgboost",
    "XGBoost",
    "Boosted trees from the XGBoost library, with its defaults.",
    XgboostSettings,
    EstimatorTrainer(_xgboost, _xgboost_margins),
    lambda settings, shape: _boosted_seconds(settings, shape, 1e-4),
    libraries=("xgboost", "xgboost-cpu"),
    regresses=True,
)
