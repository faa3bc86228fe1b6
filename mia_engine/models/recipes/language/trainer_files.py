"""What Hugging Face's Trainer wrote beside a model about its training. Nothing is unpickled."""

import io
import json
import pickletools
import re
import zipfile
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.models.adapters.folders import model_files, read_model_file

_STATE, _ARGUMENTS = "trainer_state.json", "training_args.bin"
# Each of several processes saves its own.
_RANDOM_STATE = re.compile(r"rng_state_\d+\.pth")
_SWITCHES = {"NEWTRUE": 1, "NEWFALSE": 0}
_MOST_BYTES = 2**25
DAMAGE = (ArithmeticError, AttributeError, InputError, LookupError, OSError, TypeError, ValueError)


def state_of(path: Path) -> dict[str, Any]:
    with suppress(*DAMAGE, RecursionError):
        return {**json.loads(read_model_file(path, _STATE, _MOST_BYTES))}
    return {}


def arguments_of(path: Path) -> dict[str, float]:
    """The numbers that follow a name in the pickle's list of instructions, none of which is run.

    True and false are 1 and 0.
    """
    with suppress(*DAMAGE, EOFError, RuntimeError, StopIteration, zipfile.BadZipFile):
        archive = zipfile.ZipFile(io.BytesIO(read_model_file(path, _ARGUMENTS, _MOST_BYTES)))
        with archive.open(next(n for n in archive.namelist() if n.endswith("/data.pkl"))) as file:
            instructions = pickletools.genops(file.read(2**20))
        values = [
            _SWITCHES.get(code.name, None if code.name.endswith("GET") else one)
            for code, one, _ in instructions
            if not code.name.endswith(("PUT", "MEMOIZE"))
        ]
        return {
            name: number
            for name, number in reversed([*pairwise(values)])
            if isinstance(name, str) and isinstance(number, int | float)
        }
    return {}


def processes_of(path: Path) -> int:
    """How many processes shared each step."""
    saved = sum(bool(_RANDOM_STATE.fullmatch(name)) for name in model_files(path))
    return int(max(1, saved, arguments_of(path).get("num_processes", 1)))
