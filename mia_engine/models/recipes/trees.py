"""Decision trees, and the models made of many."""

from functools import partial
from typing import Any

import numpy as np

from mia_engine.core.outputs import ClassScores
from mia_engine.core.settings import Settings, setting
from mia_engine.core.tested import is_tested
from mia_engine.data.encoded import Shape
from mia_engine.models.capability import Capability
from mia_engine.models.defences import Defence, early_stopping, stronger_l2
from mia_engine.models.recipe import Guess, Job, Recipe
from mia_engine.models.recipes.estimators import EstimatorTrainer
from mia_engine.models.trees import TreeShape

_TREE_COUNTS = (1, 5, 10, 25, 50, 100, 200, 500, 1000)


def leaf_setting(default: int, help: str = "The fewest records in a leaf.") -> Any:
    stops = (1, 2, 3, 5, 10, 20, 50, 100, 200)
    return setting(default, help, stops=stops, high=100_000, label="Smallest leaf", main=True)


def rounds_setting(default: int) -> Any:
    help = "Rounds of boosting. Each fits the training rows closer."
    return setting(default, help, stops=_TREE_COUNTS, high=5000, main=True)


def rate_setting(default: float) -> Any:
    stops = (0.001, 0.01, 0.03, 0.1, 0.3, 0.5, 1.0)
    return setting(default, "How much each round corrects.", stops=stops)


def penalty_setting(default: float, main: bool = False) -> Any:
    help = "The penalty on large leaf values. More overfits less."
    stops = (0, 0.1, 1, 3, 10, 30, 100, 1000)
    return setting(default, help, stops=stops, label="L2 penalty", main=main)


class TreeSettings(Settings):
    max_depth: int = setting(
        0,
        "How many questions a tree may ask; 0 is no limit. Deeper memorises more.",
        stops=(1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 0),
        low=0,
        high=1000,
        zero="no limit",
        label="Depth",
        main=True,
    )
    min_samples_leaf: int = leaf_setting(
        1, "The fewest records in a leaf. Larger leaves hide each record in a crowd."
    )


class ForestSettings(TreeSettings):
    trees: int = setting(100, "How many trees vote.", stops=_TREE_COUNTS, high=5000, main=True)


class BoostingSettings(Settings):
    trees: int = rounds_setting(100)
    max_depth: int = setting(
        6, "How many questions a tree may ask.", low=1, high=20, label="Depth", main=True
    )
    learning_rate: float = rate_setting(0.1)


class GradientBoostingSettings(BoostingSettings):
    min_samples_leaf: int = leaf_setting(20)


class XgboostSettings(BoostingSettings):
    learning_rate: float = rate_setting(0.3)
    l2: float = penalty_setting(1.0)


def _tree(settings: TreeSettings, job: Job) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return (DecisionTreeClassifier if job.task.classifies else DecisionTreeRegressor)(
        max_depth=settings.max_depth or None,
        min_samples_leaf=settings.min_samples_leaf,
        random_state=job.seed,
    )


def _forest(settings: ForestSettings, job: Job) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return (RandomForestClassifier if job.task.classifies else RandomForestRegressor)(
        n_estimators=settings.trees,
        max_depth=settings.max_depth or None,
        min_samples_leaf=settings.min_samples_leaf,
        random_state=job.seed,
    )


def _quick_forest(settings: ForestSettings, job: Job) -> Any:
    if not is_tested("scikit-learn"):
        return _forest(settings, job)
    from mia_engine.models.recipes.private.forest import QuickForest

    return QuickForest(
        regression=not job.task.classifies,
        n_estimators=settings.trees,
        max_depth=settings.max_depth or None,
        min_samples_leaf=settings.min_samples_leaf,
        max_features="sqrt" if job.task.classifies else None,
        random_state=job.seed,
    )


