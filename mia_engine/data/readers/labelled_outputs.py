"""The labels of a predictions file, with the outputs that its roles point to."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import Losses, Outputs, Values
from mia_engine.core.task import REGRESSION, UNLABELLED, Task
from mia_engine.data.labels import AS_DIGITS, canonical, class_names, sorted_classes
from mia_engine.data.readers.cells import as_numbers
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.output_columns import check_together, class_scores, prediction_column
from mia_engine.data.readers.places import quoted, refuse_any
from mia_engine.data.readers.roles import Roles
from mia_engine.data.task import TaskChoice, could_be_either, is_regression


class Read(NamedTuple):
    labels: np.ndarray | None
    task: Task
    outputs: Outputs


def column_of(table: pd.DataFrame, roles: Roles, role: str) -> pd.Series:
    if name := roles.column(role):
        return table[name]
    fix = "with --label" if role == "label" else f"with data.roles=COLUMN={role}"
    raise InputError(
        f"There is no column {role!r}. The columns are {quoted(table.columns, 50)}. If it has "
        f"another name, say which {fix}."
    )


def labels_and_outputs(table: pd.DataFrame, roles: Roles, task: TaskChoice) -> Read:
    scored = roles.class_outputs()
    if not scored and (loss := roles.column("loss")):
        losses = Losses(as_numbers(table[loss]))
        if not (name := roles.column("label")):
            return Read(None, UNLABELLED, losses)
        if is_regression(table[name], task):
            return Read(as_numbers(table[name]), REGRESSION, losses)
        names = class_names(table[name])
        classes = sorted_classes(names)
        check_limit(len(classes), "classes")
        return Read(pd.Index(classes).get_indexer(names), Task.of_classes(classes), losses)
    predicted = None if scored else table[prediction_column(roles)]
    label = column_of(table, roles, "label")
    if predicted is not None and not roles.column("confidence"):
        # Ratings are whole numbers, but what a regressor makes of them is not.
        rated = task == "auto" and could_be_either(label) and is_regression(predicted, task)
        if rated or is_regression(label, task):
            return Read(as_numbers(label), REGRESSION, Values.of(as_numbers(predicted)))
    return _classified(table, roles, label)


def _classified(table: pd.DataFrame, roles: Roles, label: pd.Series) -> Read:
    kind, columns = roles.class_outputs() or ("", {})
    known = columns.keys() - {""}
    filled = list(dict.fromkeys(map(canonical, label.dropna().unique())))
    names, (classes, scores) = check_together(
        lambda: class_names(label, known=known), lambda: class_scores(table, roles, filled)
    )
    if classes == ["0", "1"]:
        names = names.replace(AS_DIGITS)
    codes = pd.Index(classes).get_indexer(names)
    refuse_any(
        label,
        codes < 0,
        f"This label has no output column: there are only {quoted(columns.values())}. "
        f"Add its {kind}_<class> column, or name the columns after the labels.",
    )
    if "" in columns and table[columns[""]].dtype.kind in "if":
        _check_direction(table[columns[""]], kind, codes, classes)
    return Read(codes, Task.of_classes(classes), scores)


def _is_clearly_lower(
    values: np.ndarray, among: np.ndarray, least: float, standard_errors: float
) -> bool:
    with np.errstate(invalid="ignore"):  # A constant column has no correlation.
        correlation = np.corrcoef(pd.Series(values).rank(), among)[0, 1]
    return bool(correlation < min(-least, -standard_errors / np.sqrt(len(values))))


def _check_direction(column: pd.Series, kind: str, codes: np.ndarray, classes: list[str]) -> None:
    """Other tools sort classes otherwise, and the wrong class's output hides any leak."""
    if _is_clearly_lower(column.to_numpy(), codes == 1, least=0.2, standard_errors=5):
        first, last = classes
        raise InputError(
            f"Column {column.name!r} is read as the output for {last!r}, the class that sorts "
            f"last, but it is clearly higher for {first!r}. Say which class it is for: name it "
            f"'{kind}_{first}' or '{kind}_{last}'."
        )


def check_sign(column: pd.Series, loss: np.ndarray, member: np.ndarray) -> None:
    """A calibrated loss may be negative. If all are, members must show that lower is better."""
    if loss.max() <= 0 and not _is_clearly_lower(loss, member, least=0, standard_errors=3):
        fix = "No loss is above zero. If these are log-likelihoods, change their sign."
        refuse_any(column, loss < 0, f"{fix} If lower is better, add a constant to them all.")
