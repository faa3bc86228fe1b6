"""From a run's folder to an archive."""

import json
import zipfile
from typing import BinaryIO

import numpy as np
import tomli_w

from mia_engine.errors import InputError
from mia_engine.runs.archive import layout
from mia_engine.runs.archive.portable import portable_result
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State


def export_run(run: str, out: BinaryIO) -> None:
    runs = Runs()
    state, folder = runs.get(run), runs.folder(run)
    if state.state != State.FINISHED:
        raise InputError(f"Only a finished run can be exported, and {run} is {state.state}.")
    result = portable_result(folder.result())
    files = [layout.RECORDS, *layout.attack_files(result)]
    if missing := [name for name in files if not (folder.path / name).is_file()]:
        raise InputError(f"Run {run} has lost its file {missing[0]}, so it cannot be exported.")
    manifest = {"format": layout.FORMAT, "created": state.created, "seconds": state.seconds}
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(layout.MANIFEST, json.dumps(manifest))
        archive.writestr(layout.SPEC, tomli_w.dumps(result.pop("spec")))
        archive.writestr(layout.RESULT, json.dumps(result))
        for name in files:
            if name.endswith("/arrays.npz"):
                arrays = folder.arrays(name.split("/")[1])
                with archive.open(name, "w", force_zip64=True) as file:
                    kept = {key: arrays[key] for key in layout.SHADOW_ARRAYS}
                    np.savez(file, allow_pickle=False, **kept)
            else:
                archive.write(folder.path / name, name)
