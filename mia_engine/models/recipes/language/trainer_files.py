"""What Hugging Face's Trainer wrote beside a model about its training. Nothing is unpickled."""

import io
import json
import math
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
_MOST_BYTES = 2**25
_MOST = {"epochs": 500, "batch_size": 8192, "learning_rate": 1}
_DAMAGE = (ArithmeticError, AttributeError, InputError, LookupError, OSError, TypeError, ValueError)


def trained_with(checkpoint: str) -> dict[str, float]:
    """Those of a model's settings that the Trainer's files record. A bare model has none.

    The batch is all the records of one step, over accumulated gradients and over processes.
    """
    path, found = Path(checkpoint).expanduser(), {}
    state, given = _state(path), _arguments(path)
    with suppress(*_DAMAGE):
        by_epochs = given.get("max_steps", 0) <= 0
        epochs = state.get("epoch") or by_epochs * given.get("num_train_epochs", 0)
        processes = sum(bool(_RANDOM_STATE.fullmatch(name)) for name in model_files(path))
        each = state.get("train_batch_size") or given.get("per_device_train_batch_size", 0)
        passes = given.get("gradient_accumulation_steps", 1)
        # The highest that was logged is a little too low, if the schedule decays.
        logged = [one.get("learning_rate", 0) for one in state.get("log_history", ())]
        found = {
            "epochs": max(1, round(epochs)) if epochs else 0,
            "batch_size": int(each * passes * max(1, processes, given.get("num_processes", 1))),
            "learning_rate": float(given.get("learning_rate") or max(logged, default=0)),
        }
    return {key: min(one, _MOST[key]) for key, one in found.items() if one > 0}


def batch_for(checkpoint: str, members: int) -> int:
    """The records of a step, or 0 if the Trainer's files do not say.

    The steps of an epoch show whatever else made a batch larger, such as packing. They can only
    raise it, since the members may be a sample of the training records.
    """
    recorded = int(trained_with(checkpoint).get("batch_size", 0))
    state = _state(Path(checkpoint).expanduser())
    with suppress(*_DAMAGE):
        steps = round(state["global_step"] / state["epoch"])
        # An epoch's last batch may be short, or dropped.
        if members // recorded > steps:
            return min(recorded * math.ceil(members / steps / recorded), _MOST["batch_size"])
    return recorded


def _state(path: Path) -> dict[str, Any]:
    with suppress(*_DAMAGE, RecursionError):
        return {**json.loads(read_model_file(path, _STATE, _MOST_BYTES))}
    return {}


def _arguments(path: Path) -> dict[str, float]:
    """The numbers that follow a name in the pickle's list of instructions, none of which is run."""
    with suppress(*_DAMAGE, EOFError, RuntimeError, StopIteration, zipfile.BadZipFile):
        archive = zipfile.ZipFile(io.BytesIO(read_model_file(path, _ARGUMENTS, _MOST_BYTES)))
        with archive.open(next(n for n in archive.namelist() if n.endswith("/data.pkl"))) as file:
            instructions = pickletools.genops(file.read(2**20))
        values = [
            one for code, one, _ in instructions if not code.name.endswith(("PUT", "MEMOIZE"))
        ]
        return {
            name: number
            for name, number in reversed([*pairwise(values)])
            if isinstance(name, str) and isinstance(number, int | float)
        }
    return {}
