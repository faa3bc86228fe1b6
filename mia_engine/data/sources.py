"""From the `data` section of a spec to members and non-members."""

import tarfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.data.catalogue import DATASETS
from mia_engine.data.dataset import Dataset, ImageFormat
from mia_engine.data.download import Report, obtain
from mia_engine.data.predictions import Predictions, parse_predictions
from mia_engine.data.records import Records
from mia_engine.data.settings import FEWEST_RECORDS, DataSettings
from mia_engine.data.tables import (
    class_names,
    find_column,
    join_tables,
    read_table,
    sorted_classes,
)
from mia_engine.errors import InputError
from mia_engine.seeds import stream

MOST_CLASSES = 1000
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zlib.error, tarfile.TarError, zipfile.error)


def load_records(
    data: DataSettings, seed: int, *, pool: bool = False, report: Report = lambda *_: None
) -> Records:
    """Read and split the records. With `pool`, some are set aside for the attacker."""
    if data.predictions:
        records = _from_predictions(parse_predictions(read_table(Path(data.predictions))))
    elif data.train:
        records = _given_split(data)
    elif data.file:
        everyone = _unsplit(*_features_and_labels(read_table(Path(data.file)), data.label))
        records = _random_split(everyone, data.records, 0, seed, pool and not data.subjects)
    else:
        dataset = DATASETS[data.dataset]
        everyone = _unsplit(*read_dataset(dataset, report), dataset.image)
        records = _random_split(
            everyone, data.records, dataset.default_records, seed, pool and not data.subjects
        )
    if not data.predictions and len(np.unique(records.all_labels[records.trained])) < 2:
        raise InputError("The training records all have a single class. A classifier needs two.")
    if data.subjects:
        records = _with_subjects(records, data.subjects, seed)
    for name, group in (("members", records.member), ("non-members", ~records.member)):
        if group.sum() < FEWEST_RECORDS // 2:
            raise InputError(
                f"There are only {group.sum()} {name}. An audit needs at least "
                f"{FEWEST_RECORDS // 2} to run, and 100 to rule a leak out."
            )
    return replace(records, in_both=_in_both(records)) if data.train else records


def read_dataset(dataset: Dataset, report: Report) -> tuple[pd.DataFrame, pd.Series]:
    folder = obtain(dataset, report)
    try:
        return dataset.read(folder)
    except _DAMAGE as error:
        raise InputError(
            f"The files of {dataset.name} in {folder} are damaged. Replace or remove them."
        ) from error


def _features_and_labels(table: pd.DataFrame, label: str) -> tuple[pd.DataFrame, pd.Series]:
    label = find_column(table, label)
    # A record's name is no feature, and a running number would tell train from test.
    features = table.drop(columns=[name for name in table if name == label or name.lower() == "id"])
    if features.columns.empty:
        raise InputError(f"The table has no column to learn from besides '{label}'.")
    return features, table[label]


def _unsplit(
    features: pd.DataFrame, labels: pd.Series, image: ImageFormat | None = None
) -> Records:
    names = class_names(labels)
    classes = sorted_classes(names)
    if len(classes) < 2:
        raise InputError(
            f"The label column has a single class, '{classes[0]}'. A classifier needs two."
        )
    if len(classes) > min(MOST_CLASSES, max(20, len(names) / 2)):
        raise InputError(
            f"The label column has {len(classes)} different values in {len(names)} rows, which is "
            "too many for classes. Choose a column of classes: regression is not supported."
        )
    codes = pd.Index(classes).get_indexer(names)
    rows = np.arange(len(codes))
    return Records(features, codes, tuple(classes), rows, rows < 0, len(rows), image)


def _taken(records: Records, order: np.ndarray, audited: int) -> Records:
    return replace(
        records,
        features=records.features.iloc[order].reset_index(drop=True),
        all_labels=records.all_labels[order],
        rows=records.rows[order],
        trained=records.trained[order],
        audited=audited,
    )


def _identities(records: Records) -> np.ndarray:
    """A number for each record that only its exact repeats, label and all, share."""
    if records.image:
        content = pd.Series([row.tobytes() for row in np.ascontiguousarray(records.features)])
    else:
        content = pd.util.hash_pandas_object(records.features, index=False)
    return pd.factorize(content)[0] * len(records.classes) + records.all_labels


def _random_split(everyone: Records, asked: int, default: int, seed: int, pool: bool) -> Records:
    """A repeat could land in both groups and have no true membership, so repeats go first."""
    distinct = np.sort(np.unique(_identities(everyone), return_index=True)[1])
    if asked > len(distinct):
        raise InputError(
            f"data.records is {asked}, but there are {len(distinct)} records without repeats."
        )
    at_hand = len(distinct) * 2 // 3 if pool else len(distinct)
    size = asked or min(default or at_hand, at_hand)
    drawn = stream(seed, "split").permutation(distinct)
    everyone = replace(
        everyone,
        trained=np.isin(everyone.rows, drawn[: size // 2]),
        repeats_removed=len(everyone.rows) - len(distinct),
    )
    spare = drawn[size : 2 * size] if pool else drawn[:0]
    return _taken(everyone, np.append(np.sort(drawn[:size]), spare), size)


def _given_split(data: DataSettings) -> Records:
    train, test = read_table(Path(data.train)), read_table(Path(data.test))
    for table in (train, test):
        find_column(table, data.label)
    everyone = _unsplit(*_features_and_labels(join_tables(train, test), data.label))
    return replace(everyone, trained=everyone.rows < len(train))


def _with_subjects(records: Records, subjects: int, seed: int) -> Records:
    groups = np.flatnonzero(records.trained), np.flatnonzero(~records.trained)
    most = 2 * min(map(len, groups))
    if subjects > most:
        raise InputError(f"data.subjects is {subjects}, but at most {most} can be drawn evenly.")
    rng = stream(seed, "subjects")
    chosen = np.sort(np.concatenate([rng.permutation(group)[: subjects // 2] for group in groups]))
    rest = np.setdiff1d(np.arange(len(records.rows)), chosen)
    return _taken(records, np.append(chosen, rest), len(chosen))


def _in_both(records: Records) -> tuple[int, int]:
    return _twins(_identities(records)[: records.audited], records.member)


def _twins(identities: np.ndarray, member: np.ndarray) -> tuple[int, int]:
    shared = np.isin(identities, np.intersect1d(identities[member], identities[~member]))
    return int(shared[member].sum()), int(shared[~member].sum())


def _from_predictions(given: Predictions) -> Records:
    rows = np.arange(len(given.member))
    in_both = (0, 0)
    if given.ids is not None:
        codes = pd.factorize(given.ids)[0]
        in_both = _twins(np.where(codes < 0, -1 - rows, codes), given.member)
    return Records(
        given.others.reset_index(drop=True),
        np.zeros_like(rows) if given.labels is None else given.labels,
        given.classes or ("all",),
        rows,
        given.member,
        len(rows),
        in_both=in_both,
        outputs=given.outputs,
        loss=given.loss,
    )
