"""From texts with no label to records that are not yet split, for a generative model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.task import GENERATION
from mia_engine.data import people
from mia_engine.data.chats import TURNS, Chats
from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.dates import find_dates
from mia_engine.data.readers.notes import Note, notes_of
from mia_engine.data.readers.places import lines_of, quoted
from mia_engine.data.readers.strings import as_text
from mia_engine.data.readers.table_file import encoding_of
from mia_engine.data.readers.tables import find_column, join_tables, without_columns
from mia_engine.data.readers.text_columns import LAY_OUT, TEXT_COLUMN
from mia_engine.data.readers.text_files import holds_text_files, read_texts
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.suspects import with_suspect


def from_text_files(data: DataSettings) -> Records:
    read = [read_texts(Path(name), data.text, data.encoding) for name in data.tables]
    records = from_text_tables(read, data)
    # A folder's texts stand on no line, and have their files' names for IDs.
    if any(holds_text_files(Path(name)) for name in data.tables):
        return records
    whole = [others for _, others in read]
    return replace(records, source_lines=lines_of(dict(zip(data.given_keys, whole, strict=True))))


def from_text_tables(read: list[tuple[pd.DataFrame, pd.DataFrame]], data: DataSettings) -> Records:
    """`read` has the texts and the other columns of each table, the members' first."""
    texts, whole = [one for one, _ in read], [one for _, one in read]
    if len({_form(one) for one in texts}) > 1:
        raise InputError(
            f"The members are {_form(texts[0])}, and the others {_form(texts[1])}. Give both in "
            "the form that the model was trained on."
        )
    tables = without_columns(whole, data.unread)
    others = tables[0]
    if len(tables) > 1:
        others = join_tables(tables[0], tables[1], order=data.dates, ids=data.id)
    records = text_records(pd.concat(texts, ignore_index=True), others, data)
    records = replace(records, encoding=encoding_of(*whole))
    if unread := [name for name in records.features if name != TEXT_COLUMN]:
        records = replace(records, notes=(*records.notes, _not_given(unread)))
    if data.train or data.python:
        records = replace(records, trained=records.rows < len(texts[0]))
    return with_suspect(records, whole, sided=data.own_split)


def _form(texts: pd.DataFrame) -> str:
    if TURNS not in texts:
        return "plain texts"
    first = json.loads(texts[TURNS].iloc[0])
    return "chats" if "messages" in first else "prompts" if "prompt" in first else "instructions"


def _not_given(columns: list[str]) -> Note:
    message = f"The model was not given {quoted(columns)}. If it read more in training, {LAY_OUT}"
    return "column-left-out", message


def text_records(texts: pd.DataFrame, others: pd.DataFrame, data: DataSettings) -> Records:
    """`others` are the columns that describe the texts, and `texts` may have none."""
    rows = np.arange(len(texts))
    ids = next((name for name in others if fold(name) == "id"), None)
    if data.id:
        with naming("data.id"):
            ids = find_column(others, data.id)
    person = others[people.person_column(others, data.person)] if data.person else None
    of_rows = {ids, None if person is None else person.name}
    described = others[[name for name in others if name not in of_rows]]
    described = described.rename(columns=lambda name: f"{name} (other)" if name in texts else name)
    for name in (find_column(described, name) for name in data.categories):
        described[name] = as_text(described[name])
    dates, doubts = find_dates(described, data.dates)
    inputs = (Chats if TURNS in texts else Table)(
        pd.concat([texts, described.reset_index(drop=True).reindex(rows)], axis="columns"),
        from_file=True,
        text=TEXT_COLUMN if TEXT_COLUMN in texts else None,
        hidden=(TURNS,) if TURNS in texts else (),
        dates=dates,
    )
    records = Records(
        inputs.with_categories(),
        GENERATION,
        None,
        rows,
        trained=rows < 0,
        audited=len(rows),
        identities=pd.factorize(texts[TEXT_COLUMN].str.strip())[0] if inputs.text else None,
        label_name="",
        source_ids=others[ids].to_numpy() if ids else None,
        notes=(*notes_of(others), *doubts),
    )
    return people.with_people(records, person)
