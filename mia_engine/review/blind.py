"""Blind baselines: can members be told from non-members without ever asking the model?"""

from dataclasses import asdict
from typing import Any

import numpy as np

from mia_engine.attacks.attack import ranked_within
from mia_engine.data.records import Records
from mia_engine.metrics.curve import random_halves
from mia_engine.metrics.significance import holm, three_tests
from mia_engine.metrics.summary import parts_of
from mia_engine.models.inputs import Inputs, Preprocessor
from mia_engine.seeds import stream, subseed

_FOLDS = 3
_MOST_FITTED = 10_000
_CHUNK = 50_000


def blind_baselines(records: Records, seed: int) -> dict[str, dict[str, Any]]:
    """Each baseline's three tests, and whether it fired."""
    member, labels = records.member, records.labels
    inputs = records.inputs.take(slice(records.audited))
    rng = stream(seed, "blind baselines")

    # From the records alone, labels included.
    labelled = Inputs(np.column_stack([inputs.values, labels]), np.append(inputs.categorical, True))
    half = random_halves(member, rng)
    looks = ranked_within(_out_of_fold(labelled, member, half, np.ones_like(labels), rng), half)

    # Non-members that are merely harder have a higher loss under any model.
    ease = _out_of_fold(inputs, labels, rng.permutation(len(labels)) % _FOLDS, labels, rng)

    baselines = {}
    for name, scores, halves in (("records", looks, half), ("difficulty", ease, None)):
        tests = three_tests(member, scores, parts_of(len(member), halves), subseed(seed, name))
        p_value = min(holm([test.p_value for test in tests.values()]))
        baselines[name] = {
            "fired": p_value < 0.05,
            "p_value": p_value,
            "tests": {
                key: asdict(test) | {"interval": list(test.interval)} for key, test in tests.items()
            },
        }
    return baselines


def _out_of_fold(
    inputs: Inputs, truth: np.ndarray, fold: np.ndarray, asked: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each record's probability of the class `asked`, from models fitted on the other folds."""
    truth = truth.astype(int)
    answers = np.zeros(len(truth))
    for number in np.unique(fold):
        fitted = rng.permutation(np.flatnonzero(fold != number))[:_MOST_FITTED]
        preprocessor = Preprocessor.fit(inputs.take(fitted))
        encoded = preprocessor.transform(inputs.take(fitted))
        judged = np.flatnonzero(fold == number)
        for model in _models(encoded, truth[fitted], int(rng.integers(2**31 - 1))):
            for rows in np.array_split(judged, 1 + len(judged) // _CHUNK):
                probabilities = model.predict_proba(preprocessor.transform(inputs.take(rows)))
                answers[rows] += (probabilities * (model.classes_ == asked[rows, None])).sum(axis=1)
    return answers


def _models(encoded: np.ndarray, truth: np.ndarray, seed: int) -> list[Any]:
    """A forest and a linear model, since each finds what the other misses."""
    import warnings

    from sklearn.dummy import DummyClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression

    models = [
        RandomForestClassifier(60, min_samples_leaf=3, random_state=seed),
        LogisticRegression(max_iter=200),
    ]
    if not encoded.size or len(np.unique(truth)) < 2:
        models = [DummyClassifier()]
    with warnings.catch_warnings(action="ignore"):
        return [model.fit(encoded, truth) for model in models]
