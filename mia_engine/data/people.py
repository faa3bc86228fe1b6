"""The column that says whose each row is."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data.inputs import Inputs, Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.codes import code_key
from mia_engine.data.readers.places import refuse_any
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import AnyRecords, Records

# On each side: for an audit to run, and for it to rule a leak out.
FEWEST_PEOPLE, ENOUGH_PEOPLE = 4, 20
# The most rows a person that are allowed for where nothing names people.
MOST_ROWS = 20


def person_column(table: pd.DataFrame, name: str) -> Hashable:
    with naming("data.person"):
        return find_column(table, name)


def with_people(records: AnyRecords, column: pd.Series | None) -> AnyRecords:
    if column is None:
        return records
    codes = codes_with_gaps(column)
    refuse_any(column, codes < 0, "Every row needs its person. Fill it in, or remove the row.")
    first = column.iloc[np.unique(codes, return_index=True)[1]].astype(object)
    names = first.convert_dtypes().astype("string").to_numpy(dtype=object)
    return replace(records, all_people=codes, person_column=str(column.name), person_names=names)


def of_predictions(records: Records, table: pd.DataFrame, name: str) -> Records:
    """A predictions file's records, with their people. A column `person` needs no setting.

    Unless it was named, such a column that cannot be used stays an ordinary one.
    """
    if not name and not any(fold(one) == "person" for one in table):
        return records
    column = table[person_column(table, name or "person")]
    if not name and why_unusable(column, records.member):
        return records
    if fold(str(column.name)) == "id":
        records = replace(records, identities=None)
    inputs = records.inputs
    assert isinstance(inputs, Table)
    others = inputs.frame.drop(columns=column.name, errors="ignore")
    dates = {key: one for key, one in inputs.dates.items() if key in others}
    inputs = replace(inputs, given=others, dates=dates).with_categories()
    return with_people(replace(records, inputs=inputs), column)


def why_unusable(column: pd.Series, member: np.ndarray) -> str:
    """Why a column cannot say whose each row is, or nothing if it can."""
    codes = codes_with_gaps(column)
    if empty := int((codes < 0).sum()):
        return f"it is empty in {empty:,} of the rows"
    if min(len(np.unique(codes[side])) for side in (member, ~member)) < FEWEST_PEOPLE:
        return f"it names fewer than {FEWEST_PEOPLE} people on one side"
    return ""


def taken_from(inputs: Inputs, name: str) -> tuple[Inputs, pd.Series | None]:
    """The inputs with the person's column hidden from all but the owner's model, and the column."""
    if not name:
        return inputs, None
    if not isinstance(inputs, Table) or not isinstance(inputs.given, pd.DataFrame):
        raise InputError("data.person names a column, so the records must be a table that has it.")
    column = person_column(inputs.frame, name)
    hidden = tuple(dict.fromkeys([*inputs.hidden, column]))
    return replace(inputs, hidden=hidden), inputs.frame[column]


def without_the_column(records: Records) -> Records | None:
    """The records for a model that does not take the person's column, if they still hold it."""
    inputs = records.inputs
    if not records.person_column or not isinstance(inputs, Table):
        return None
    own = [name for name in inputs.hidden if str(name) == records.person_column]
    hidden = tuple(name for name in inputs.hidden if name not in own)
    fewer = replace(inputs, given=inputs.frame.drop(columns=own), hidden=hidden)
    return replace(records, inputs=fewer) if own else None


def codes_with_gaps(column: pd.Series) -> np.ndarray:
    """A number for each row's person, or -1. Case and outer spaces do not tell people apart."""
    codes, names = pd.factorize(column)
    if pd.api.types.is_numeric_dtype(column):
        return np.asarray(codes)
    spelt = pd.Series([code_key(name) or None for name in names], dtype=object)
    return np.asarray(np.append(pd.factorize(spelt)[0], -1)[codes])
