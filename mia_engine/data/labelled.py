"""From inputs and labels, however they came, to records that are not yet split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.task import REGRESSION, Task
from mia_engine.data.class_order import class_orders
from mia_engine.data.inputs import Images, Inputs, Table
from mia_engine.data.labels import check_told_apart, class_names, sorted_classes
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.strings import as_text
from mia_engine.data.records import Records
from mia_engine.data.sentences import left_out, with_sentences
from mia_engine.data.task import TaskChoice, could_be_either, is_regression

MOST_CLASSES = 1000


@dataclass(frozen=True)
class ReadOptions:
    """What the model and the attacks need of the records.

    That is a `pool` for the attacker, a column of `text`, or cells spelt `as_trained`, for a
    finished model that may tell two spellings apart. `sentences` are the columns that the user
    named as the text, and as the second of a pair.
    """

    pool: bool = False
    text: bool = False
    as_trained: bool = False
    task: TaskChoice = "auto"
    sentences: tuple[str, str] = ("", "")
    # What a finished model says of itself: the columns that it uses, and its classes.
    columns: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None


def labelled(inputs: Inputs, labels: pd.Series, options: ReadOptions, text: str = "") -> Records:
    """`text` names the column of sentences, where more than one could be meant."""
    if labels.nunique() < 2 and labels.notna().all():
        raise InputError(
            f"The label column has a single class, '{labels.iloc[0]}'. A model needs two or more."
        )
    if is_regression(labels, options.task):
        task, codes = REGRESSION, labels.to_numpy(dtype=float)
    else:
        names = class_names(labels)
        classes = sorted_classes(names)
        _check_classes(classes, names)
        task = Task.of_classes(classes, class_orders(labels))
        codes = pd.Index(classes).get_indexer(names)
    notes: tuple[Note, ...] = ()
    if isinstance(inputs, Table):
        first, second = options.sentences
        inputs = with_sentences(
            inputs, text or first, second, needed=options.text, finished=options.as_trained
        ).with_categories()
        notes = left_out(inputs) if options.text else ()
    if inputs.features.columns.empty:
        raise InputError("The records have no column to learn from.")
    if inputs.text:
        # A sentence is one record whatever its label, since the model learns the sentence itself.
        content = as_text(inputs.features[inputs.text]).fillna("").str.strip()
    elif isinstance(inputs, Images):
        content = inputs.hashes()
    else:
        both = pd.DataFrame({"cells": inputs.hashes(), "label": codes})
        content = pd.util.hash_pandas_object(both, index=False)
    rows = np.arange(len(codes))
    return Records(
        inputs,
        task,
        codes,
        rows,
        trained=rows < 0,
        audited=len(rows),
        identities=pd.factorize(content)[0],
        label_name=str(labels.name or "label"),
        task_guessed=options.task == "auto" and could_be_either(labels),
        notes=notes,
    )


def _check_classes(classes: list[str], names: pd.Series) -> None:
    if len(classes) < 2:
        raise InputError(f"The label column has a single class, '{classes[0]}'. A model needs two.")
    if names.nunique() > min(MOST_CLASSES, max(20, len(names) / 2)):
        raise InputError(
            f"The label column has {len(classes):,} different values in {len(names):,} rows, which "
            "is too many for classes. If they are numbers, choose a model that does regression."
        )
    check_told_apart(classes)
