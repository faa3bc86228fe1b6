"""From features and labels, however they came, to records that are not yet split."""

from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd

from mia_engine.data.dataset import ImageFormat
from mia_engine.data.places import quoted
from mia_engine.data.records import Records
from mia_engine.data.tables import class_names, sorted_classes
from mia_engine.data.task import Task, could_be_either, is_regression
from mia_engine.data.texts import text_column
from mia_engine.errors import InputError

MOST_CLASSES = 1000


@dataclass(frozen=True)
class Wishes:
    """What the model and the attacks ask of the records."""

    pool: bool = False
    text: bool = False
    table: bool = False
    task: Task = "auto"


def labelled(
    features: pd.DataFrame,
    labels: pd.Series,
    wishes: Wishes,
    *,
    image: ImageFormat | None = None,
    text: str = "",
) -> Records:
    if labels.nunique() < 2 and labels.notna().all():
        raise InputError(
            f"The label column has a single class, '{labels.iloc[0]}'. A model needs two or more."
        )
    classes: list[str] = []
    if is_regression(labels, wishes.task):
        codes = labels.to_numpy(dtype=float)
    else:
        names = class_names(labels)
        classes = sorted_classes(names)
        _check_classes(classes, names)
        codes = pd.Index(classes).get_indexer(names)
    sentences = None if image else text_column(features, text, needed=wishes.text)
    if image:
        content = pd.Series([row.tobytes() for row in np.ascontiguousarray(features)])
    elif sentences:
        # A sentence is one record whatever its label, since the model learns the sentence itself.
        content = features[sentences].astype("str").fillna("").str.strip()
    else:
        cells = pd.util.hash_pandas_object(features, index=False)
        content = pd.util.hash_pandas_object(
            cells.to_frame("cells").assign(label=codes), index=False
        )
    identities = pd.factorize(content)[0]
    rows = np.arange(len(codes))
    return Records(
        features,
        codes,
        tuple(classes),
        rows,
        trained=rows < 0,
        audited=len(rows),
        identities=identities,
        image=image,
        text=sentences,
        table=features if wishes.table else None,
        label_name=str(labels.name or "label"),
        task_guessed=wishes.task == "auto" and could_be_either(labels),
    )


def _check_classes(classes: list[str], names: pd.Series) -> None:
    if len(classes) < 2:
        raise InputError(f"The label column has a single class, '{classes[0]}'. A model needs two.")
    if names.nunique() > min(MOST_CLASSES, max(20, len(names) / 2)):
        raise InputError(
            f"The label column has {len(classes):,} different values in {len(names):,} rows, which "
            "is too many for classes. If they are numbers, choose a model that does regression."
        )
    # As in Adult, whose test labels end in a full stop, and so would give the split away.
    spellings: dict[str, str] = {}
    for name in classes:
        first = spellings.setdefault(normalize("NFKC", name).removesuffix("."), name)
        if first != name:
            raise InputError(
                f"The labels {quoted([first])} and {quoted([name])} look like one class. Spell "
                "them alike, or more differently."
            )
