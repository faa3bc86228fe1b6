"""The groups of any one column: those that the audit stored, or else tested on request."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow.parquet import read_schema

from mia_engine.core.errors import InputError
from mia_engine.core.settings import unknown
from mia_engine.data.groupings import Groupings, column_groupings
from mia_engine.data.groups import value_in_words
from mia_engine.data.labels import fold
from mia_engine.data.withheld import (
    ROWS_OF_A_CROWD,
    Holders,
    guessed_people,
    stand_in,
    withheld_number,
)
from mia_engine.review.exposure import compare_groups
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group
from mia_engine.runs.folder import RunFolder

ON_REQUEST = "tested on request, and corrected for its own groups alone"


def feature_names(folder: RunFolder) -> list[str]:
    """The records' columns. A run without its raw data has none."""
    path = folder.path / "features.parquet"
    return list(read_schema(path).names) if path.exists() else []


def group_columns(folder: RunFolder, result: Result) -> list[str]:
    """The columns whose groups can be shown."""
    if (found := result.groups) is None:
        return feature_names(folder)
    stored = [*found.asked, *(row.column for row in found.rows)]
    left_out = {one.column for one in found.not_tested}
    return [one for one in dict.fromkeys(stored + feature_names(folder)) if one not in left_out]


def own_names(folder: RunFolder, result: Result) -> set[str]:
    """The user's names of columns that this run's sentences may hold."""
    data, drift = result.spec.data, result.drift
    names = {*group_columns(folder, result), *feature_names(folder), data.label, data.person}
    names |= {*data.ignore, *(one.column for one in result.warnings if one.column)}
    return names | ({*drift.split_columns, *drift.set_aside} if drift else set())


def column_named(typed: str, columns: list[str]) -> str:
    for name in columns:
        if fold(name) == fold(typed):
            return name
    raise InputError(unknown("column", typed, columns))


def is_stored(result: Result, column: str) -> bool:
    return result.groups is not None and any(row.column == column for row in result.groups.rows)


def groups_of(folder: RunFolder, result: Result, column: str) -> list[Group]:
    assert result.groups is not None
    if is_stored(result, column):
        return [row for row in result.groups.rows if row.column == column]
    if column not in group_columns(folder, result):
        return []
    return _on_request(folder.path, column, tuple(result.scored_all), result.groups.attack)


@lru_cache(maxsize=32)
def _on_request(path: Path, column: str, attacks: tuple[str, ...], shown: str) -> list[Group]:
    """Compare a column's groups under these `attacks`, which are those that the release counts."""
    folder = RunFolder(path)
    result, saved = folder.result(), folder.records()
    scores = {name: folder.scores_and_halves(name) for name in attacks}
    if not scores or column not in feature_names(folder):
        return []
    member, person, features = saved["member"], saved.get("person"), folder.features()
    holders = holders_of(result, features, person)
    each = column_groupings(features[column], member, person, first=True, holders=holders)
    return compare_groups(
        Groupings(each, [column], {}),
        member,
        person,
        scores,
        shown=shown,
        valid=result.groups_can_be_judged,
    ).rows


def holders_of(result: Result, features: pd.DataFrame, person: np.ndarray | None) -> Holders:
    """What a finished run knows of whose each row is, which decides the values that it may name."""
    if person is not None:
        return Holders(person)
    # A column that named people may have been left out of the features.
    unseen = result.spec.data.ignore or result.warns_of("dependent-records")
    unseen = unseen or bool(result.drift and result.drift.bunched)
    return Holders(None, guessed_people(features), ROWS_OF_A_CROWD if unseen else 0)


def can_reveal(folder: RunFolder) -> bool:
    """Whether the run still has what its withheld values stand for."""
    return bool(feature_names(folder)) and not folder.has_old_names


def revealed(folder: RunFolder, rows: list[Group]) -> list[Group]:
    """One column's groups with their withheld values put back, for their owner's screen alone."""
    column, values = rows[0].column, []
    if column in feature_names(folder):
        values = list(pd.factorize(folder.features()[column], use_na_sentinel=False)[1])
    classes = folder.true_classes()

    def named(row: Group) -> Group:
        number = withheld_number(row.group) or 0
        own = classes if row.group == f"class {stand_in(number)}" else values
        if not 0 < number <= len(own):
            return row
        return row.replace(
            group=row.group.replace(stand_in(number), value_in_words(own[number - 1]))
        )

    return list(map(named, rows))


def with_protected(
    folder: RunFolder, result: Result, columns: tuple[str, ...]
) -> tuple[Result, list[str]]:
    """The result as if these columns had been asked for, and a line on each that was not then."""
    if (found := result.groups) is None:
        return result, []
    known = {fold(name): name for name in group_columns(folder, result)}
    asked, rows, notes = [], list(found.rows), []
    for name in (known.get(fold(one), one) for one in columns):
        own = groups_of(folder, result, name)
        if not own:
            notes.append(f"The protected column {name} has no groups that this run can show.")
            continue
        asked.append(name)
        if not is_stored(result, name):
            rows += own
            notes.append(f"The column {name} was {ON_REQUEST}.")
    return result.replace(groups=found.replace(asked=asked, rows=rows)), notes
