"""Cross-fitted guesses at each record's membership and label, which never ask the target."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mia_engine.core.tested import is_tested
from mia_engine.metrics.people import random_folds
from mia_engine.review.drift.encoding import Encoding, rarity, standardised
from mia_engine.review.drift.sample import Sample

_MOST_FITTED = 6000
_LABEL_FOLDS = 3
_MOST_CLASSES = 32
_FOREST: dict[str, Any] = {"n_estimators": 30, "min_samples_leaf": 5, "max_samples": 0.6}
_MOST_BOOSTED_COLUMNS = 100


@dataclass(frozen=True)
class Guesses:
    """A column for each learner, since a forest and a linear model find different things.

    `membership` is the chance of being a member, fitted on the other `half`. `ease` is how well the
    label is predicted by models fitted to both groups pooled, or None with nothing to predict.
    """

    encoding: Encoding
    half: np.ndarray
    membership: np.ndarray
    ease: np.ndarray | None

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> Self:
        encoding, half = Encoding(sample, rng), sample.folds(2, rng)
        labelled = label_columns(sample)
        membership = np.empty((len(sample), 2))
        for rows, place, answers in _out_of_fold(encoding, labelled, sample.member, half, rng):
            membership[rows, place] = answers[:, 1]
        return cls(encoding, half, membership, _ease(sample, encoding, rng))


def label_columns(sample: Sample) -> np.ndarray:
    """The label as numbers: a value, its rarity and its square, or a column for each class."""
    if sample.labels is None:
        return np.empty((len(sample), 0), dtype=np.float32)
    if sample.regression:
        both = standardised([sample.labels, rarity(sample.labels)], len(sample))
        return np.column_stack([both, both[:, 0] ** 2 / 2])
    commonest = np.argsort(-np.bincount(sample.labels), kind="stable")[:_MOST_CLASSES]
    return np.asarray(sample.labels[:, None] == commonest, dtype=np.float32)


def _ease(sample: Sample, encoding: Encoding, rng: np.random.Generator) -> np.ndarray | None:
    labels = sample.labels
    if labels is None:
        rarity = encoding.summaries.get("rare words")
        return None if rarity is None else np.column_stack([-rarity, -rarity])
    if not sample.values.shape[1]:
        return None
    # Boosting is the usual model for a table. It is slow on many columns or classes.
    boosted = sample.values.shape[1] <= _MOST_BOOSTED_COLUMNS and bool(
        sample.regression or labels.max() < 2
    )
    ease = np.empty((len(sample), 3 if boosted else 2))
    # Dealt with no regard to membership, so that the result can be tested exactly against it.
    folds = random_folds(sample.units, _LABEL_FOLDS, rng)
    nothing = np.empty((len(sample), 0), dtype=np.float32)
    for rows, place, answers in _out_of_fold(
        encoding, nothing, labels, folds, rng, regression=sample.regression, boosted=boosted
    ):
        if sample.regression:
            ease[rows, place] = -np.abs(answers - labels[rows])
        else:
            ease[rows, place] = answers[np.arange(len(rows)), labels[rows]]
    return ease


def _out_of_fold(
    encoding: Encoding,
    beside: np.ndarray,
    truth: np.ndarray,
    folds: np.ndarray,
    rng: np.random.Generator,
    *,
    regression: bool = False,
    boosted: bool = False,
) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
    """Yield some rows, which model, and its values or class probabilities for them.

    The models see the columns `beside` as well as the records.
    """
    classes = 0 if regression else max(2, int(truth.max()) + 1)
    for fold in np.unique(folds):
        fitted = rng.permutation(np.flatnonzero(folds != fold))[:_MOST_FITTED]
        learners = _learners(int(rng.integers(2**31 - 1)), regression)[: 3 if boosted else 2]
        shown = encoding.views(fitted, beside[fitted])
        models = [_fit(one, shown[view], truth[fitted], regression) for one, view in learners]
        for chunk in encoding.chunks(np.flatnonzero(folds == fold)):
            trees, lines = encoding.views(chunk, beside[chunk])
            order = models[0].by_leaves(trees) if hasattr(models[0], "by_leaves") else slice(None)
            asked = (chunk[order], trees[order]), (chunk, lines)
            for place, (model, (_, view)) in enumerate(zip(models, learners, strict=True)):
                rows, seen = asked[view]
                if regression:
                    yield rows, place, model.predict(seen)
                else:
                    answers = np.zeros((len(rows), classes))
                    answers[:, model.classes_.astype(int)] = model.predict_proba(seen)
                    yield rows, place, answers


def _learners(seed: int, regression: bool) -> list[tuple[Any, int]]:
    """A forest, a linear model and boosting, each with the view that it takes."""
    from sklearn import ensemble
    from sklearn.linear_model import LogisticRegression, Ridge

    boosting = ensemble.HistGradientBoostingClassifier
    if regression:
        boosting = ensemble.HistGradientBoostingRegressor
    return [
        (_forest(seed, regression), 0),
        (Ridge() if regression else LogisticRegression(C=0.5, max_iter=60, tol=1e-3), 1),
        (boosting(max_iter=25, max_depth=4, learning_rate=0.15, random_state=seed), 0),
    ]


def _forest(seed: int, regression: bool) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if is_tested("scikit-learn"):
        from mia_engine.models.recipes.private.forest import QuickForest

        return QuickForest(regression, **_FOREST, random_state=seed)
    forest = RandomForestRegressor if regression else RandomForestClassifier
    return forest(**_FOREST, max_features="sqrt", random_state=seed)


def _fit(model: Any, view: Any, truth: np.ndarray, regression: bool) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    if not view.shape[1] or len(np.unique(truth)) < 2:
        model = DummyRegressor() if regression else DummyClassifier()
    with warnings.catch_warnings(action="ignore"):
        return model.fit(view, truth)
