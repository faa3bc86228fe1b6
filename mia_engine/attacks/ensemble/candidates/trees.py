"""scikit-learn's decision tree, random forest and gradient boosting, with default parameters."""

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from mia_engine.attacks.ensemble.candidates.catalogue import Margin


def fit_tree(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    model = DecisionTreeClassifier(random_state=seed).fit(x, y)
    return lambda rows: model.predict_proba(rows)[:, 1] - 0.5


def fit_forest(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    model = RandomForestClassifier(random_state=seed).fit(x, y)
    return lambda rows: model.predict_proba(rows)[:, 1] - 0.5


def fit_boosting(x: np.ndarray, y: np.ndarray, seed: int) -> Margin:
    return GradientBoostingClassifier(random_state=seed).fit(x, y).decision_function
