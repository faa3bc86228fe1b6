"""Records given as arrays: images in an .npz file, or anything from Python."""

import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from mia_engine.data.dataset import ImageFormat
from mia_engine.data.limits import check_limit, check_shape
from mia_engine.errors import InputError

_CHANNELS = (1, 3, 4)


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
        raise InputError(f"There is no array '{label}'. The arrays are {', '.join(arrays)}.")
    labels = arrays.pop(label)
    labels = labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels
    others = [one for one in arrays.values() if one.ndim > 1 and one.shape[:1] == labels.shape]
    if len(others) != 1:
        raise InputError(
            f"It must hold a flat array '{label}', and one of records that is as long."
        )
    return others[0], labels


def flattened(records: np.ndarray) -> tuple[pd.DataFrame, ImageFormat | None]:
    """A row for each record. Images are put in (height, width, channels) order."""
    if records.dtype.kind not in "biuf" or not len(records):
        raise InputError("An array of records must hold numbers, and at least one record.")
    check_shape(len(records), records[0].size)
    if np.isinf(records).any():
        raise InputError("The array of records holds an infinite value.")
    images = records[..., None] if records.ndim == 3 else records
    if images.ndim == 4 and images.shape[3] not in _CHANNELS and images.shape[1] in _CHANNELS:
        images = images.transpose(0, 2, 3, 1)
    table = pd.DataFrame(images.reshape(len(images), -1))
    if images.ndim != 4 or images.shape[3] not in _CHANNELS:
        return table.add_prefix("x"), None
    if np.isnan(images).any():
        raise InputError("An image holds a value that is not a number.")
    brightest = (
        255 if images.max() > 16 else 16 if images.dtype.kind != "f" and images.max() > 1 else 1
    )
    return table.add_prefix("pixel-"), ImageFormat(images.shape[1:], brightest)
