"""From an archive to a run. All of it is checked in memory before anything is written."""

import io
import json
import shutil
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from filelock import FileLock
from pydantic import ValidationError

from mia_engine.errors import InputError
from mia_engine.review.tolerance import standing
from mia_engine.runs import folder
from mia_engine.runs.archive import checks, layout, schema, unpacking
from mia_engine.runs.archive.portable import portable_draft
from mia_engine.runs.archive.unpacking import RefusalError, require
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State, Store
from mia_engine.spec import Spec

Json = dict[str, Any]

_NEWER = "it was made by a newer version. Upgrade to open it"


@dataclass(frozen=True)
class _Contents:
    manifest: schema.Manifest
    spec: Spec
    result: Json
    arrays: dict[str, dict[str, np.ndarray]]
    details: dict[str, Json]


def import_run(source: Path | BinaryIO) -> str:
    """Add the archive's run, and return its ID. A run that is already here is left as it is."""
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                return import_run(file)
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    contents = _checked(source)
    run, store = str(contents.result["run"]), Runs().store
    with FileLock(store.home / "import.lock"):
        if run not in {one.id for one in store.latest()}:
            _add(store, contents)
        elif _figures(folder.RunFolder(store.folder(run)).result()) != _figures(contents.result):
            raise InputError(f"A different run {run} is already here. Delete it to import this.")
    return run


def _checked(file: BinaryIO) -> _Contents:
    try:
        packed_bytes = file.seek(0, io.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            unpacking.check_entries(archive, packed_bytes)
            return _contents(archive)
    except RefusalError as error:
        raise InputError(f"This file cannot be imported: {error}.") from error
    except ValidationError as error:
        raise InputError("This file cannot be imported: its result is not one of ours.") from error
    except InputError as error:
        raise InputError(f"This file cannot be imported: its spec is wrong.\n{error}") from error
    # Zip, JSON, TOML, NumPy and Plotly each fail in ways of their own, and all mean the same.
    except Exception as error:
        raise InputError(
            "This file cannot be imported: it is damaged, or was not made by `mia export`."
        ) from error


def _contents(archive: zipfile.ZipFile) -> _Contents:
    manifest = unpacking.read_json(archive, layout.MANIFEST)
    require(manifest["format"] <= layout.FORMAT, _NEWER)
    result = unpacking.read_json(archive, layout.RESULT)
    require(result["format"] <= folder.FORMAT, _NEWER)
    schema.Result.model_validate(result)
    # Validated first, so that every spelling of a section has taken its one form.
    given = Spec.from_draft(tomllib.loads(unpacking.read(archive, layout.SPEC).decode()))
    spec = Spec.from_draft(portable_draft(given.to_draft()))
    result |= {"spec": spec.to_draft(), "imported": True}
    checks.check_result(result, spec)
    result.pop("tolerance", None)
    if spec.tolerance.tpr:
        result["tolerance"] = standing(result, spec.tolerance.tpr, spec.tolerance.fpr)

    files = layout.attack_files(result)
    known = {layout.MANIFEST, layout.RESULT, layout.SPEC, layout.RECORDS, *files}
    require(set(archive.namelist()) <= known, "it holds files that are no part of a run")
    records = unpacking.read_arrays(archive, layout.RECORDS)
    checks.check_records(records, result["target"])
    arrays, details, size = {layout.RECORDS: records}, {}, len(records["row"])
    for name in files:
        if name.endswith(".npz"):
            arrays[name] = unpacking.read_arrays(archive, name)
            checks.check_attack_arrays(name, arrays[name], size)
        else:
            details[name] = unpacking.read_json(archive, name)
            checks.check_subsets(details[name], spec, size)
    return _Contents(schema.Manifest.model_validate(manifest), spec, result, arrays, details)


def _figures(result: Json) -> Json:
    return {name: one.get("tests") for name, one in result["attacks"].items()}


def _add(store: Store, contents: _Contents) -> None:
    """Each file is written anew from what was checked. The run counts once the store lists it."""
    run, path = contents.result["run"], store.folder(contents.result["run"])
    shutil.rmtree(path, ignore_errors=True)
    try:
        folder.RunFolder(path).save_result(contents.result)
        (path / layout.SPEC).write_text(contents.spec.to_toml(), encoding="utf-8")
        for name, arrays in contents.arrays.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            np.savez(path / name, allow_pickle=False, **arrays)
        for name, details in contents.details.items():
            (path / name).write_text(json.dumps(details), encoding="utf-8")
    except OSError as error:
        shutil.rmtree(path, ignore_errors=True)
        raise InputError(f"The run could not be stored: {error.strerror}.") from error
    store.add(
        run,
        contents.spec.title,
        State.FINISHED,
        created=contents.manifest.created,
        seconds=contents.manifest.seconds,
        progress=1.0,
        verdict=contents.result["verdict"]["level"],
    )
