"""Reading the records that a spec names, and checking them against what it asks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mia_engine.attacks.attack import Need
from mia_engine.attacks.attribute.secret import Secret
from mia_engine.data.download import Report
from mia_engine.data.labelled import Wishes
from mia_engine.data.records import Records
from mia_engine.data.sources import load_records
from mia_engine.data.tables import find_column
from mia_engine.data.task import Task
from mia_engine.errors import InputError
from mia_engine.models.own import OwnModel, check_model_file
from mia_engine.models.recipe import Shape
from mia_engine.spec import Spec


def wishes_of(spec: Spec, own: OwnModel | None) -> Wishes:
    """A model that can do only one kind of task settles what the label is."""
    task: Task = spec.data.task
    recipe = spec.recipe
    if task == "auto" and own and own.regression is not None:
        task = "regression" if own.regression else "classification"
    elif task == "auto" and recipe and recipe.classifies != recipe.regresses:
        task = "regression" if recipe.regresses else "classification"
    return Wishes(
        pool=spec.uses(Need.POOL),
        text=bool(recipe and recipe.needs_text),
        table=own is not None,
        task=task,
    )


def read_records(
    spec: Spec, own: OwnModel | None = None, report: Report = lambda *_: None
) -> Records:
    if spec.data.python:
        raise InputError("This run came from Python, and its model was not kept. Audit it there.")
    if spec.target.file:
        check_model_file(Path(spec.target.file), trust_code=spec.target.trust_code)
    return checked(spec, load_records(spec.data, spec.seed, wishes_of(spec, own), report), own)


def inspect(spec: Spec) -> tuple[Shape, int]:
    """Read the user's own files, so that what is wrong with them shows before a run is queued."""
    records = read_records(spec)
    return records.shape, records.audited


def checked(spec: Spec, records: Records, own: OwnModel | None) -> Records:
    if own and (classes := own.class_names(records.inputs, records.classes)) != records.classes:
        # The model knows classes that these records happen to lack.
        places = np.array([classes.index(name) for name in records.classes])
        records = replace(records, classes=classes, all_labels=places[records.all_labels])
    if spec.recipe and spec.recipe.needs_images and not records.image:
        raise InputError(f"{spec.recipe.name} needs images, such as an .npz file of them.")
    if (attribute := spec.attacks.get("attribute")) and not spec.obstacle("attribute"):
        Secret.of(records, attribute.column, attribute.bins)
    if (ensemble := spec.attacks.get("ensemble")) and ensemble.subsets_by == "column":
        find_column(records.features, ensemble.column)
    return records
