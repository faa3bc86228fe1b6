"""A predictions file: which records were members, and what the model answered for each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.outputs import ClassScores, Losses, Outputs
from mia_engine.core.task import Task
from mia_engine.data.labels import fold
from mia_engine.data.readers import certainty
from mia_engine.data.readers.derived import copies_of_outputs
from mia_engine.data.readers.folds import dealt_columns, fold_columns
from mia_engine.data.readers.labelled_outputs import Read, check_sign, column_of, labels_and_outputs
from mia_engine.data.readers.limits import check_limit
from mia_engine.data.readers.marks import membership
from mia_engine.data.readers.notes import Note, notes_of
from mia_engine.data.readers.output_columns import check_together
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.rival_outputs import with_one_output
from mia_engine.data.readers.rivals import check_rivals, other_marks
from mia_engine.data.readers.roles import FEATURE, IGNORE, Roles, documented_role, find_roles
from mia_engine.data.readers.tables import tidy_table
from mia_engine.data.task import TaskChoice, could_be_either

_MARKS = "Such a column only repeats who is a member."
_FOLDS = "Such a column comes from cross-validation, and does not describe the records."
_COPIES = (
    "Such a column only repeats the model's outputs, or how well they fit the label. If it "
    "describes the records after all, give it the role 'feature' in data.roles."
)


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
    # The columns that were left out as signs of cross-validation.
    folds: list[str]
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
    *,
    with_features: bool = True,
) -> Predictions:
    """Check a tidy table of predictions, and use the most informative kind of output that it has.

    `chosen` are the roles that the user gave to columns, and `member_values` mark a member.
    Where the columns can be read in two ways, an UnsettledError asks which is right.
    """
    roles = find_roles(table, chosen or {})
    folds = [
        n for n in fold_columns(table) if roles.of[n] in (FEATURE, "id") and n not in roles.chosen
    ]
    if folds:
        roles = find_roles(table, {**roles.given, **dict.fromkeys(folds, IGNORE)})
    check_rivals(table, roles, task, member_values)
    roles = with_one_output(table, roles, task)
    member, read = check_together(
        lambda: membership(column_of(table, roles, "member"), member_values),
        lambda: labels_and_outputs(table, roles, task),
    )
    labels, found, outputs = read
    if isinstance(outputs, Losses):
        check_sign(column_of(table, roles, "loss"), outputs.loss, member)

    # Unused outputs stay out too: a blind baseline that saw them would not be blind.
    others = table[roles.columns(FEATURE) if with_features else []].reset_index(drop=True)
    marks = [
        n for n, same in other_marks(table, roles, member_values).items() if same and n in others
    ]
    folds += [name for name in dealt_columns(others, member) if name not in {*roles.chosen, *marks}]
    others = others.drop(columns=[*marks, *folds], errors="ignore")
    copies = _outputs_among(others, roles, read, member)
    ids, label = roles.column("id"), roles.column("label")
    return Predictions(
        member=member,
        labels=labels,
        task=found,
        outputs=outputs,
        others=others.drop(columns=copies),
        ids=table[ids].reset_index(drop=True) if ids else None,
        roles=roles,
        folds=folds,
        notes=(
            *notes_of(table),
            *roles.notes,
            *_left_out(marks, _MARKS),
            *_left_out(folds, _FOLDS),
            *_left_out(copies, _COPIES),
        ),
        task_guessed=task == "auto"
        and not (roles.class_outputs() or roles.column("confidence"))
        and label is not None
        and could_be_either(table[label]),
    )


def _outputs_among(
    features: pd.DataFrame, roles: Roles, read: Read, member: np.ndarray
) -> list[str]:
    """The supposed features that only repeat the outputs. Ask about any that may add to them."""
    labels, _, outputs = read
    unsaid = features.columns.difference(list(roles.chosen), sort=False)
    if bare := isinstance(outputs, ClassScores) and [*roles.outputs().values()] == ["prediction"]:
        certainty.check_names(features[unsaid], readable=True)
    copies = copies_of_outputs(features, unsaid, outputs, labels)
    rest = features[unsaid.difference(copies, sort=False)]
    if bare and labels is not None:
        certainty.check_values(rest, outputs.array.argmax(axis=1), labels, member)
    elif roles.column("prediction"):
        certainty.check_names(rest, readable=False)
    return copies


def _left_out(names: list[str], reason: str) -> list[Note]:
    message = f"Left out of the audit: {quoted(names)}. {reason}"
    return [("column-left-out", message)] if names else []
