"""Texts or chats from Python, for a generative model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.data.order import shuffled
from mia_engine.data.readers.places import number_rows
from mia_engine.data.readers.text_columns import TEXT_COLUMN
from mia_engine.data.readers.text_files import read_texts, texts_and_others
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.splits import check_enough, with_subjects
from mia_engine.data.unlabelled import from_text_tables

_FORMS = "Give a list of texts or of chats, a DataFrame, a dataset, or the path of a file."
_OF_TOKENS = {"input_ids", "attention_mask", "labels", "completion_mask", "assistant_masks"}


def text_tables(train: Any, test: Any) -> dict[str, pd.DataFrame | Path]:
    """Each side as a table, or as the path that it was given as."""
    if test is None:
        raise InputError(
            "The model is tuned already, so no split of train can say which texts it was trained "
            "on. Give texts like them that it never saw, as test."
        )
    sides = {}
    for name, given in (("train", train), ("test", test)):
        with naming(name):
            sides[name] = _table(given)
    return sides


def given_texts(sides: dict[str, pd.DataFrame | Path], data: DataSettings, seed: int) -> Records:
    read = []
    for name, side in sides.items():
        with naming(name):
            if isinstance(side, Path):
                read.append(read_texts(side, data.text, data.encoding))
            else:
                read.append(texts_and_others(side, data.text))
    records = check_enough(shuffled(from_text_tables(read, data), seed))
    return with_subjects(records, data.subjects, seed) if data.subjects else records


def _table(given: Any) -> pd.DataFrame | Path:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if isinstance(given, pd.DataFrame):
        table = given.reset_index(drop=True)
    elif isinstance(given, Mapping):
        raise InputError(f"It is a dictionary. If it holds several splits, choose one. {_FORMS}")
    elif hasattr(given, "with_format"):
        # A dataset's own format, such as torch's, would turn its cells into tensors.
        table = _of_records(list(given.with_format(None)))
    elif isinstance(given, Iterable):
        table = _of_records(list(given))
    else:
        raise InputError(_FORMS)
    if "input_ids" in table and set(table) <= _OF_TOKENS:
        raise InputError("It holds tokens. Give the texts or chats that they were made from.")
    table = table.drop(columns=list(_OF_TOKENS & set(table))) if "input_ids" in table else table
    number_rows(table, np.arange(len(table)))
    return table


def _of_records(records: list[Any]) -> pd.DataFrame:
    if all(isinstance(one, str) for one in records):
        return pd.DataFrame({TEXT_COLUMN: records}, dtype=object)
    if all(isinstance(one, Mapping) for one in records):
        return pd.DataFrame(records, dtype=object)
    if all(pd.api.types.is_list_like(one) and _are_mappings(one) for one in records):
        return pd.DataFrame({"messages": pd.Series(records, dtype=object)})
    raise InputError(f"A generative model has no labels, and each record needs a text. {_FORMS}")


def _are_mappings(messages: Iterable[Any]) -> bool:
    return all(isinstance(one, Mapping) for one in messages)
