"""From a run's folder to an archive."""

import json
import shutil
import zipfile
from dataclasses import replace
from io import BytesIO
from typing import BinaryIO

import numpy as np
import tomli_w

from mia_engine.core.errors import InputError
from mia_engine.runs import migrations
from mia_engine.runs.archive import layout
from mia_engine.runs.archive.portable import portable_result
from mia_engine.runs.archive.reading import read_archive
from mia_engine.runs.folder import OWN_RISK, without_true_values
from mia_engine.runs.manager import Runs
from mia_engine.runs.old_names import WITHHELD
from mia_engine.runs.reviews import REVIEW, ReviewLog
from mia_engine.runs.store import Run, State


def export_run(run: str, out: BinaryIO) -> None:
    """Write the run with its review, and the finished runs that its report draws on."""
    runs = Runs()
    state = runs.get(run)
    if state.state != State.FINISHED:
        raise InputError(f"Only a finished run can be exported, and {run} is {state.state}.")
    others = [one.run for one in runs.trials_to_report(run)]
    if confirmation := runs.confirmation_of(run):
        # A trial's confirmation is in the batch of the run that was defended, which stays behind.
        others.append(replace(confirmation, batch=None))
    related = [one for one in others if one.state == State.FINISHED]
    manifest = layout.Manifest(
        format=migrations.MANIFEST.format,
        created=state.created,
        seconds=state.seconds,
        related=[layout.Related.model_validate(one, from_attributes=True) for one in related],
    )
    log = runs.review(run).log().joined(ReviewLog(chosen_from=runs.settings_tried(state)))
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(layout.MANIFEST, manifest.model_dump_json(exclude_defaults=True))
        if log != ReviewLog():
            archive.writestr(REVIEW, log.model_dump_json())
        _write(archive, runs, state, "")
        for one in related:
            _write(archive, runs, one, layout.prefix_of(one.id))
    try:
        read_archive(packed)
    except InputError as error:
        why = str(error).partition(": ")[2]
        raise InputError(f"Run {run} is damaged, so it cannot be exported: {why}") from error
    packed.seek(0)
    shutil.copyfileobj(packed, out)


def _write(archive: zipfile.ZipFile, runs: Runs, run: Run, prefix: str) -> None:
    folder = runs.folder(run.id)
    result = portable_result(folder.result())
    files = layout.required_files(result)
    if missing := [name for name in files if not (folder.path / name).is_file()]:
        raise InputError(f"Run {run.id} has lost its file {missing[0]}, so it cannot be exported.")
    stored = result.to_json()
    archive.writestr(prefix + layout.SPEC, tomli_w.dumps(stored.pop("spec")))
    archive.writestr(prefix + layout.RESULT, json.dumps({WITHHELD: True} | stored))
    for name in files:
        if name == layout.RECORDS:
            _write_arrays(archive, prefix + name, without_true_values(folder.records()))
        elif name.endswith(".json"):
            archive.writestr(prefix + name, json.dumps(folder.details(name.split("/")[1])))
        else:
            archive.write(folder.path / name, prefix + name)
    if not prefix and folder.own_risk():
        archive.write(folder.path / OWN_RISK, OWN_RISK)
    # The shadows' answers are large, and only the run itself is looked into record by record.
    for attack, name in {} if prefix else layout.shadow_files(result).items():
        arrays = folder.arrays(attack)
        if arrays.keys() >= set(layout.SHADOW_ARRAYS):
            _write_arrays(archive, name, {key: arrays[key] for key in layout.SHADOW_ARRAYS})


def _write_arrays(archive: zipfile.ZipFile, name: str, arrays: dict[str, np.ndarray]) -> None:
    with archive.open(name, "w", force_zip64=True) as file:
        np.savez(file, allow_pickle=False, **arrays)
