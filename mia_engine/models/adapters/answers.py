"""Reading a model's raw output as log-probabilities of the data's classes, or as values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Outputs, TopScores, Values
from mia_engine.core.task import Task
from mia_engine.data.labels import AS_DIGITS, canonical, sorted_classes
from mia_engine.models.adapters.classes import column_names, positions

# float32 sums stray this far outside 0 and 1.
SLACK = 1e-5


@dataclass(frozen=True)
class Answer:
    """A model's raw output, a row for each record, and what the model says that it is."""

    values: np.ndarray
    kind: Literal["probabilities", "logits", "labels", "unknown"] = "unknown"
    votes: float = 0.0
    columns: tuple[str, ...] | None = None
    # Of each label, for a model that gives only that much.
    confidence: np.ndarray | None = None


def interpret(answer: Answer, task: Task, seen: tuple[str, ...] = ()) -> Outputs:
    """`seen` are the classes that a shadow was trained on, in the order of its outputs.

    They may be all that it answers for.
    """
    values = answer.values.reshape(len(answer.values), -1)
    if sum(side > 1 for side in answer.values.shape[1:]) > 1:
        raise InputError("The model gives a whole table for each record, where one row is needed.")
    if task.regresses and answer.confidence is None:
        return _values(values)
    names = task.classes
    if answer.confidence is not None:
        return _with_confidence(values, answer, task)
    if answer.kind == "labels" or (answer.kind == "unknown" and _are_labels(values)):
        return _one_hot(values, answer.columns, task)
    outputs = _scores(_numbers(values), answer)
    columns = output_classes(answer, outputs.log_probs.shape[1], task, seen)
    if values.shape[1] == 1 and answer.columns is None and len(names) > 2 and len(seen) != 2:
        raise InputError(f"The model gives one score, but the data has {len(names)} classes.")
    return outputs.spread(positions(columns, names), len(names))


def output_classes(answer: Answer, width: int, task: Task, seen: tuple[str, ...]) -> Sequence[str]:
    """The data's class for each of a classifier's outputs."""
    order = seen if len(seen) == width else task.order
    if seen and answer.columns:  # A shadow's own names are the data's, even if they are numbers.
        order = tuple(sorted_classes(order))
    return column_names(answer.columns, width, order)


def are_probabilities(values: np.ndarray) -> bool:
    """Whether rows add up to 1, allowing for half precision or rounding to two places."""
    if not _in_unit_range(values):
        return False
    rounded = np.allclose(values, values.round(2), rtol=0, atol=1e-7)
    allowed = min(0.2, 0.0051 * values.shape[1]) if rounded else 0.01
    return bool((np.abs(values.sum(axis=1) - 1) <= allowed).all())


def _in_unit_range(values: np.ndarray) -> bool:
    return bool(((values >= -SLACK) & (values <= 1 + SLACK)).all())


def _numbers(values: np.ndarray) -> np.ndarray:
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("The model gives something other than numbers.") from None
    # A score of -inf rules a class out, but one class must be left.
    if bad := int((~np.isfinite(numbers.max(axis=1))).sum()):
        raise InputError(
            f"The model gives NaN or infinity for {bad:,} of {len(values):,} records. Check the "
            "data for empty cells."
        )
    return numbers


def _values(values: np.ndarray) -> Outputs:
    if values.shape[1] != 1:
        raise InputError(
            f"The model gives {values.shape[1]} outputs for each record, but a regression needs "
            "one. If it is a classifier, audit it as a classification."
        )
    return Values.of(_numbers(values))


def _are_labels(values: np.ndarray) -> bool:
    if values.shape[1] > 1:
        return False
    return values.dtype.kind != "f" or bool((values == values.round()).all())


def _one_hot(values: np.ndarray, own: tuple[str, ...] | None, task: Task) -> Outputs:
    names = task.classes
    if values.shape[1] > 1:
        raise InputError("The model predicts several labels for each record, where one is needed.")
    codes, distinct = pd.factorize(values[:, 0], use_na_sentinel=False)
    given = [canonical(label) for label in distinct]
    if own is not None:
        spelling = dict(zip(own, column_names(own, len(own), task.order), strict=True))
    elif set(given) <= set(names) or any(name.lstrip("-").isdecimal() for name in names):
        spelling = AS_DIGITS if values.dtype.kind == "b" and "1" in names else {}
    else:
        # Numbers for classes that are words: an argmax over the outputs.
        spelling = {str(at): name for at, name in enumerate(task.order)}
    given = [spelling.get(name, name) for name in given]
    if own is None and not set(given) <= set(names):
        # They go unnamed, since a faulty function may be handing back a record's cells.
        raise InputError(
            "The model predicts labels that are not among the data's classes. Have it return "
            "probabilities, or labels spelled as in the data."
        )
    chosen = np.array(positions(given, names))[codes]
    return ClassScores.from_probabilities(chosen[:, None] == np.arange(len(names)), votes=1)


def _with_confidence(labels: np.ndarray, answer: Answer, task: Task) -> Outputs:
    if not (names := task.classes):
        raise InputError("The model gives a label with its confidence, but the labels are numbers.")
    confidence = _numbers(np.reshape(np.asarray(answer.confidence), (-1, 1)))
    if not _in_unit_range(confidence):
        raise InputError("The model's confidence must lie between 0 and 1.")
    chosen = _one_hot(np.array(labels.tolist()), answer.columns, task).array.argmax(axis=1)
    own = confidence[:, 0].clip(0, 1)
    return TopScores.of(chosen, _of_the_chosen(chosen, own) if len(names) == 2 else own, len(names))


def _of_the_chosen(chosen: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Where a threshold on the score gives the label, it is always the same class's probability."""
    for low in (chosen == 0, chosen == 1):
        below = low.any() and scores[low].max() <= scores[~low].min(initial=1)
        if below and np.median(scores[low]) < 0.5:
            return np.where(low, 1 - scores, scores)
    return scores


def _scores(values: np.ndarray, answer: Answer) -> ClassScores:
    single = values.shape[1] == 1 and len(answer.columns or ()) != 1
    if answer.kind == "logits":
        return ClassScores.from_margins(values[:, 0] if single else values)
    if single and _in_unit_range(values):
        values = np.hstack([1 - values, values])
    if are_probabilities(values):
        return ClassScores.from_probabilities(values.clip(0, 1), answer.votes)
    percentages = (values >= 0).all() and np.allclose(values.sum(axis=1), 100, rtol=0.01)
    if answer.kind == "probabilities" or _in_unit_range(values) or percentages:
        raise InputError(
            "The model's outputs look like probabilities, but a record's do not add up to 1. "
            "Have it return logits, or probabilities over classes that exclude each other."
        )
    # Log-probabilities are their own logits.
    return ClassScores.from_margins(values[:, 0] if single else values)
