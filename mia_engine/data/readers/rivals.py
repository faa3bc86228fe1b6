"""Two columns that could each say who is a member, or hold the true label."""

from collections.abc import Collection

import pandas as pd

from mia_engine.data.labels import canonical, canonical_cells, fold
from mia_engine.data.readers.agreement import FEWEST_ROWS, some_rows
from mia_engine.data.readers.conventions import (
    LABELS,
    MEMBERS,
    agrees_beyond_chance,
    is_pycarets_prediction,
)
from mia_engine.data.readers.marks import MEMBER, NON_MEMBER, PARTS, TRAINING
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.readers.roles import Roles
from mia_engine.data.readers.strings import is_text
from mia_engine.data.task import TaskChoice, is_regression

_MEANINGS = {
    "member": "marks the records that the model was trained on",
    "label": "is the true label",
}


def check_rivals(
    table: pd.DataFrame, roles: Roles, task: TaskChoice, values: Collection[str]
) -> None:
    """Ask, unless the user has said which is meant or they agree. `values` mark a member."""
    for role, names in (
        ("member", member_candidates(table, roles, values)),
        ("label", label_candidates(table, roles, task)),
    ):
        if len(names) > 1:
            raise UnsettledError(
                f"More than one column could be the {role!r} column, and they disagree: "
                f"{quoted(names)}. The wrong one would hide a leak.",
                {f"{name!r} {_MEANINGS[role]}": {name: role} for name in names},
            )


def member_candidates(table: pd.DataFrame, roles: Roles, values: Collection[str] = ()) -> list[str]:
    if (first := roles.column("member")) is None or first in roles.chosen:
        return [first] if first else []
    return [first, *(name for name, same in other_marks(table, roles, values).items() if not same)]


def other_marks(table: pd.DataFrame, roles: Roles, values: Collection[str]) -> dict[str, bool]:
    """The other columns that look like marks of membership, and whether each says the same."""
    found: dict[str, bool] = {}
    own = set(map(canonical, values))
    for name in roles.open_columns():
        named = fold(name) in ("member", *MEMBERS)
        if not (named or is_text(table[name].head(100))) or not 2 <= table[name].nunique() <= 6:
            continue
        words = set(map(canonical, table[name].dropna().unique()))
        marks = words <= {*MEMBER, *NON_MEMBER} or words & {*TRAINING, *own}
        if marks if named else words & {*TRAINING} and words <= {*PARTS}:
            member = canonical_cells(table[roles.column("member")]).isin(own or MEMBER)
            theirs = canonical_cells(table[name])
            # A part such as "valid" may lie on either side, so long as it keeps to one.
            whole = member.groupby(theirs).nunique().max() == 1
            found[name] = bool(whole and member[theirs.isin({*MEMBER, *own})].all())
    return found


def label_candidates(table: pd.DataFrame, roles: Roles, task: TaskChoice = "auto") -> list[str]:
    if (
        (first := roles.column("label")) is None
        or first in roles.chosen
        or len(table) < FEWEST_ROWS
    ):
        return [first] if first else []
    table = table.iloc[some_rows(len(table))]
    label = table[first]
    predicts = is_pycarets_prediction(table, first)
    names = [name for name in roles.open_columns() if predicts or fold(name) in LABELS]
    if not is_text(label) and is_regression(label.dropna(), task):
        return [first, *(name for name in names if _could_be_value(table[name], table, roles))]
    names = [name for name in names if _could_be_class(table[name], table, roles)]
    return [
        first,
        *(n for n in names if fold(n) in LABELS or agrees_beyond_chance(label, table[n])),
    ]


def _could_be_value(column: pd.Series, table: pd.DataFrame, roles: Roles) -> bool:
    """Whether the predictions come nearer to it than its mean does, or than to the label."""
    if is_text(column) or not (name := roles.column("prediction")) or is_text(table[name]):
        return False
    label, predicted = table[roles.column("label")], table[name]
    error, own = (((one - predicted) ** 2).mean() for one in (column, label))
    copy = (column - label).abs().max() <= 1e-3 * label.std() or error == 0
    return bool(error < max(column.var(), own) and not copy)


def _could_be_class(column: pd.Series, table: pd.DataFrame, roles: Roles) -> bool:
    """Whether the outputs are for its classes, and it is not the label in other words."""
    ours, theirs = canonical_cells(table[roles.column("label")]), canonical_cells(column.dropna())
    ours = ours[column.notna().to_numpy()]
    known, own = set(ours), set(theirs)
    pairs = set(zip(ours, theirs, strict=True))
    if len(pairs) == len(known) == len(own) and (known != own or all(a == b for a, b in pairs)):
        return False
    classes = set((roles.class_outputs() or ("", {}))[1])
    if name := roles.column("prediction"):
        known |= set(canonical_cells(table[name]))
    unnamed = classes == {""} and len(own) == 2
    return len(own) > 1 and (unnamed or own <= known | classes)
