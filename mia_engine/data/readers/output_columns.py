"""A model's outputs, from the columns of a table that hold them."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Losses, Outputs, TopScores, Values
from mia_engine.core.task import Task
from mia_engine.data.labels import AS_DIGITS, check_told_apart, class_names, sorted_classes
from mia_engine.data.readers.cells import as_numbers
from mia_engine.data.readers.conventions import are_percentages
from mia_engine.data.readers.limits import check_limit, check_shape
from mia_engine.data.readers.places import quoted, refuse_any, row_name
from mia_engine.data.readers.roles import Roles, find_roles
from mia_engine.data.readers.vectors import is_vector, vector_columns

_MOST_PROBLEMS = 12


def read_outputs(table: pd.DataFrame, task: Task) -> Outputs:
    """The outputs of a table that needs no `member` or `label`, for a task that is known.

    Class scores have a column for each of the task's classes.
    """
    roles = find_roles(table, {}, task.order)
    if not roles.class_outputs() and (loss := roles.column("loss")):
        return Losses(as_numbers(table[loss]))
    if not task.classifies:
        return Values.of(as_numbers(table[prediction_column(roles)]))
    classes, scores = class_scores(table, roles, task.classes)
    own = [AS_DIGITS.get(name, name) if name not in classes else name for name in task.classes]
    if strange := [name for name in classes if name not in own]:
        raise InputError(
            f"There are outputs for {quoted(strange, 5)}, but the classes are "
            f"{quoted(task.classes, 10)}. Name the columns after the labels."
        )
    return scores.spread([own.index(name) for name in classes], len(own))


def prediction_column(roles: Roles) -> str:
    if name := roles.column("prediction"):
        return name
    left_out = "".join(f" {message}" for code, message in roles.notes if code == "column-left-out")
    raise InputError(
        "The model's outputs are missing. Add a prob_<class> or logit_<class> column for each "
        f"class, or 'prob', 'prediction' or 'loss'. The columns are {quoted(roles.of)}.{left_out}"
    )


def class_scores(
    table: pd.DataFrame, roles: Roles, labels: Collection[str]
) -> tuple[list[str], ClassScores]:
    """The classes and their scores. `labels` are the classes that are known to occur."""
    kind, names = roles.class_outputs() or ("", {})
    columns = {key: table[name] for key, name in names.items()}
    if "" in columns and is_vector(columns[""]):
        columns = {str(at): column for at, column in enumerate(vector_columns(columns[""]))}
    check_limit(len(columns), "classes")
    if not columns:
        confidence = roles.column("confidence")
        predicted = table[prediction_column(roles)]
        return _predicted_labels(predicted, table[confidence] if confidence else None, labels)
    check_together(*(partial(_check_output, kind, column) for column in columns.values()))
    if len(columns) == 1:
        [(name, column)] = columns.items()
        labels = [AS_DIGITS.get(one, one) for one in labels] if name in ("0", "1") else labels
        classes, matrix = _from_one_column(kind, name, column, labels)
    else:
        classes = sorted_classes(columns)
        ordered = [columns[name] for name in classes]
        matrix = np.array([column.to_numpy(dtype=float) for column in ordered]).T
        if kind == "prob":
            matrix = _distributions(ordered, matrix)
        elif matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1, atol=0.02):
            raise InputError(
                "The logit_ columns hold probabilities: each row sums to 1. Name them prob_<class>."
            )
    convert = ClassScores.from_probabilities if kind == "prob" else ClassScores.from_logits
    return classes, convert(np.ascontiguousarray(matrix))


def check_together(*checks: Callable[[], Any]) -> list[Any]:
    """What each of the checks returns. Faults that do not hide each other are reported together."""
    results, problems = [], []
    for check in checks:
        try:
            results.append(check())
        except InputError as error:
            problems += str(error).splitlines()
    if problems:
        raise InputError("\n".join([*dict.fromkeys(problems)][:_MOST_PROBLEMS]))
    return results


def _check_output(kind: str, column: pd.Series) -> None:
    values = as_numbers(column)
    if kind == "prob":
        refuse_any(
            column,
            (values < 0) | (values > 1),
            "A probability lies between 0 and 1. If these are logits or log-probabilities, name "
            "the columns logit_<class>; if they are percentages, divide them by 100.",
        )


def _from_one_column(
    kind: str, name: str, column: pd.Series, labels: Collection[str]
) -> tuple[list[str], np.ndarray]:
    classes = sorted_classes({*labels, name} - {""})
    classes = ["0", "1"] if classes in (["0"], ["1"]) else classes
    if len(classes) != 2:
        raise InputError(
            f"A single output column, {column.name!r}, needs exactly two classes, but found "
            f"{len(classes):,}: {quoted(classes, 10)}. Give each class a column of its own, named "
            "prob_<class> or logit_<class> after its label. If it is the predicted class's "
            "probability, add a 'prediction' column."
        )
    values = as_numbers(column)
    if kind == "logit" and 0 <= values.min() < values.max() <= 1:
        raise InputError(
            f"Column {column.name!r} lies between 0 and 1, as probabilities do. If it holds "
            "those, start its name with 'prob'. If not, add a column of zeros as the other "
            "class's logit, and name both logit_<class>."
        )
    both = np.column_stack([1 - values if kind == "prob" else np.zeros_like(values), values])
    return classes, both[:, ::-1] if name == classes[0] else both


def _distributions(columns: list[pd.Series], matrix: np.ndarray) -> np.ndarray:
    """Rows that sum to 1, from rows that do so but for rounding."""
    sums = matrix.sum(axis=1)
    error = np.abs(sums - 1)
    if error.max() < 1e-6:
        return matrix
    wrong = (error > 0.01 + 1e-6) | (sums == 0)
    if wrong.any():
        places = next((n for n in (2, 3, 4) if np.abs(matrix.round(n) - matrix).max() < 1e-7), 5)
        wrong &= (error > len(columns) * 0.5 * 10.0**-places + 1e-6) | (sums == 0)
    if wrong.any():
        at = int(wrong.argmax())
        names = dict.fromkeys(column.name for column in columns)
        raise InputError(
            f"The probabilities in {row_name(columns[0], at)} sum to {sums[at]:.4g}, not 1 "
            f"({quoted(names)}). Give each class one column, and rename any other that starts "
            "with prob_. If these are logits, use logit_<class>."
        )
    return matrix / sums[:, None]


def _predicted_labels(
    column: pd.Series, confidence: pd.Series | None, labels: Collection[str]
) -> tuple[list[str], ClassScores]:
    predicted = class_names(column)
    known = predicted.isin(list(labels))
    if column.dtype == "float64":
        fix = "If these are probabilities, name the column 'prob'. For regression, set data.task."
        refuse_any(column, (column % 1 > 0) & ~known, f"This is not a class. {fix}")
    if not known.any():
        raise InputError(
            f"Column {column.name!r} ({quoted(predicted.unique(), 5)}) shares no class with the "
            f"labels ({quoted(labels, 5)}). Spell the classes alike in both."
        )
    classes = sorted_classes({*labels, *predicted.unique()})
    check_told_apart(classes)
    check_limit(len(classes), "classes")
    check_shape(len(column), len(classes))
    codes = pd.Index(classes).get_indexer(predicted)
    if confidence is None or len(classes) < 2:
        return classes, ClassScores.from_probabilities(codes[:, None] == np.arange(len(classes)), 1)
    if are_percentages(confidence):
        confidence = confidence / 100
    _check_output("prob", confidence)
    return classes, TopScores.of(codes, as_numbers(confidence), len(classes))
