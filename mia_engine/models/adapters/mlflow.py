"""Finding the model in an MLflow folder or zip, from its MLmodel file. Nothing is loaded."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.core.folders import names_below, read_below
from mia_engine.data.readers.places import quoted

_MOST_BYTES = 1_000_000
# The flavours that are read, and the key under which each names its file.
_FILE_KEYS = {
    "onnx": "data",
    "lightgbm": "data",
    "catboost": "data",
    "xgboost": "data",
    "sklearn": "pickled_model",
    "pytorch": "model_data",
}
_DAMAGED = "Its MLmodel file is damaged. Save the model again."


@dataclass(frozen=True)
class Logged:
    """`file` is the model's, within the folder or zip. `columns` are those of its signature.

    `root` holds its MLmodel file. A sparse input example may be kept `by_column`.
    """

    flavour: str
    file: PurePosixPath
    columns: tuple[str, ...] | None
    root: PurePosixPath
    by_column: bool
    metadata_length: int


def logged_model(path: Path, root: PurePosixPath) -> Logged:
    import yaml

    try:
        # This loader makes only text, lists and dictionaries.
        described = yaml.load(read_below(path, root / "MLmodel", _MOST_BYTES), yaml.BaseLoader)
        flavours = {**described["flavors"]}
    except (yaml.YAMLError, KeyError, TypeError, RecursionError):
        raise InputError(_DAMAGED) from None
    flavour = next((name for name in _FILE_KEYS if name in flavours), None)
    if flavour is None:
        raise InputError(
            f"Its flavours are {quoted(flavours)}, and only {', '.join(_FILE_KEYS)} are read. "
            "Audit its predictions, or in Python give mlflow.pyfunc.load_model(path) to audit()."
        )
    entry = flavours[flavour]
    name = entry.get(_FILE_KEYS[flavour]) if isinstance(entry, dict) else None
    if not isinstance(name, str):
        raise InputError(_DAMAGED)
    candidates = [root / name, root / name / "model.pth", root / name / "model.pt2"]
    names = set(names_below(path))
    if (file := next((one for one in candidates if one in names), None)) is None:
        raise InputError(f"It lacks {quoted([name])}, which its MLmodel file names.")
    if flavour == "catboost" and entry.get("save_format", "cbm") != "cbm":
        raise InputError('Its CatBoost model is not in the format "cbm". Save it in that one.')
    example = described.get("saved_input_example_info")
    by_column = isinstance(example, dict) and example.get("type") == "sparse_matrix_csc"
    metadata = _length(described.get("metadata", ""))
    return Logged(flavour, file, _columns(described), root, by_column, metadata)


def _length(described: Any) -> int:
    """The characters in a part of the file. YAML can name one list many times, or in itself."""
    waiting, seen, length = [described], set(), 0
    while waiting:
        if isinstance(one := waiting.pop(), str):
            length += len(one)
        elif id(one) not in seen:
            seen.add(id(one))
            waiting += [*one, *one.values()] if isinstance(one, dict) else one
    return length


def _columns(described: Any) -> tuple[str, ...] | None:
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        columns = json.loads(described["signature"]["inputs"])
        if all(one["type"] != "tensor" and isinstance(one["name"], str) for one in columns):
            return tuple(one["name"] for one in columns)
    return None
