"""An estimator in a skops file or a pickle, whichever version of scikit-learn saved it."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import joblib

from mia_engine.core.errors import InputError
from mia_engine.models.adapters import older_estimators, versions
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.files import Format, packed_names
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.live import adapt, with_template
from mia_engine.models.adapters.skops_file import read_skops, stray_entries
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.riders import NOT_THE_MODEL, extra_files, with_more_parts


def read(path: Path, kind: Format) -> Adapter:
    if kind == "skops" and not (is_zipfile(path) and "schema.json" in packed_names(path)):
        raise InputError("The model could not be loaded: this is not a skops file.")
    version = versions.saved_by(path)
    advice = versions.way_round(version) if version else ""
    older_estimators.restore_names()
    with guarded("The model could not be loaded", advice=advice):
        if kind == "skops":
            model, riders = read_skops(path, advice), extra_files(stray_entries(path))
        else:
            model, riders = _unpickled(path)
        if "xgboost" in sys.modules:  # Loading imports it, if the file holds one of its models.
            from mia_engine.models.adapters.booster_file import check_boosters_in

            check_boosters_in(path)
        notes = older_estimators.keep_meaning(model, version) if version else []
        adapter = with_template(adapt(model), model)
    if riders:
        adapter = with_more_parts(adapter, lambda _: riders)
    if not version:
        return adapter
    return replace(
        adapter,
        training=adapter.training and replace(adapter.training, advice=advice),
        advice=f"{adapter.advice} {advice}".strip(),
        notes=(" ".join([versions.both_versions(version), *notes]), *adapter.notes),
    )


def _unpickled(path: Path) -> tuple[Any, list[FilePart]]:
    """The first thing in the file, and whatever follows it. People dump several in a row."""
    with path.open("rb") as file:
        model, more = joblib.load(file), path.stat().st_size - file.tell()
    rest = FilePart("After the model", f"{more:,} more bytes.", unread=NOT_THE_MODEL)
    return model, [rest] if more else []
