"""An all-purpose learner, for guesses that never ask the target."""

import warnings
from typing import Any

import numpy as np

from mia_engine.data.encoded import Encoded, Preprocessor

_MOST_FITTED = 10_000
_CHUNK = 50_000


def out_of_fold(
    inputs: Encoded, truth: np.ndarray, fold: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each record's class probabilities, from models fitted on the other folds."""
    answers = np.zeros((len(truth), int(truth.max()) + 1), dtype=np.float32)
    for number in np.unique(fold):
        fitted = rng.permutation(np.flatnonzero(fold != number))[:_MOST_FITTED]
        preprocessor = Preprocessor.fit(inputs.take(fitted))
        encoded = preprocessor.transform(inputs.take(fitted))
        models = _models(encoded, truth[fitted], int(rng.integers(2**31 - 1)))
        judged = np.flatnonzero(fold == number)
        for rows in np.array_split(judged, 1 + len(judged) // _CHUNK):
            shown = preprocessor.transform(inputs.take(rows))
            for model in models:
                columns = model.classes_.astype(int)
                answers[np.ix_(rows, columns)] += model.predict_proba(shown) / len(models)
    return answers


def _models(encoded: np.ndarray, truth: np.ndarray, seed: int) -> list[Any]:
    """A forest and a linear model, since each finds what the other misses."""
    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    models = [
        RandomForestClassifier(60, min_samples_leaf=3, max_features="sqrt", random_state=seed),
        LogisticRegression(max_iter=200),
    ]
    if not encoded.size or len(np.unique(truth)) < 2:
        models = [DummyClassifier()]
    with warnings.catch_warnings(action="ignore"):
        return [model.fit(encoded, truth) for model in models]
