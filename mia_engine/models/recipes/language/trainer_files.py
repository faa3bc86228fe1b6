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
    """The arguments that are numbers. True and false are 1 and 0."""
    return {name: one for name, one in _followers(path).items() if isinstance(one, int | float)}


def choice_of(path: Path, name: str) -> str:
    """An argument that is a word, or "" if it is not recorded."""
    return str(_followers(path).get(name) or "")


def _followers(path: Path) -> dict[str, Any]:
    """What first follows each name in the pickle's list of instructions, none of which is run."""
    with suppress(*DAMAGE, EOFError, RuntimeError, StopIteration, zipfile.BadZipFile):
        archive = zipfile.ZipFile(io.BytesIO(read_model_file(path, _ARGUMENTS, _MOST_BYTES)))
        with archive.open(next(n for n in archive.namelist() if n.endswith("/data.pkl"))) as file:
            instructions = pickletools.genops(file.read(2**20))
        values = [
            _SWITCHES.get(code.name, None if code.name.endswith("GET") else one)
            for code, one, _ in instructions
            if not code.name.endswith(("PUT", "MEMOIZE"))
        ]
        pairs = reversed([*pairwise(values)])
        return {name: one for name, one in pairs if isinstance(name, str) and one is not None}
    return {}


def processes_of(path: Path) -> int:
    """How many processes shared each step."""
    saved = sum(bool(_RANDOM_STATE.fullmatch(name)) for name in model_files(path))
    return int(max(1, saved, arguments_of(path).get("num_processes", 1)))
