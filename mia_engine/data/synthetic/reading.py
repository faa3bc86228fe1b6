"""From the files of a table's audit to real records that are not yet split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.task import SYNTHESIS
from mia_engine.data import people
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.codes import as_codes
from mia_engine.data.readers.dates import find_dates
from mia_engine.data.readers.notes import Note, notes_of
from mia_engine.data.readers.places import lines_of
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.table_file import TableFile, encoding_of
from mia_engine.data.readers.tables import find_column, join_tables, read_file, without_columns
from mia_engine.data.settings import FEWEST_RECORDS, DataSettings
from mia_engine.data.suspects import with_suspect
from mia_engine.data.synthetic.coding import Coding
from mia_engine.data.synthetic.columns import (
    audited_columns,
    naming_columns,
    require_the_same_columns,
)
from mia_engine.data.synthetic.names import columns_of_names, notes_on, wholly_made_up
from mia_engine.data.synthetic.records import SourceRecords
from mia_engine.data.synthetic.spelling import check_spelling
from mia_engine.data.synthetic.twins import are_chance_twins, on_shared_values

# The time grows with the number of pairs of columns.
MOST_COLUMNS = 1000
_CHANCE_TWINS = (
    "chance-twins",
    "Some members and non-members have the same row, about as often as chance gives in these "
    "columns. They are taken for different people.",
)


def from_source_files(data: DataSettings) -> SourceRecords:
    whole = [_read(name, data) for name in data.tables]
    given = {"synthetic": _read(data.synthetic, data)} if data.synthetic else {}
    require_the_same_columns(dict(zip(("train", "test"), whole, strict=False)) | given, data)
    tables = without_columns([*whole, *given.values()], data.unread)[: len(whole)]
    real = tables[0]
    if len(tables) > 1:
        real = join_tables(real, tables[1], order=data.dates, ids=data.id)
    records = source_records(real, data, given.get("synthetic"))
    records = replace(
        records,
        trained=records.rows < len(whole[0]) * bool(data.train),
        source_lines=lines_of(dict(zip(data.given_keys, whole, strict=True))),
        encoding=encoding_of(*whole, *given.values()),
    )
    assert records.identities is not None
    if data.own_split and are_chance_twins(records.features, records.identities, records.trained):
        records = replace(records, identities=records.rows, notes=(*records.notes, _CHANCE_TWINS))
    if data.own_split:
        shared = on_shared_values(records.features, records.identities, records.trained)
        records = replace(records, notes=(*records.notes, *shared))
    return with_suspect(records, whole, sided=data.own_split)


def source_records(
    real: pd.DataFrame, data: DataSettings, synthetic: pd.DataFrame | None = None
) -> SourceRecords:
    """The rows of a tidy table as records. The label, if there is one, is a column like any."""
    person = real[people.person_column(real, data.person)] if data.person else None
    if data.id:
        with naming("data.id"):
            find_column(real, data.id)
    ids = next((name for name in real if fold(name) == fold(data.id or "id")), None)
    features = real[[name for name in real if fold(name) not in naming_columns(data)]]
    if features.columns.empty:
        raise InputError("The real rows have no column to audit, besides IDs and data.ignore.")
    if features.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"The real rows have {features.shape[1]:,} columns, and a synthetic table is audited "
            f"with at most {MOST_COLUMNS:,}. Share and audit fewer."
        )
    codes = [find_column(features, name) for name in data.categories]
    dates, doubts = find_dates(features.drop(columns=codes), data.dates)
    inputs = Table(features, from_file=True, dates=dates).with_categories()
    notes: list[Note] = [*notes_of(real), *doubts]
    cells, names = None, list[str]()
    if synthetic is None:
        coding, _ = Coding.of(features, None, tuple(codes), data.dates)
    else:
        coding, cells, more, names = _side_by_side(real, synthetic, codes, data)
        notes += more
    rows = np.arange(len(real))
    records = SourceRecords(
        inputs,
        SYNTHESIS,
        None,
        rows,
        trained=rows < 0,
        audited=len(rows),
        identities=pd.factorize(inputs.hashes())[0],
        label_name="",
        source_ids=None if ids is None else real[ids].to_numpy(),
        notes=tuple(notes),
        coding=coding,
        synthetic=cells,
        given_columns=() if synthetic is None else tuple(synthetic),
        of_names=tuple(names),
        label=find_column(features, data.label) if data.label else "",
    )
    records = people.with_people(records, person)
    return replace(records, source_people=records.all_people)


def _side_by_side(
    real: pd.DataFrame, synthetic: pd.DataFrame, codes: list[str], data: DataSettings
) -> tuple[Coding, Encoded, list[Note], list[str]]:
    """Both tables in the columns that can be compared, notes, and which of those hold names."""
    audited, notes = audited_columns(synthetic, real, data)
    own = synthetic[list(audited)].rename(columns=audited)

    def coded(names: list[str]) -> tuple[Coding, Table]:
        text = [name for name in names if name in codes or fold(name) in naming_columns(data)]
        return Coding.of(real[names], own[names], tuple(text), data.dates)

    coding, both = coded([name for name in real if name in own])
    names = columns_of_names(both, len(real), naming_columns(data))
    notes += [*check_spelling(both, len(real), names), *notes_on(names)]
    # They match no record, and no built-in generator could imitate them.
    made_up = wholly_made_up(both, len(real), names)
    if made_up and (others := [name for name in coding.names if name not in made_up]):
        coding, both = coded(others)
    return coding, coding.synthetic_in(both), notes, [one for one in names if one in coding.names]


def _read(name: str, data: DataSettings) -> pd.DataFrame:
    path = Path(name)
    table = with_named_codes(read_file(path, encoding=data.encoding), data)
    if name == data.synthetic and len(table) < FEWEST_RECORDS:
        raise InputError(
            f"{path.name} has only {len(table)} rows. Give the whole table that would be shared."
        )
    return table


def with_named_codes(file: TableFile, data: DataSettings) -> pd.DataFrame:
    """The file's table, with IDs and the columns of `data.categories` as text."""
    table, named = file.table.copy(deep=False), {fold(data.id), fold(data.person)}
    for name in table:
        if fold(name) in named and name in file.codes:
            table[name] = file.codes[name].array
        if fold(name) in {*named, *map(fold, data.categories)} and not is_text(table[name]):
            table[name] = as_codes(table[name], file.written.get(name)).array
    return table
