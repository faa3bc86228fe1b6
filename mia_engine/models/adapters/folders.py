"""What kind of model a folder or a zip holds, decided from the names of its files."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from mia_engine.core.errors import InputError
from mia_engine.core.folders import names_below, read_below
from mia_engine.data.readers.places import quoted

Kind = Literal["mlflow", "peft", "huggingface"]

# Where a folder has several of these files, the first decides.
_MARKS: dict[str, Kind] = {
    "MLmodel": "mlflow",
    "adapter_config.json": "peft",
    "config.json": "huggingface",
}


@dataclass(frozen=True)
class ModelFolder:
    """`root` is where the model's own files lie, within the folder or the zip."""

    kind: Kind
    root: PurePosixPath


def model_folder(path: Path) -> ModelFolder | None:
    """The model nearest to the top of a folder or a .zip, or None if this holds none."""
    if path.is_dir():
        for mark, kind in _MARKS.items():
            if (path / mark).is_file():
                return ModelFolder(kind, PurePosixPath())
    elif path.suffix.lower() != ".zip" or not path.is_file():
        return None
    marks = [name for name in names_below(path, any_size=True) if name.name in _MARKS]
    if not marks:
        return None
    depth = min(len(name.parts) for name in marks)
    roots = sorted({name.parent for name in marks if len(name.parts) == depth})
    if len(roots) > 1:
        raise InputError(f"It holds several models: {quoted(map(str, roots))}. Give one of them.")
    kind = next(kind for mark, kind in _MARKS.items() if roots[0] / mark in marks)
    return ModelFolder(kind, roots[0])


def model_files(path: Path) -> set[str]:
    """The names of the files that lie with a model. A Trainer's earlier checkpoints do not."""
    if (found := model_folder(path)) is None:
        return set()
    if path.is_dir():
        return {one.name for one in (path / found.root).iterdir() if one.is_file()}
    return {name.name for name in names_below(path) if name.parent == found.root}


def read_model_file(path: Path, name: str, most: int) -> bytes:
    """The first `most` bytes of one of those."""
    if (found := model_folder(path)) is None or name not in model_files(path):
        raise FileNotFoundError(name)
    return read_below(path, found.root / name, most)
