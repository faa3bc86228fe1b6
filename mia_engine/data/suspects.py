"""Noticing a column that says whose each row is, where the user has named none."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mia_engine.data.headers import says_whose
from mia_engine.data.inputs import is_number
from mia_engine.data.labels import fold
from mia_engine.data.people import FEWEST_PEOPLE, codes_with_gaps, why_unusable
from mia_engine.data.records import AnyRecords, Suspect
from mia_engine.data.withheld import guessed_people

_OF_TIME = re.compile("date|time|year|quarter|month|week|day|period|batch")
_FEWEST_VALUES = 2 * FEWEST_PEOPLE
# The share of rows whose value is repeated.
_LEAST_SHARED = 0.1
# The values found on both sides, as a share of those that chance would put there.
_MOST_DIVIDED = 0.1
_MOST_CELLS = 2 * 10**7


def with_suspect(records: AnyRecords, tables: Sequence[pd.DataFrame], *, sided: bool) -> AnyRecords:
    """The records with the column that looks most like a person's, if they have no people.

    `tables` hold their rows in order, with every column. `sided` records are split already.
    """
    if records.all_people is not None or not tables:
        return records
    seen = {fold(str(name)) for name in (*records.features, records.label_name)}
    others = [one.rename(columns=lambda name: fold(str(name))) for one in tables]
    others = [one.loc[:, ~one.columns.isin(seen)] for one in others]
    if guesses := guessed_people(pd.concat(others, ignore_index=True)):
        records = replace(records, unseen_people=np.column_stack(guesses))
    found = likely_person(tables, records.trained if sided else None, records.label_name)
    if found is None:
        return records
    suspect, codes = found
    return replace(records, suspect=suspect, suspected_people=codes)


def likely_person(
    tables: Sequence[pd.DataFrame], member: np.ndarray | None, label: str = ""
) -> tuple[Suspect, np.ndarray | None] | None:
    """Such a column, with a code for each row unless its values are too few to be people."""
    named = [{fold(str(name)): name for name in table} for table in tables]
    shared = [key for key in named[0] if key != fold(label) and all(key in one for one in named)]
    telling = {key for key in shared if says_whose(key)}
    others = [key for key in shared if key not in telling and not _OF_TIME.search(key)]
    others.sort(key=lambda key: _kind(tables[0][named[0][key]]))
    affordable = 0 if member is None else max(1, _MOST_CELLS // len(member))
    for key in [*sorted(telling, key=shared.index), *others[:affordable]]:
        parts = [table[names[key]] for table, names in zip(tables, named, strict=True)]
        column = pd.concat(parts, ignore_index=True)
        if found := _judged(column.rename(named[0][key]), member, key in telling):
            return found
    return None


def _kind(column: pd.Series) -> int:
    """Text is likelier to name people than whole numbers are, and those than measurements."""
    return 0 if not is_number(column) else 2 if column.dtype.kind == "f" else 1


def _judged(
    column: pd.Series, member: np.ndarray | None, telling: bool
) -> tuple[Suspect, np.ndarray | None] | None:
    codes = codes_with_gaps(column) if telling else pd.factorize(column)[0]
    known = codes >= 0
    sizes = np.bincount(codes[known])
    repeats = bool(sizes.max(initial=0) > 1)
    undivided = repeats and member is not None and _undivided(codes[known], member[known])
    many = repeats and len(sizes) >= _FEWEST_VALUES
    unusable = ""
    if member is not None and fold(str(column.name)) == "person":
        unusable = why_unusable(column, member)
    if not (unusable or (many and telling) or (many and undivided)):
        return None
    suspect = Suspect(str(column.name), len(sizes), undivided, unusable)
    if not many and not undivided:
        return suspect, None
    return suspect, np.where(known, codes, len(sizes) + np.arange(len(codes)))


def _undivided(codes: np.ndarray, member: np.ndarray) -> bool:
    """Whether repeated values keep to one side, as a split of single rows would not leave them."""
    sizes, inside, share = np.bincount(codes), np.bincount(codes, member), member.mean()
    divided = ((inside > 0) & (inside < sizes)).sum()
    by_chance = (1 - share**sizes - (1 - share) ** sizes).sum()
    return bool(
        sizes[sizes > 1].sum() >= _LEAST_SHARED * len(codes)
        and by_chance >= min(_FEWEST_VALUES, len(sizes)) - 1 > 0
        and divided <= _MOST_DIVIDED * by_chance
    )
