"""An estimator in a skops file or a pickle, whichever version of scikit-learn saved it."""

import sys
from dataclasses import replace
from pathlib import Path
from zipfile import is_zipfile

import joblib

from mia_engine.core.errors import InputError
from mia_engine.models.adapters import older_estimators, versions
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.files import Format, packed_names
from mia_engine.models.adapters.guard import guarded
from mia_engine.models.adapters.live import adapt, with_template
from mia_engine.models.adapters.skops_file import read_skops


def read(path: Path, kind: Format) -> Adapter:
    if kind == "skops" and not (is_zipfile(path) and "schema.json" in packed_names(path)):
        raise InputError("The model could not be loaded: this is not a skops file.")
    version = versions.saved_by(path)
    advice = versions.way_round(version) if version else ""
    older_estimators.restore_names()
    with guarded("The model could not be loaded", advice=advice):
        model = read_skops(path, advice) if kind == "skops" else joblib.load(path)
        if "xgboost" in sys.modules:  # Loading imports it, if the file holds one of its models.
            from mia_engine.models.adapters.booster_file import check_boosters_in

            check_boosters_in(path)
        if not version:
            return with_template(adapt(model), model)
        notes = older_estimators.keep_meaning(model, version)
        adapter = with_template(adapt(model), model)
    return replace(
        adapter,
        training=adapter.training and replace(adapter.training, advice=advice),
        advice=f"{adapter.advice} {advice}".strip(),
        notes=(" ".join([versions.both_versions(version), *notes]), *adapter.notes),
    )
