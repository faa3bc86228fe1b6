"""Reading records and their labels from an .npz file."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.core.wording import some_names
from mia_engine.data.readers.limits import check_limit


def read_npz(path: Path, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The array named `label`, and the one other array that has a row for each label."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_limit(sum(entry.file_size for entry in archive.infolist()), "bytes once unpacked")
        with np.load(path, allow_pickle=False) as file:
            arrays = {name.lower(): file[name] for name in file.files}
        return _records_and_labels(arrays, label.strip().lower())
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path.name}: There is no such file.") from error
    except (OSError, ValueError, EOFError, MemoryError, zlib.error, zipfile.error) as error:
        raise InputError(
            f"{path.name}: This is not a readable .npz file of plain arrays. "
            "Save it with numpy.savez(path, x=images, y=labels)."
        ) from error


def _records_and_labels(arrays: dict[str, np.ndarray], label: str) -> tuple[np.ndarray, np.ndarray]:
    if label not in arrays:
        raise InputError(f"There is no array '{label}'. It has {some_names([*arrays])}.")
    labels = arrays.pop(label)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    others = [one for one in arrays.values() if one.ndim > 1 and one.shape[:1] == labels.shape]
    if len(others) != 1:
        raise InputError(
            f"It must hold a flat array '{label}', and one of records that is as long."
        )
    return others[0], labels
