"""A predictions file: which records were members, and what the model answered for each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Losses, Outputs, Values
from mia_engine.core.task import REGRESSION, UNLABELLED, Task
from mia_engine.data.labels import (
    AS_DIGITS,
    canonical,
    canonical_cells,
    class_names,
    fold,
    sorted_classes,
)
from mia_engine.data.readers.cells import as_numbers
from mia_engine.data.readers.derived import derived_columns
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.notes import Note, notes_of
from mia_engine.data.readers.output_columns import check_together, class_scores, prediction_column
from mia_engine.data.readers.places import quoted, refuse_any
from mia_engine.data.readers.roles import FEATURE, Roles, documented_role, find_roles
from mia_engine.data.readers.tables import tidy_table
from mia_engine.data.task import TaskChoice, could_be_either, is_regression

MEMBER = ("1", "true", "yes", "train", "training", "member")
NON_MEMBER = ("0", "false", "no", "test", "testing", "holdout", "hold-out", "non-member")


@dataclass(frozen=True)
class Predictions:
    """The columns of a predictions file, by their `roles`. `others` describe the records."""

    member: np.ndarray
    labels: np.ndarray | None
    task: Task
    outputs: Outputs
    others: pd.DataFrame
    ids: pd.Series | None
    roles: Roles
    notes: tuple[Note, ...] = ()
    task_guessed: bool = False


def to_table(table: pd.DataFrame) -> pd.DataFrame:
    """Any DataFrame of predictions, as a file of them would be read."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Predictions must be a pandas DataFrame, not {type(table).__name__}.")
    named = [name for name in table.index.names if documented_role(str(name)) != FEATURE]
    in_index = [name for name in named if name not in table.columns]
    return tidy_table(table.reset_index(in_index) if in_index else table)


def check_classes(names: list[str]) -> None:
    """Refuse a header with outputs for too many classes."""
    for prefix in ("prob_", "logit_", "proba_", ".pred_", "prediction_score_"):
        check_limit(sum(fold(name).startswith(prefix) for name in names), "classes")


def parse_predictions(
    table: pd.DataFrame,
    task: TaskChoice = "auto",
    chosen: Mapping[str, str] | None = None,
    member_values: Collection[str] = (),
) -> Predictions:
    """Check a tidy table of predictions, and use the most informative kind of output that it has.

    `chosen` are the roles that the user gave to columns, and `member_values` mark a member.
    """
    roles = find_roles(table, chosen or {})
    member, (labels, found, outputs) = check_together(
        lambda: membership(_column(table, roles, "member"), member_values),
        lambda: _labels_and_outputs(table, roles, task),
    )
    if isinstance(outputs, Losses):
        _check_sign(_column(table, roles, "loss"), outputs.loss, member)

    # Unused outputs stay out too: a blind baseline that saw them would not be blind.
    others = table[roles.columns(FEATURE)].reset_index(drop=True)
    kept = {fold(name) for name in chosen or ()}
    derived = [name for name in derived_columns(others, outputs, labels) if fold(name) not in kept]
    ids, label = roles.column("id"), roles.column("label")
    return Predictions(
        member=member,
        labels=labels,
        task=found,
        outputs=outputs,
        others=others.drop(columns=derived),
        ids=table[ids].reset_index(drop=True) if ids else None,
        roles=roles,
        notes=(*notes_of(table), *roles.notes, *_derived_notes(derived)),
        task_guessed=task == "auto"
        and not (roles.class_outputs() or roles.column("confidence"))
        and label is not None
        and could_be_either(table[label]),
    )


def _derived_notes(names: list[str]) -> list[Note]:
    message = (
        f"Left out of the audit: {quoted(names)}. What follows almost exactly from the model's "
        "outputs and the label is taken for an output. If such a column describes the records, a "
        "drift in it would now pass for a leak: give it the role 'feature' in data.roles."
    )
    return [("column-left-out", message)] if names else []


def _column(table: pd.DataFrame, roles: Roles, role: str) -> pd.Series:
    if name := roles.column(role):
        return table[name]
    fix = "with --label" if role == "label" else f"with data.roles=COLUMN={role}"
    raise InputError(
        f"There is no column {role!r}. The columns are {quoted(table.columns, 50)}. If it has "
        f"another name, say which {fix}."
    )


def _labels_and_outputs(
    table: pd.DataFrame, roles: Roles, task: TaskChoice
) -> tuple[np.ndarray | None, Task, Outputs]:
    scored = roles.class_outputs()
    if not scored and (loss := roles.column("loss")):
        losses = Losses(as_numbers(table[loss]))
        if not (name := roles.column("label")):
            return None, UNLABELLED, losses
        if is_regression(table[name], task):
            return as_numbers(table[name]), REGRESSION, losses
        names = class_names(table[name])
        classes = sorted_classes(names)
        check_limit(len(classes), "classes")
        return pd.Index(classes).get_indexer(names), Task.of_classes(classes), losses
    predicted = None if scored else table[prediction_column(roles)]
    label = _column(table, roles, "label")
    if predicted is not None and not roles.column("confidence"):
        # Ratings are whole numbers, but what a regressor makes of them is not.
        rated = task == "auto" and could_be_either(label) and is_regression(predicted, task)
        if rated or is_regression(label, task):
            return as_numbers(label), REGRESSION, Values.of(as_numbers(predicted))
    return _classified(table, roles, label)


def _classified(
    table: pd.DataFrame, roles: Roles, label: pd.Series
) -> tuple[np.ndarray, Task, ClassScores]:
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
    return codes, Task.of_classes(classes), scores


def membership(column: pd.Series, member_values: Collection[str]) -> np.ndarray:
    words = canonical_cells(column)
    if member_values:
        own = [canonical(value) for value in member_values]
        refuse_any(column, column.isna(), "Say whether this record is a member.")
        if absent := [word for word in own if not (words == word).any()]:
            raise InputError(
                f"data.member_values names {quoted(absent)}, but column {column.name!r} holds "
                f"{quoted(column.unique(), 10)}."
            )
    else:
        own = list(MEMBER)
        fix = "Use 1/0, true/false, yes/no or train/test, or name the members' values in"
        refuse_any(column, ~words.isin(MEMBER + NON_MEMBER), f"{fix} data.member_values.")
    member = words.isin(own).to_numpy(dtype=bool, copy=True)
    if member.all() or not member.any():
        raise InputError(
            f"Column {column.name!r} has no {'non-members' if member.all() else 'members'}. An "
            "audit needs both: records that the model was trained on (1) and records that it never "
            "saw (0)."
        )
    return member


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


def _check_sign(column: pd.Series, loss: np.ndarray, member: np.ndarray) -> None:
    """A calibrated loss may be negative. If all are, members must show that lower is better."""
    if loss.max() <= 0 and not _is_clearly_lower(loss, member, least=0, standard_errors=3):
        fix = "No loss is above zero. If these are log-likelihoods, change their sign."
        refuse_any(column, loss < 0, f"{fix} If lower is better, add a constant to them all.")
