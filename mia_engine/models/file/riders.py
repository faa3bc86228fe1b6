"""What rides along in a model's file, and is no part of the model."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import is_zipfile

import pandas as pd

from mia_engine.core.folders import opened_zip
from mia_engine.data.readers.places import quoted
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.features import Features
from mia_engine.models.file.parts import FilePart, unread_model
from mia_engine.models.file.values.examples import example_part

NOT_THE_MODEL = "It is no part of the model, and may hold anything. Remove it before a release."
# So many characters are a description.
FEW_CHARACTERS = 500
# The notes that these libraries themselves keep with a model.
CATBOOST_KEYS = (
    *("catboost_version_info", "train_finish_time", "class_params", "output_options"),
    *("training", "model_guid", "params"),
)
XGBOOST_KEYS = ("best_iteration", "best_score", "best_ntree_limit", "best_msg", "scikit_learn")


def with_more_parts(adapter: Adapter, more: Callable[[Features], Iterable[FilePart]]) -> Adapter:
    """The adapter with more parts after its own. Their rows are the run's inputs."""

    def all_on_inputs(features: Features) -> list[FilePart]:
        own = adapter.parts_on_inputs(features) if adapter.parts_on_inputs else []
        return [*own, *more(features)]

    return replace(adapter, parts=adapter.parts or unread_model, parts_on_inputs=all_on_inputs)


def archive_parts(path: Path) -> list[FilePart]:
    """The extra files, and the inputs of a trace, that torch saves with a model."""
    if not is_zipfile(path):
        return []
    with opened_zip(path) as archive:
        names = [PurePosixPath(one.filename) for one in archive.infolist() if one.file_size]
    extra = [one.name for one in names if "extra" in one.parts[1:2] or "traced_inputs" in one.stem]
    return extra_files(extra)


def extra_files(names: list[str]) -> list[FilePart]:
    return [FilePart("Extra files", f"{quoted(names)}.", unread=NOT_THE_MODEL)] if names else []


def free_text(name: str, length: int) -> list[FilePart]:
    """Text of this `length` that was added to a model, if it is enough to hold records."""
    part = FilePart(name, f"{length:,} characters.", unread="Free text may quote anything.")
    return [part] if length > FEW_CHARACTERS else []


def added_notes(name: str, notes: Mapping[str, Any], usual: Collection[str]) -> list[FilePart]:
    """A model's `notes` by their keys, of which its library writes the `usual` ones."""
    return free_text(name, sum(len(key + notes[key]) for key in notes if key not in usual))


def sample_parts(examples: Any, features: Features) -> Iterator[FilePart]:
    """`torch.export` saves the batch that it was shown, as its arguments and its keywords."""
    if examples:
        batches = (one.detach().double() for one in (*examples[0], *examples[1].values()))
        yield example_part([pd.DataFrame(one.flatten(1).numpy()) for one in batches], features)
