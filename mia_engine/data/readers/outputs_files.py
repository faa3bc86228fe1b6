"""Records from predictions files: one, or one for each group, and the user's own shadows'."""

from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.outputs import Losses, Outputs
from mia_engine.data import people
from mia_engine.data.inputs import Table
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.coded_outputs import read_outputs_table
from mia_engine.data.readers.dates import find_dates
from mia_engine.data.readers.folds import check_folds, refuse_held_out
from mia_engine.data.readers.marks import MEMBER, NON_MEMBER
from mia_engine.data.readers.places import lines_of, quoted
from mia_engine.data.readers.predictions import Predictions, parse_predictions
from mia_engine.data.readers.questions import UnsettledError
from mia_engine.data.readers.roles import (
    FEATURE,
    IGNORE,
    IN_FIRST_FILE,
    documented_role,
    find_roles,
)
from mia_engine.data.readers.table_file import encoding_of
from mia_engine.data.readers.tables import find_column, join_tables, without_columns
from mia_engine.data.records import AnsweredRecords, Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import with_suspect
from mia_engine.data.task import TaskChoice

_FEWEST_EACH_SIDE = 2


def from_predictions(data: DataSettings) -> Records:
    paths = [Path(name) for name in (data.predictions, data.non_members) if name]
    whole = [read_outputs_table(path, data) for path in paths]
    for path, one in zip(paths, whole, strict=True):
        with naming(path.name):
            check_folds(one, data)
    with naming(" and ".join(path.name for path in paths)):
        table, given = parse_tables(whole, data)
        refuse_held_out(data.outputs_from, given.folds)
    dates, doubts = find_dates(given.others, data.dates)
    rows, identities = np.arange(len(given.member)), _identities(given)
    shadows = _own_shadows(Path(data.shadows), given, data) if data.shadows else ()
    records: Records = AnsweredRecords(
        Table(given.others, from_file=True, dates=dates).with_categories(),
        given.task,
        given.labels,
        rows,
        given.member,
        len(rows),
        identities,
        outputs=given.outputs,
        shadows=shadows,
        task_guessed=given.task_guessed,
        source_ids=None if given.ids is None else given.ids.to_numpy(),
        source_lines=lines_of(dict(zip(data.given_keys, whole, strict=True))),
        encoding=encoding_of(*whole),
        id_column="" if identities is None else str(given.roles.column("id")),
        notes=(*given.notes, *doubts),
    )
    records = people.of_predictions(records, table, data.person)
    # Outputs that are equal within each person would pass for their names.
    answers = {fold(n) for n, role in given.roles.of.items() if role not in (FEATURE, IGNORE, "id")}
    described = [one[[name for name in one if fold(name) not in answers]] for one in whole]
    return with_suspect(records, described, sided=True)


def parse_tables(whole: list[pd.DataFrame], data: DataSettings) -> tuple[pd.DataFrame, Predictions]:
    """The files' tables in one, and what it holds."""
    table, roles, words = _in_one_table(whole, data), data.chosen_roles, data.member_values
    if data.non_members:
        roles = {name: role for name, role in roles.items() if role != "member"}
        roles[IN_FIRST_FILE if IN_FIRST_FILE in table else "member"], words = "member", ()
    return table, parse_predictions(table, data.label_task, roles, words)


def _in_one_table(whole: list[pd.DataFrame], data: DataSettings) -> pd.DataFrame:
    """The file's table, or the members' and the non-members' in one, less what is ignored."""
    tables = without_columns(whole, data.unread)
    for name, role in data.chosen_roles.items():
        if role != IGNORE:
            find_column(tables[0], name)
    if len(tables) == 1:
        return tables[0]
    sides = "members'", "non-members'"
    tables = [as_group(table, member, data) for table, member in zip(tables, (1, 0), strict=True)]
    joined = join_tables(tables[0], tables[1], sides, order=data.dates, ids=data.id)
    shared = set(map(fold, joined))
    for side, table in zip(sides, tables, strict=True):
        roles = find_roles(table, data.chosen_roles).of
        if lost := [
            n for n in table if fold(n) not in shared and roles[n] not in (FEATURE, IGNORE, "id")
        ]:
            raise InputError(
                f"Only the {side} table has {quoted(lost)}. Give both the same outputs."
            )
    return joined


