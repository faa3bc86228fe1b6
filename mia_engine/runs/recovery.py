"""A run's line in the list, from its folder alone."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from mia_engine.core.errors import InputError
from mia_engine.core.folders import changed_at
from mia_engine.core.home import patiently
from mia_engine.runs import migrations
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.line import LINE, Run, State

_LINES = TypeAdapter(Run)
_UNFINISHED = "This run was found in its folder, unfinished. Resume it, or delete it."


def recovered(path: Path) -> Run:
    with suppress(OSError, ValueError, TypeError, AttributeError, migrations.NewerFormatError):
        stored = migrations.LINE.migrate(json.loads(patiently((path / LINE).read_bytes)))
        return _LINES.validate_python(stored | {"id": path.name})
    return _guessed(RunFolder(path))


def _guessed(folder: RunFolder) -> Run:
    """The first release kept no line in the folder. Its times are then those of the files."""
    began = changed_at(folder.path / "spec.toml") or changed_at(folder.path)
    run = Run(folder.path.name, "A damaged run", State.FAILED, began, began)
    try:
        run = replace(run, title=folder.spec().title)
        result = folder.result()
        # Groups are compared once every attack has ended.
        if result.pending or not result.groups:
            return replace(run, state=State.INTERRUPTED, error=_UNFINISHED)
        folder.score_table()
    except InputError as error:
        return replace(run, error=str(error))
    seconds = max(0.0, changed_at(folder.path / "result.json") - began)
    return replace(run, seconds=seconds, **folder.finished())
