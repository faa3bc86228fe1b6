"""From the user's table, or their train and test tables, to records that are not yet split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data import people
from mia_engine.data.inputs import Table
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.data.labels import canonical, fold
from mia_engine.data.readers.cells import as_measured
from mia_engine.data.readers.codes import as_codes
from mia_engine.data.readers.dates import find_dates
from mia_engine.data.readers.notes import notes_of
from mia_engine.data.readers.places import lines_of
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.table_file import TableFile, encoding_of
from mia_engine.data.readers.tables import find_column, join_tables, read_file, without_columns
from mia_engine.data.readings import readings_of
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import with_suspect


def from_tables(data: DataSettings, options: ReadOptions) -> Records:
    paths = list(map(Path, data.tables))
    files = [read_file(path, encoding=data.encoding) for path in paths]
    whole = []
    for path, file in zip(paths, files, strict=True):
        with naming(path.name):
            whole.append(_as_named(file, data, options))
    tables = without_columns(whole, data.unread, data.label)
    table = tables[0]
    if len(tables) > 1:
        table = join_tables(
            table, tables[1], as_trained=options.as_trained, order=data.dates, ids=data.id
        )
    labels = _labels(table[find_column(table, data.label)], files, options)
    person = table[people.person_column(table, data.person)] if data.person else None
    ids = next((name for name in table if fold(name) == fold(data.id or "id")), None)
    for key, name in (("person", None if person is None else person.name), ("id", data.id and ids)):
        if name == labels.name:
            raise InputError(f"'{name}' cannot be both the label and data.{key}.")
    features = _features(table.drop(columns=labels.name), data, options)
    if features.columns.empty:
        raise InputError(f"The table has no column to learn from besides '{labels.name}'.")
    hidden = () if person is None or person.name not in features else (person.name,)
    codes = [find_column(features, name) for name in data.categories]
    dates, doubts = find_dates(features.drop(columns=[*codes, *hidden]), data.dates)
    inputs = Table(features, from_file=True, hidden=hidden, dates=dates)
    with naming(" and ".join(path.name for path in paths)):
        records = labelled(inputs, labels, options, data.text)
    records = people.with_people(records, person)
    records = replace(
        records,
        trained=records.rows < len(whole[0]) * bool(data.train),
        notes=(*notes_of(table), *doubts, *records.notes),
        source_ids=None if ids is None else table[ids].to_numpy(),
        source_lines=lines_of(dict(zip(data.given_keys, whole, strict=True))),
        encoding=encoding_of(*whole),
    )
    # A model of sentences reads nothing else, and dates have a spelling of their own.
    if options.as_trained and not options.text:
        others = [name for name in features if name not in (*dates, records.inputs.text)]
        records = replace(records, readings=readings_of(features[others], files))
    return with_suspect(records, whole, sided=data.own_split)


def _as_named(file: TableFile, data: DataSettings, options: ReadOptions) -> pd.DataFrame:
    """The file's table, with the columns that the user has named read for what they hold."""
    table = file.table.copy(deep=False)
    if data.id:
        with naming("data.id"):
            find_column(table, data.id)
    label = find_column(table, data.label)
    if label in file.codes and _predicts_codes(file.codes[label], options):
        table[label] = file.codes[label].array
    named = {fold(name) for name in (data.id, data.person, *data.categories)}
    for name in (name for name in table if fold(name) in named):
        if fold(name) in (fold(data.id), fold(data.person)) and name in file.codes:
            table[name] = file.codes[name].array
        elif name in file.written and not is_text(table[name]):
            table[name] = as_codes(table[name], file.written[name]).array
    return table


def _predicts_codes(codes: pd.Series, options: ReadOptions) -> bool:
    """Whether the model predicts the codes of a column that has value labels."""
    own = set(map(canonical, codes.dropna().unique()))
    return options.task == "regression" or own <= set(options.classes or ())


def _labels(column: pd.Series, files: Sequence[TableFile], options: ReadOptions) -> pd.Series:
    """A model may number its classes in the order of their codes, or of their value labels."""
    if column.name in files[0].codes and not is_text(column) and options.classes:
        by_label = np.argsort(files[0].written[column.name].astype(str).to_numpy(), kind="stable")
        return _in_order(column, by_label)
    if not (is_text(column) and column.name in files[0].codes):
        return column if options.task == "classification" else as_measured(column)
    by_code = np.argsort(files[0].codes[column.name].to_numpy(), kind="stable")
    return _in_order(column, by_code)


def _in_order(column: pd.Series, rows: np.ndarray) -> pd.Series:
    """The column with its categories as they first occur in these rows."""
    order = pd.concat([column.iloc[rows], column]).dropna().unique()
    return column.astype(pd.CategoricalDtype(list(order)))


def _features(table: pd.DataFrame, data: DataSettings, options: ReadOptions) -> pd.DataFrame:
    # A record's name is no feature, and a running number would tell train from test.
    naming = {"id", fold(data.id)} - set(map(fold, options.columns))
    naming -= {fold(data.person)} - {"id"}
    features = table.drop(columns=[name for name in table if fold(name) in naming])
    for name in (find_column(features, name) for name in data.categories):
        features[name] = as_codes(features[name])
    return features
