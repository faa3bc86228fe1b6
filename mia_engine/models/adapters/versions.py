"""A scikit-learn model that was saved by another version than the one that reads it."""

import re
import zipfile
from pathlib import Path

import sklearn

_IN_SKOPS = re.compile(rb'"_sklearn_version": \{[^{}]*?"content": "\\"(\d+\.\d+[\w.]{0,12})')
_IN_PICKLE = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.\w+)", re.DOTALL)
_OLDEST_BESIDE = (1, 6)


def saved_by(path: Path) -> str:
    """The version that wrote a skops file or a pickle, if it is known and is not this one."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            found = _IN_SKOPS.search(archive.read("schema.json"))
    else:
        found = _IN_PICKLE.search(path.read_bytes())
    version = found[1].decode() if found else sklearn.__version__
    return "" if release(version) == release(sklearn.__version__) else version


def both_versions(version: str) -> str:
    return f"The model was saved by scikit-learn {version}, and is read by {sklearn.__version__}."


def way_round(version: str) -> str:
    """What to tell someone whose model fails, where the versions may be to blame."""
    beside = " Or install this package beside that version, and audit it there."
    return (
        f"{both_versions(version)} One version's models often fail in another. Where it was "
        f"saved, write its predictions to a file for --predictions, or convert it with skl2onnx."
        f"{beside if release(version) >= _OLDEST_BESIDE else ''}"
    )


def release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
