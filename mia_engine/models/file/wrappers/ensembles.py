"""Wrappers of several models: votes, stacks, bags, boosting, and a model for each class."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from mia_engine.models.adapters import anatomy
from mia_engine.models.file.estimators import bagged
from mia_engine.models.file.inner import FITTED_APART, Inner
from mia_engine.models.file.parts import FilePart, on_rows, renumbered
from mia_engine.models.file.wrappers.common import (
    Opened,
    own_part,
    relabelling,
    transforming,
    with_its_classes,
)

_OUT_OF_FOLD = "It was trained on out-of-fold predictions, by models that the file does not have."


def _named_members(model: Any) -> list[Inner]:
    names = [name for name, one in model.estimators if not isinstance(one, str)]
    fitted = [one for one in model.estimators_ if not isinstance(one, str)]
    inexact = FITTED_APART if isinstance(getattr(model, "cv", None), str) else ""
    pairs = zip(names, fitted, strict=True)
    return [Inner(one, step=name, inexact=inexact) for name, one in pairs]


def open_vote(model: Any) -> Opened:
    return [], _named_members(model)


def open_stack(model: Any) -> Opened:
    last = Inner(model.final_estimator_, transforming(model), role="last model")
    if not isinstance(model.cv, str):
        change = partial(_out_of_fold, model.final_estimator_)
        last = replace(last, inexact=_OUT_OF_FOLD, change=change)
    return [], [*_named_members(model), last]


def _out_of_fold(last: Any, part: FilePart) -> FilePart:
    """Nobody can replay its rows. A linear model's few weights may be passed over, as averages."""
    if not (part.sums or part.network):
        return part
    part = replace(part, sums=None, network=None)
    if not part.held and (weights := getattr(anatomy.steps(last)[-1], "coef_", None)) is not None:
        holds = "Weights that were fitted to the other models' out-of-fold predictions."
        return replace(part, holds=holds, averages=np.size(weights))
    return replace(part, unread=_OUT_OF_FOLD)


def open_bag(model: Any) -> Opened:
    def member(number: int, one: Any, columns: np.ndarray) -> Inner:
        relabel = with_its_classes(model, one, numbered=True)
        pick = on_rows(lambda rows: _as_matrix(rows)[:, columns])
        return Inner(
            one,
            lambda candidates: pick(relabel(candidates)),
            role=f"model {number}",
            change=lambda part: bagged(part.of_some_members(), model),
        )

    members = zip(model.estimators_, model.estimators_features_, strict=True)
    inside = [member(number, *one) for number, one in enumerate(members, 1)]
    if not model.oob_score:
        return [], inside
    unread = "Out-of-bag predictions are read only for a bag of trees."
    return own_part(
        model, "An out-of-bag prediction for every training row.", unread=unread
    ), inside


def _as_matrix(rows: Any) -> Any:
    return rows.tocsr() if hasattr(rows, "tocsr") else np.asarray(rows)


def open_boosted(model: Any) -> Opened:
    inexact = "It was trained on rows that boosting had weighted or drawn anew."
    return [], [
        Inner(one, on_rows(_as_matrix), role=f"round {number}", inexact=inexact)
        for number, one in enumerate(model.estimators_, 1)
    ]


def _of_two_classes(model: Any, sides: np.ndarray, role: str) -> Inner:
    """`sides` has its label for each of the outer model's classes, or -1 if it saw none of them."""
    takes = relabelling(lambda labels: np.append(sides, -1)[labels])
    return Inner(model, takes, role=role, of_some_classes=bool((sides < 0).any()))


def open_one_against_the_rest(model: Any) -> Opened:
    places = np.arange(len(model.classes_))
    ones = places[-len(model.estimators_) :]
    return [], [
        _of_two_classes(one, (places == place).astype(int), f"class {place + 1}")
        for place, one in zip(ones, model.estimators_, strict=True)
    ]


def open_one_against_one(model: Any) -> Opened:
    places = np.arange(len(model.classes_))
    return [], [
        _of_two_classes(one, renumbered(places, pair), f"classes {pair[0] + 1} and {pair[1] + 1}")
        for pair, one in zip(combinations(places.tolist(), 2), model.estimators_, strict=True)
    ]


def open_output_codes(model: Any) -> Opened:
    return [], [
        _of_two_classes(one, (model.code_book_[:, at] > 0).astype(int), f"code {at + 1}")
        for at, one in enumerate(model.estimators_)
    ]
