"""Finding a dataset's files, and fetching them once if they are nowhere."""

import errno
import hashlib
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mia_engine.data.dataset import Dataset, Download
from mia_engine.errors import InputError
from mia_engine.home import atomic_write, data_folder, home

# Takes the fraction done, and the step in words.
Report = Callable[[float, str], None]

_TIMEOUT_SECONDS = 20


def find(dataset: Dataset) -> Path | None:
    """The folder that holds the dataset, if it can be read without a network."""
    own = data_folder()
    folders = [own / dataset.name] if own else []
    folders += [Path(dataset.system_folder)] if dataset.system_folder else []
    for folder in (*folders, _downloads(dataset)):
        if dataset.repacked and (folder / dataset.repacked).is_file():
            return folder
        if all((folder / name).is_file() for name in dataset.files):
            return folder
    return None


def by_hand(dataset: Dataset) -> str:
    """How to get a dataset onto a machine with no network."""
    urls = " and ".join(download.url for download in dataset.downloads)
    return (
        f"Without a network, fetch {urls} elsewhere, put {' and '.join(dataset.files)} in a folder "
        f"named {dataset.name}, and set MIA_DATA to the folder above it."
    )


def obtain(dataset: Dataset, report: Report) -> Path:
    if folder := find(dataset):
        return folder
    folder = _downloads(dataset)
    for download in dataset.downloads:
        try:
            _fetch(download, folder, _Bar(report, f"Downloading {dataset.name}"))
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            raise InputError(
                f"Could not download {dataset.name} ({type(error).__name__}). {by_hand(dataset)}"
            ) from error
        except (
            ValueError,
            KeyError,
            EOFError,
            zlib.error,
            zipfile.error,
            tarfile.TarError,
        ) as error:
            raise InputError(
                f"The download of {dataset.name} does not match its checksum, so it was not kept. "
                f"{by_hand(dataset)}"
            ) from error
    return folder


def _downloads(dataset: Dataset) -> Path:
    return home() / "datasets" / dataset.name


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    report: Report
    label: str
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        fraction = min(1.0, self.done / self.total) if self.total else 0.0
        self.report(fraction, f"{self.label} ({self.done / 1e6:.1f} MB)")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass


def _fetch(download: Download, folder: Path, bar: _Bar) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    fetcher = pooch.HTTPDownloader(progressbar=bar, timeout=_TIMEOUT_SECONDS, chunk_size=65_536)
    if not download.members:
        pooch.retrieve(download.url, download.checksum, download.files[0], folder, None, fetcher)
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = pooch.retrieve(download.url, download.checksum, "archive", scratch, None, fetcher)
        contents = _unpacked(path, download)
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content)


def _unpacked(path: str, download: Download) -> dict[str, bytes]:
    """Each wanted file, from wherever in the archive it lies. Names in it never become paths."""
    if download.url.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            # An archive may hold a raw and a processed copy under one name.
            copies = [
                zipped.read(name)
                for name in zipped.namelist()
                if Path(name).name in download.members
            ]
    else:
        with tarfile.open(path) as tar:
            copies = [file.read() for entry in tar if (file := tar.extractfile(entry))]
    by_checksum = {hashlib.sha256(content).hexdigest(): content for content in copies}
    return {name: by_checksum[checksum] for name, checksum in download.members.items()}
