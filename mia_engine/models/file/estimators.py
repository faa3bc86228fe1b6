"""Which reader takes each of scikit-learn's own models."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import BaseDecisionTree

from mia_engine.models.file.boosting.gradient_boosting import boosting_part, histogram_part
from mia_engine.models.file.columns.linear_models import linear_part
from mia_engine.models.file.columns.moments import moments_part
from mia_engine.models.file.forest.adaboost import adaboost_part
from mia_engine.models.file.forest.forests import forest_part
from mia_engine.models.file.forest.sklearn_trees import tree_in
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Batch, Candidates, Choice, Replay, Sums, UnreadError

_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomTreesEmbedding,
)
_HISTOGRAMS = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)


def part_of(model: Any) -> FilePart | None:
    """The model as one part, or None if it is of another kind. An ensemble of trees is one part."""
    try:
        return quietly("It could not be read", _read, model)
    except UnreadError as error:
        return FilePart(type(model).__name__, "Not known.", unread=str(error))


def _read(model: Any) -> FilePart | None:
    if isinstance(model, (BaseDecisionTree, *_FORESTS)):
        return forest_part(model)
    if isinstance(model, (ensemble.BaggingClassifier, ensemble.BaggingRegressor)):
        return forest_part(model) if all(map(tree_in, model.estimators_)) else None
    if isinstance(model, (ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)):
        return adaboost_part(model) if all(map(tree_in, model.estimators_)) else None
    if isinstance(model, (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)):
        return boosting_part(model)
    if isinstance(model, _HISTOGRAMS):
        return histogram_part(model)
    return linear_part(model) or moments_part(model)


def bagged(part: FilePart, bag: Any) -> FilePart:
    """A part of one of a bag's members, which was trained on its own draw of the rows."""
    if part.sums is None:
        return part
    return replace(part, sums=partial(_drawn, part.sums, bag))


def _drawn(sums: Sums, bag: Any, candidates: Candidates) -> Replay:
    replay, rate = sums(candidates), bag._max_samples / bag._n_samples
    if not bag.bootstrap:
        return replace(replay, share=replay.share * rate, trained_on=None)
    share = -np.expm1(-rate)
    # A row that was drawn at all was drawn this often on average.
    times = rate / share
    variance = (1 + rate) / times - 1

    def batches(choice: Choice) -> Iterator[Batch]:
        for one in replay.batches(choice):
            yield replace(one, terms=one.terms * times, sampling=one.sampling + variance)

    return replace(replay, batches=batches, share=replay.share * share, trained_on=None)
