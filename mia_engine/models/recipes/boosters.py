"""Boosted trees from LightGBM and CatBoost."""

from typing import Any

import numpy as np

from mia_engine.core.outputs import ClassScores
from mia_engine.core.settings import Settings, setting
from mia_engine.models.defences import Defence, stronger_l2
from mia_engine.models.recipe import Guess, Job
from mia_engine.models.recipes.estimators import EstimatorTrainer
from mia_engine.models.recipes.trees import (
    FEWER_ROUNDS,
    LARGER_LEAVES,
    SHALLOWER,
    boosted_seconds,
    leaf_setting,
    penalty_setting,
    rate_setting,
    rounds_setting,
    tree_recipe,
)


class LightgbmSettings(Settings):
    trees: int = rounds_setting(100)
    leaves: int = setting(
        31,
        "The most leaves in a tree. More memorise more.",
        stops=(2, 4, 8, 15, 31, 63, 127, 255, 1023),
        high=4096,
        main=True,
    )
    learning_rate: float = rate_setting(0.1)
    min_samples_leaf: int = leaf_setting(20)
    l2: float = penalty_setting(0.0, main=True)
    subsample: float = setting(
        1.0,
        "The share of the training rows that each tree sees, drawn at random. Fewer blur the "
        "sums that its file holds.",
        stops=(0.2, 0.3, 0.5, 0.8, 0.9, 1.0),
        low=0.1,
        form="share",
        label="Row sampling",
        main=True,
    )


class CatboostSettings(Settings):
    trees: int = rounds_setting(200)
    max_depth: int = setting(
        6, "How many questions a tree may ask.", low=1, high=16, label="Depth", main=True
    )
    learning_rate: float = rate_setting(0.1)
    l2: float = penalty_setting(3.0, main=True)


def _lightgbm(settings: LightgbmSettings, job: Job) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if job.task.classifies else LGBMRegressor)(
        n_estimators=settings.trees,
        num_leaves=settings.leaves,
        learning_rate=settings.learning_rate,
        min_child_samples=settings.min_samples_leaf,
        reg_lambda=settings.l2,
        subsample=settings.subsample,
        # LightGBM ignores `subsample` unless it is told how often to draw.
        subsample_freq=int(settings.subsample < 1),
        random_state=job.seed % 2**31,
        n_jobs=1,
        verbosity=-1,
        # Otherwise it times two methods and takes the quicker, whose sums round differently.
        force_col_wise=True,
    )


def _catboost(settings: CatboostSettings, job: Job) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = (CatBoostClassifier if job.task.classifies else CatBoostRegressor)(
        iterations=settings.trees,
        depth=settings.max_depth,
        learning_rate=settings.learning_rate,
        l2_leaf_reg=settings.l2,
        random_seed=job.seed,
        thread_count=1,
        allow_writing_files=False,
        logging_level="Silent",
    )
    return _OneThread(model)


class _OneThread:
    """CatBoost predicts on every core unless each call says otherwise."""

    def __init__(self, model: Any) -> None:
        self.wrapped = model

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.wrapped.fit(rows, labels)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.wrapped.predict(rows, prediction_type="RawFormulaVal", thread_count=1)


def _lightgbm_margins(estimator: Any, rows: np.ndarray) -> ClassScores:
    return ClassScores.from_margins(estimator.booster_.predict(rows, raw_score=True, num_threads=1))


def _catboost_margins(estimator: Any, rows: np.ndarray) -> ClassScores:
    return ClassScores.from_margins(estimator.predict(rows))


_FEWER_LEAVES = Defence(
    "Fewer leaves: {} in a tree",
    "leaves",
    lambda leaves, _: [max(2, leaves // by) for by in (2, 4)],
)

LIGHTGBM = tree_recipe(
    "lightgbm",
    "LightGBM",
    "Boosted trees from the LightGBM library, with its defaults.",
    LightgbmSettings,
    EstimatorTrainer(_lightgbm, _lightgbm_margins),
    lambda settings, shape: boosted_seconds(settings.trees, shape, 3e-4),
    libraries=("lightgbm",),
    defences=(LARGER_LEAVES, _FEWER_LEAVES, stronger_l2(1.0, 1000.0), FEWER_ROUNDS),
    strength="leaves",
    guesses=(
        Guess("boosted", {"trees": 50, "learning_rate": 0.2}),
        Guess("boosted", {"trees": 25}),
    ),
)
CATBOOST = tree_recipe(
    "catboost",
    "CatBoost",
    "Boosted trees from the CatBoost library, in which each level asks one question.",
    CatboostSettings,
    EstimatorTrainer(_catboost, _catboost_margins),
    lambda settings, shape: boosted_seconds(settings.trees, shape, 1.5e-4 * shape.columns),
    libraries=("catboost",),
    defences=(SHALLOWER, stronger_l2(3.0, 1000.0), FEWER_ROUNDS),
    strength="max_depth",
)
