"""Records from predictions files: one, or one for each group, and the user's own shadows'."""

from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.data.labels import canonical, fold
from mia_engine.data.predictions import Predictions, parse_predictions
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.tables import find_column, join_tables, read_table
from mia_engine.data.task import Task
from mia_engine.errors import InputError
from mia_engine.signals.outputs import Outputs

_FEWEST_EACH_SIDE = 2


def from_predictions(data: DataSettings) -> Records:
    table = read_table(Path(data.predictions))
    if data.non_members:
        others = _as_group(read_table(Path(data.non_members)), 0)
        table = join_tables(_as_group(table, 1), others, ("members'", "non-members'"))
    given = parse_predictions(table, data.task)
    rows = np.arange(len(given.member))
    shadows = _own_shadows(Path(data.shadows), given) if data.shadows else ()
    return Records(
        given.others,
        np.zeros_like(rows) if given.labels is None else given.labels,
        ("all",) if given.labels is None else given.classes,
        rows,
        given.member,
        len(rows),
        _identities(given),
        outputs=given.outputs,
        loss=given.loss,
        shadows=shadows,
        task_guessed=given.task_guessed,
    )


def _identities(given: Predictions) -> np.ndarray | None:
    """Records are the same if their ids are, unless the ids only count each group's rows."""
    ids, sides = given.ids, (given.member, ~given.member)
    if ids is None or (all(_counts_rows(ids[side]) for side in sides) and _labels_differ(given)):
        return None
    codes = pd.factorize(ids)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def _counts_rows(ids: pd.Series) -> bool:
    return any(np.array_equal(ids, np.arange(len(ids)) + first) for first in (0, 1))


def _labels_differ(given: Predictions) -> bool:
    """Whether the n-th member and the n-th non-member are, for some n, plainly two records."""
    values = given.loss if given.labels is None else given.labels
    assert values is not None
    return any(a != b for a, b in zip(values[given.member], values[~given.member], strict=False))


def _as_group(table: pd.DataFrame, member: int) -> pd.DataFrame:
    """A file's place says who its rows are. A `member` column in it may only agree."""
    agreeing = ("1", "true", "yes", "train") if member else ("0", "false", "no", "test")
    own = [name for name in table if fold(name) == "member"]
    if own and not all(canonical(cell) in agreeing for cell in table[own[0]].unique()):
        group = "members" if member else "non-members"
        raise InputError(f"The file of {group} has a 'member' column that says otherwise.")
    return table.drop(columns=own).assign(member=member)


def _own_shadows(path: Path, target: Predictions) -> tuple[tuple[np.ndarray, Outputs], ...]:
    """A predictions file with a `shadow` column: every record once for each shadow model."""
    table = read_table(path)
    task: Task = "classification" if target.classes else "regression"
    try:
        column = find_column(table, "shadow")
        shadows = tuple(
            _aligned(parse_predictions(rows.drop(columns=column), task), target, name)
            for name, rows in table.groupby(column, sort=True, dropna=False)
        )
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    inside = np.sum([member for member, _ in shadows], axis=0)
    if (lacking := np.minimum(inside, len(shadows) - inside) < _FEWEST_EACH_SIDE).any():
        raise InputError(
            f"{path.name}: Each record must be a member of at least two shadows, and a non-member "
            f"of two. {lacking.sum():,} are not, the first being record {lacking.argmax() + 1}. "
            "Train the shadows in pairs, on complementary halves of the records."
        )
    return shadows


def _aligned(shadow: Predictions, target: Predictions, name: object) -> tuple[np.ndarray, Outputs]:
    if shadow.outputs is None or target.outputs is None:
        raise InputError("Shadow attacks need outputs in both files, not only a loss.")
    order = np.arange(len(shadow.member))
    if shadow.ids is not None and target.ids is not None and shadow.ids.is_unique:
        order = pd.Index(shadow.ids).get_indexer(target.ids)
    if len(order) != len(target.member) or (order < 0).any():
        raise InputError(f"Shadow {name} must have a row for each record of the predictions file.")
    assert shadow.labels is not None and target.labels is not None
    if shadow.classes != target.classes or not np.allclose(shadow.labels[order], target.labels):
        raise InputError(
            f"Shadow {name} has other labels than the predictions file. List the same records in "
            "the same order, or give both files an 'id' column."
        )
    return shadow.member[order], shadow.outputs.take(order)
