"""From the `data` section of a spec to members and non-members."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data import people, splits, upstream
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.containers import from_array
from mia_engine.data.dataset import Dataset
from mia_engine.data.download import DAMAGE, Report, obtain
from mia_engine.data.from_tables import from_tables
from mia_engine.data.inputs import Images, Inputs, Table
from mia_engine.data.labelled import ReadOptions, labelled
from mia_engine.data.order import shuffled
from mia_engine.data.readers.arrays import read_npz
from mia_engine.data.readers.images import holds_images, read_images
from mia_engine.data.readers.outputs_files import from_predictions
from mia_engine.data.readers.tables import tidy_table
from mia_engine.data.readers.token_scores import from_token_scores
from mia_engine.data.records import Records
from mia_engine.data.settings import NAME_THE_LABEL, DataSettings
from mia_engine.data.suspects import with_suspect
from mia_engine.data.synthetic.reading import from_source_files, source_records
from mia_engine.data.unlabelled import from_text_files, text_records


def load_records(
    data: DataSettings,
    seed: int,
    options: ReadOptions | None = None,
    report: Report = lambda *_: None,
) -> Records:
    options = options or ReadOptions(task=data.label_task)
    if data.predictions:
        read = from_token_scores if data.generates else from_predictions
        return shuffled(splits.check_enough(read(data)), seed)
    if data.dataset:
        dataset = DATASETS[data.dataset]
        records, default = _from_catalogue(dataset, data, options, report), dataset.default_records
    elif data.synthesises:
        records, default = from_source_files(data), 0
    else:
        records = from_text_files(data) if data.generates else _from_files(data, options)
        default = 0
    if data.split == "official":
        records = splits.official_sample(records, data.records or default, seed)
    return _split(records, data, seed, options, default)


def _split(
    records: Records, data: DataSettings, seed: int, options: ReadOptions, default: int = 0
) -> Records:
    if data.resplit:
        records = splits.resplit(shuffled(records, seed), data.held_out, seed)
    elif data.own_split:
        records = shuffled(records, seed)
    else:
        pool = options.pool and not data.subjects
        coin = data.split == "coin"
        records = splits.random_split(records, data.records, default, seed, pool=pool, coin=coin)
    text = records.inputs.text
    repeats = f" once repeats of {text!r}" if text else " once repeated rows"
    hint = f"{repeats} are removed" if records.repeats_removed else ""
    splits.check_enough(
        records, f"{hint} in a split of the training records" if data.resplit else hint
    )
    if (
        records.all_labels is not None
        and not (data.python and data.own_split)
        and len(np.unique(records.labels_of(records.trained))) < 2
    ):
        raise InputError("The training records all have a single class. A model needs two or more.")
    return splits.with_subjects(records, data.subjects, seed) if data.subjects else records


def given_records(
    inputs: Inputs,
    labels: pd.Series,
    members: int,
    data: DataSettings,
    seed: int,
    options: ReadOptions,
) -> Records:
    """Records from Python, of which the first `members` were trained on."""
    if data.resplit:
        inputs, labels = inputs.take(slice(members)), labels.iloc[:members]
    inputs, person = people.taken_from(inputs, data.person)
    records = people.with_people(labelled(inputs, labels, options), person)
    records = replace(records, trained=records.rows < members)
    tables = [inputs.given] if isinstance(inputs.given, pd.DataFrame) else []
    return _split(with_suspect(records, tables, sided=data.own_split), data, seed, options)


def read_dataset(dataset: Dataset, report: Report, *, official: bool = False) -> upstream.Labelled:
    folder = obtain(dataset, report)
    read = getattr(upstream, dataset.read_official if official else dataset.name.replace("-", "_"))
    try:
        return read(folder)
    except DAMAGE as error:
        raise InputError(
            f"The files of {dataset.name} in {folder} are damaged. Replace or remove them."
        ) from error


def _from_catalogue(
    dataset: Dataset, data: DataSettings, options: ReadOptions, report: Report
) -> Records:
    official = data.split == "official"
    features, labels = read_dataset(dataset, report, official=official)
    trained = features.pop("trained").to_numpy() if official else np.zeros(len(labels), dtype=bool)
    if data.generates:
        others = labels.to_frame() if data.person else features[[]]
        return replace(text_records(features, others, data), trained=trained)
    if data.synthesises:
        label = str(labels.name or "label")
        table = tidy_table(features.assign(**{label: labels}))
        return replace(source_records(table, data), label=label)
    options = replace(options, task="classification" if dataset.classes else "regression")
    inputs: Inputs = Table(features, from_file=True)
    if image := dataset.image:
        inputs = Images(features.to_numpy().reshape(-1, *image.shape), True, format=image)
    records = labelled(inputs, labels, options, "text" if dataset.text else "")
    return replace(records, trained=trained)


def _from_files(data: DataSettings, options: ReadOptions) -> Records:
    paths = list(map(Path, data.tables))
    images = any(map(holds_images, paths))
    npz = any(path.suffix.lower() == ".npz" for path in paths)
    for key in ("ignore", "categories", "text", "text_pair", "person", "id"):
        if (images or npz) and getattr(data, key):
            raise InputError(f"Images and arrays have no named columns, which data.{key} needs.")
    if images:
        pictures, classes, first = read_images(paths)
        task = "classification" if options.task == "auto" else options.task
        records = labelled(pictures, classes, replace(options, task=task))
    elif not data.label:
        if absent := [path.name for path in paths if not path.exists()]:
            raise InputError(f"{absent[0]}: There is no such file or folder.")
        raise InputError(f"{paths[0].name} holds no JPEG or PNG file. {NAME_THE_LABEL}")
    elif npz:
        arrays, labels = zip(*(read_npz(path, data.label) for path in paths), strict=True)
        if len({array.shape[1:] for array in arrays}) > 1:
            raise InputError("The train and test records have different shapes.")
        inputs, first = from_array(np.concatenate(arrays), from_file=True), len(arrays[0])
        records = labelled(inputs, pd.Series(np.concatenate(labels), name=data.label), options)
    else:
        return from_tables(data, options)
    return replace(records, trained=records.rows < first) if data.train else records
