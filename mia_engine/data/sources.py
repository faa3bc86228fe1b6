"""From the `data` section of a spec to members and non-members."""

import tarfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.data import splits
from mia_engine.data.arrays import flattened, read_npz
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.dataset import Dataset
from mia_engine.data.download import Report, obtain
from mia_engine.data.labelled import Wishes, labelled
from mia_engine.data.outputs_files import from_predictions
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.tables import find_column, join_tables, read_table
from mia_engine.errors import InputError

_DAMAGE = (OSError, ValueError, KeyError, EOFError, zlib.error, tarfile.TarError, zipfile.error)


def load_records(
    data: DataSettings, seed: int, wishes: Wishes | None = None, report: Report = lambda *_: None
) -> Records:
    wishes = wishes or Wishes(task=data.task)
    if data.predictions:
        return splits.check_enough(from_predictions(data))
    if data.dataset:
        dataset = DATASETS[data.dataset]
        records, default = _from_catalogue(dataset, data, wishes, report), dataset.default_records
    else:
        records, default = _from_files(data, wishes), 0
    if data.split == "official":
        records = splits.official_sample(records, data.records or default, seed)
    elif not data.train:
        pool = wishes.pool and not data.subjects
        coin = data.split == "coin"
        records = splits.random_split(records, data.records, default, seed, pool=pool, coin=coin)
    repeats = f" once repeats of {records.text!r}" if records.text else " once repeated rows"
    splits.check_enough(records, f"{repeats} are removed" if records.repeats_removed else "")
    if len(np.unique(records.all_labels[records.trained])) < 2:
        raise InputError("The training records all have a single class. A model needs two or more.")
    return splits.with_subjects(records, data.subjects, seed) if data.subjects else records


def read_dataset(
    dataset: Dataset, report: Report, *, official: bool = False
) -> tuple[pd.DataFrame, pd.Series]:
    folder = obtain(dataset, report)
    try:
        return (dataset.read_official if official and dataset.read_official else dataset.read)(
            folder
        )
    except _DAMAGE as error:
        raise InputError(
            f"The files of {dataset.name} in {folder} are damaged. Replace or remove them."
        ) from error


def _from_catalogue(
    dataset: Dataset, data: DataSettings, wishes: Wishes, report: Report
) -> Records:
    official = data.split == "official"
    features, labels = read_dataset(dataset, report, official=official)
    trained = features.pop("trained").to_numpy() if official else np.zeros(len(labels), dtype=bool)
    wishes = replace(wishes, task="classification" if dataset.classes else "regression")
    records = labelled(features, labels, wishes, image=dataset.image, text="text" * dataset.text)
    return replace(records, trained=trained)


def _from_files(data: DataSettings, wishes: Wishes) -> Records:
    paths = [Path(name) for name in (data.file, data.train, data.test) if name]
    if any(path.suffix.lower() == ".npz" for path in paths):
        if data.ignore or data.categories or data.text:
            raise InputError("data.ignore, data.categories and data.text need named columns.")
        arrays, labels = zip(*(read_npz(path, data.label) for path in paths), strict=True)
        if len({array.shape[1:] for array in arrays}) > 1:
            raise InputError("The train and test records have different shapes.")
        features, image = flattened(np.concatenate(arrays))
        first = len(arrays[0])
        records = labelled(
            features, pd.Series(np.concatenate(labels), name=data.label), wishes, image=image
        )
    else:
        tables = [read_table(path) for path in paths]
        for table in tables:
            find_column(table, data.label)
        table, first = tables[0], len(tables[0])
        if data.train:
            table = join_tables(table, tables[1], as_trained=wishes.table)
        records = labelled(*_features_and_labels(table, data), wishes, text=data.text)
    return replace(records, trained=records.rows < first) if data.train else records


def _features_and_labels(table: pd.DataFrame, data: DataSettings) -> tuple[pd.DataFrame, pd.Series]:
    label = find_column(table, data.label)
    # A record's name is no feature, and a running number would tell train from test.
    unused = [label, *(name for name in table if name.lower() == "id")]
    features = table.drop(columns=unused + [find_column(table, name) for name in data.ignore])
    for name in (find_column(features, name) for name in data.categories):
        features[name] = (
            features[name]
            .map(
                lambda cell: f"{cell:.15g}" if isinstance(cell, float) else str(cell),
                na_action="ignore",
            )
            .astype("str")
        )
    if features.columns.empty:
        raise InputError(f"The table has no column to learn from besides '{label}'.")
    return features, table[label]