def _boosting(settings: GradientBoostingSettings, job: Job) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return (
        HistGradientBoostingClassifier if job.task.classifies else HistGradientBoostingRegressor
    )(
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

    return (XGBClassifier if job.task.classifies else XGBRegressor)(
        n_estimators=settings.trees,
        max_depth=settings.max_depth,
        learning_rate=settings.learning_rate,
        reg_lambda=settings.l2,
        random_state=job.seed,
        n_jobs=1,
    )


def _tree_votes(estimator: Any, rows: np.ndarray) -> ClassScores:
    votes = getattr(estimator, "n_estimators", 1)
    return ClassScores.from_probabilities(estimator.predict_proba(rows), votes)


def _xgboost_margins(estimator: Any, rows: np.ndarray) -> ClassScores:
    return ClassScores.from_margins(estimator.predict(rows, output_margin=True))


def boosted_seconds(rounds: int, shape: Shape, per_tree: float) -> float:
    trees = rounds * (shape.classes if shape.classes > 2 else 1)
    return trees * (per_tree + 4e-9 * shape.rows * shape.columns)


LARGER_LEAVES = Defence(
    "Fewer leaves: {} records or more in each",
    "min_samples_leaf",
    lambda leaf, rows: [leaf * by for by in (3, 10, 30) if leaf * by <= min(100_000, rows // 2)],
)
SHALLOWER = Defence(
    "Fewer leaves: depth {}",
    "max_depth",
    lambda depth, _: [max(1, (depth or 16) // by) for by in (2, 4)],
)
FEWER_ROUNDS = early_stopping("trees", "rounds")
# Every model of trees can also predict a number, and its file can be looked into.
tree_recipe = partial(Recipe, regresses=True, capabilities=frozenset({Capability.FILE}))


def _tree_of(shape: TreeShape) -> list[Guess]:
    settings = {"max_depth": min(shape.depth, 1000)}
    return [Guess("forest", settings, first=True)] if shape.trees == 1 else []


def _forest_of(shape: TreeShape) -> list[Guess]:
    settings = {"max_depth": min(shape.depth, 1000), "trees": min(shape.trees, 100)}
    return [Guess("forest", settings, first=True)] if shape.averaged and shape.trees > 1 else []


def _boosted_of(shape: TreeShape) -> list[Guess]:
    """A file does not hold its learning rate. Many small steps are taken as fewer, larger ones."""
    trees, guesses = min(shape.trees, 100), []
    for rate in () if shape.averaged else (0.03, 0.1, 0.3):
        rate = round(min(1.0, rate * shape.trees / trees), 3)
        settings = {"trees": trees, "max_depth": min(max(shape.depth, 1), 20)}
        guesses.append(Guess("boosted", settings | {"learning_rate": rate}, first=True))
    return guesses


DECISION_TREE = tree_recipe(
    "decision-tree",
    "Decision tree",
    "One tree of yes-or-no questions. Unpruned, it learns every training record by heart.",
    TreeSettings,
    EstimatorTrainer(_tree, _tree_votes),
    lambda _, shape: 0.005 + 2e-7 * shape.rows * shape.columns,
    defences=(LARGER_LEAVES, SHALLOWER),
    strength="max_depth",
    guesses=(Guess("forest"), Guess("forest", {"max_depth": 8})),
    guesses_from=_tree_of,
)
RANDOM_FOREST = tree_recipe(
    "random-forest",
    "Random forest",
    "Many trees that vote, with scikit-learn's defaults. Accurate, and known to leak.",
    ForestSettings,
    EstimatorTrainer(_forest, _tree_votes),
    lambda settings, shape: settings.trees * (6e-4 + 1.5e-7 * shape.rows * shape.columns**0.5),
    train_to_ask=EstimatorTrainer(_quick_forest, _tree_votes),
    defences=(LARGER_LEAVES, SHALLOWER),
    strength="max_depth",
    guesses=(
        Guess("forest", {"trees": 50}, first=True),
        Guess("forest", {"trees": 50, "min_samples_leaf": 3}),
        Guess("forest", {"trees": 50, "max_depth": 8}),
    ),
    guesses_from=_forest_of,
)
GRADIENT_BOOSTING = tree_recipe(
    "gradient-boosting",
    "Gradient boosting",
    "Small trees that each correct the last: scikit-learn's histogram-based boosting.",
    GradientBoostingSettings,
    EstimatorTrainer(_boosting),
    lambda settings, shape: boosted_seconds(settings.trees, shape, 1e-3),
    defences=(LARGER_LEAVES, SHALLOWER, FEWER_ROUNDS),
    strength="max_depth",
)
XGBOOST = tree_recipe(
    "xgboost",
    "XGBoost",
    "Boosted trees from the XGBoost library, with its defaults.",
    XgboostSettings,
    EstimatorTrainer(_xgboost, _xgboost_margins),
    lambda settings, shape: boosted_seconds(settings.trees, shape, 1e-4),
    libraries=("xgboost", "xgboost-cpu"),
    defences=(SHALLOWER, stronger_l2(1.0, 1000.0), FEWER_ROUNDS),
    strength="max_depth",
    guesses=(
        Guess("boosted", {"trees": 40}, first=True),
        Guess("boosted"),
        Guess("boosted", {"trees": 15}),
        Guess("boosted", {"trees": 40, "max_depth": 3}),
    ),
    guesses_from=_boosted_of,
)