def _identities(given: Predictions) -> np.ndarray | None:
    """Records are the same if their ids are, unless the ids only count each group's rows."""
    ids, sides = given.ids, (given.member, ~given.member)
    if ids is None or (all(_counts_rows(ids[side]) for side in sides) and _labels_differ(given)):
        return None
    codes = pd.factorize(ids)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _counts_rows(ids: pd.Series) -> bool:
    numbers = np.sort(pd.to_numeric(ids, errors="coerce"))
    return any(np.array_equal(numbers, np.arange(len(ids)) + first) for first in (0, 1))


def _labels_differ(given: Predictions) -> bool:
    """Whether some member and the non-member with its id are plainly two records."""
    values = pd.Series(given.outputs.array if given.labels is None else given.labels, given.ids)
    members, others = values[given.member].align(values[~given.member], join="inner")
    return bool((members != others).any())


def as_group(table: pd.DataFrame, member: int, data: DataSettings) -> pd.DataFrame:
    """A file's place says who its rows are. A `member` column in it may only agree."""
    named = {"member", *(fold(n) for n, role in data.chosen_roles.items() if role == "member")}
    others = {fold(name) for name, role in data.chosen_roles.items() if role != "member"}
    own = [name for name in table if fold(name) in named - others]
    for cell in map(canonical, table[own[0]].unique() if own else ()):
        if data.member_values:
            agrees = (cell in map(canonical, data.member_values)) == member
        else:
            agrees = cell in (MEMBER if member else NON_MEMBER)
        if not agrees:
            group = "members" if member else "non-members"
            raise UnsettledError(
                f"The file of {group} has a {own[0]!r} column that says otherwise.",
                {"that column only describes the records": {own[0]: FEATURE}},
            )
    is_taken = "member" in others and "member" in map(fold, table)
    return table.drop(columns=own).assign(**{IN_FIRST_FILE if is_taken else "member": member})


def _own_shadows(
    path: Path, target: Predictions, data: DataSettings
) -> tuple[tuple[np.ndarray, Outputs], ...]:
    """A predictions file with a `shadow` column: every record once for each shadow model.

    Its columns have the same roles as the target's columns of the same names.
    """
    table = read_outputs_table(path, data)
    task: TaskChoice = "classification" if target.task.classifies else "regression"
    if documented_role(own := target.roles.column("member") or "") == "member":
        own = next((name for name, role in data.chosen_roles.items() if role == "member"), "member")
    # Features are not used, and need no second look.
    roles = {n: IGNORE if role == FEATURE else role for n, role in target.roles.of.items()}
    roles = {n: role for n, role in roles.items() if role != "member" and fold(n) != fold(own)}
    roles[own] = "member"
    with naming(path.name):
        column = find_column(table, "shadow")
        marks = find_roles(table, roles).column("member")
        words = set(map(canonical, table[marks].unique())) if marks else set()
        values = [value for value in data.member_values if canonical(value) in words]
        shadows = tuple(
            _aligned(
                parse_predictions(
                    rows.drop(columns=column), task, roles, values, with_features=False
                ),
                target,
                name,
            )
            for name, rows in table.groupby(column, sort=True, dropna=False)
        )
    inside = np.sum([member for member, _ in shadows], axis=0)
    if (lacking := np.minimum(inside, len(shadows) - inside) < _FEWEST_EACH_SIDE).any():
        raise InputError(
            f"{path.name}: Each record must be a member of at least two shadows, and a non-member "
            f"of two. {lacking.sum():,} are not, the first being record {lacking.argmax() + 1}. "
            "Train the shadows in pairs, on complementary halves of the records."
        )
    return shadows


def _aligned(shadow: Predictions, target: Predictions, name: object) -> tuple[np.ndarray, Outputs]:
    if isinstance(shadow.outputs, Losses) or isinstance(target.outputs, Losses):
        raise InputError("Shadow attacks need outputs in both files, not only a loss.")
    order = np.arange(len(shadow.member))
    if shadow.ids is not None and target.ids is not None and shadow.ids.is_unique:
        order = pd.Index(shadow.ids).get_indexer(target.ids)
    if len(order) != len(target.member) or (order < 0).any():
        raise InputError(f"Shadow {name} must have a row for each record of the predictions file.")
    assert shadow.labels is not None and target.labels is not None
    if shadow.task != target.task or not np.allclose(shadow.labels[order], target.labels):
        raise InputError(
            f"Shadow {name} has other labels than the predictions file. List the same records in "
            "the same order, or give both files an 'id' column."
        )
    return shadow.member[order], shadow.outputs.take(order)
