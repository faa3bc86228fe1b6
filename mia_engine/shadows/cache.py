"""Trained models' outputs, and networks' weights, keyed by all that decided them."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mia_engine.core.home import atomic_write
from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.core.tokens import TokenScores
from mia_engine.models.facts import Facts

_WEIGHT = "weight:"


@dataclass(frozen=True)
class Trained:
    """All that is kept of a model."""

    outputs: Outputs
    facts: Facts
    weights: dict[str, np.ndarray]


@dataclass(frozen=True)
class Cache:
    """The entries for one set of audited records."""

    folder: Path

    def has(self, key: str) -> bool:
        """A damaged entry counts as missing, and so is trained again."""
        try:
            with zipfile.ZipFile(self._path(key)) as entry:
                # Damage to the list of contents can cut it short, so look for what is written last.
                whole = {"facts.npy", "array.npy"} & {*entry.namelist()}
                return bool(whole) and entry.testzip() is None
        except (OSError, EOFError, RuntimeError, ValueError, zipfile.error, zlib.error):
            return False

    def put(self, key: str, trained: Trained) -> None:
        arrays: dict[str, Any] = {_WEIGHT + name: array for name, array in trained.weights.items()}
        outputs = trained.outputs
        given = outputs.to_arrays() if isinstance(outputs, TokenScores) else vars(outputs)
        arrays |= {name: one for name, one in given.items() if one is not None}
        with atomic_write(self._path(key)) as file:
            np.savez(file, **arrays, facts=json.dumps(trained.facts.to_json()))

    def outputs(self, key: str) -> Outputs:
        with np.load(self._path(key)) as entry:
            if "spellings" in entry:
                return TokenScores.from_arrays(entry)
            if "values" in entry:
                return Values(entry["values"])
            return ClassScores(entry["log_probs"], float(entry["votes"]), entry.get("perplexity"))

    def facts(self, key: str) -> Facts:
        with np.load(self._path(key)) as entry:
            return Facts.model_validate(json.loads(str(entry["facts"])))

    def weights(self, key: str) -> dict[str, np.ndarray]:
        with np.load(self._path(key)) as entry:
            names = [name for name in entry.files if name.startswith(_WEIGHT)]
            return {name.removeprefix(_WEIGHT): entry[name] for name in names}

    def remember(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """An array derived from cached models, computed only once."""
        if not self.has(key):
            array = compute()
            with atomic_write(self._path(key)) as file:
                np.savez(file, array=array)
        with np.load(self._path(key)) as entry:
            return np.asarray(entry["array"])

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.npz"
