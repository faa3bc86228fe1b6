"""Finding a dataset's files, and fetching them once if they are nowhere."""

import hashlib
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, data_folder, home
from mia_engine.data.dataset import Dataset, Download

# Takes the fraction done, and the step in words.
Report = Callable[[float, str], None]

DAMAGE = (OSError, ValueError, KeyError, EOFError, zlib.error, zipfile.error, tarfile.TarError)
_TIMEOUT_SECONDS = 20
_CHUNK_BYTES = 65_536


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
        # It stays in memory until it is checked, so a cancelled run leaves no part of it behind.
        received = _receive(dataset, download.url, report)
        try:
            contents = _checked(received, download)
        except DAMAGE as error:
            raise InputError(
                f"The download of {dataset.name} does not match its checksum, so it was not kept. "
                f"{by_hand(dataset)}"
            ) from error
        for name, content in contents.items():
            with atomic_write(folder / name) as file:
                file.write(content)
    return folder


def _downloads(dataset: Dataset) -> Path:
    return home() / "datasets" / dataset.name


def _receive(dataset: Dataset, url: str, report: Report) -> bytes:
    import requests

    report(0.0, f"Downloading {dataset.name}")
    file = io.BytesIO()
    cause = "the server could not be reached"
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            cause = f"the server answered with error {response.status_code}"
            response.raise_for_status()
            cause = "the server stopped part of the way through"
            size = response.headers.get("Content-Length", "")
            total = int(size) if size.isdigit() else 0
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                fraction = min(1.0, file.tell() / total) if total else 0.0
                report(fraction, f"Downloading {dataset.name} ({file.tell() / 1e6:.1f} MB)")
    except requests.RequestException as error:
        if isinstance(error, requests.Timeout):
            cause = f"the server gave no answer for {_TIMEOUT_SECONDS} seconds"
        raise InputError(
            f"Could not download {dataset.name}: {cause}. {by_hand(dataset)}"
        ) from error
    return file.getvalue()


def _checked(content: bytes, download: Download) -> dict[str, bytes]:
    """The content of each of the download's files, if the checksums are right."""
    if download.checksum:
        algorithm, _, expected = download.checksum.rpartition(":")
        digest = hashlib.new(algorithm or "sha256", content, usedforsecurity=False)
        if digest.hexdigest() != expected:
            raise ValueError("the checksum differs")
    return _unpacked(content, download) if download.members else {download.files[0]: content}


def _unpacked(archive: bytes, download: Download) -> dict[str, bytes]:
    """Each wanted file, from wherever in the archive it lies. Names in it never become paths."""
    if download.url.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
            # An archive may hold a raw and a processed copy under one name.
            copies = [
                zipped.read(name)
                for name in zipped.namelist()
                if Path(name).name in download.members
            ]
    else:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            copies = [file.read() for entry in tar if (file := tar.extractfile(entry))]
    by_checksum = {hashlib.sha256(content).hexdigest(): content for content in copies}
    return {name: by_checksum[checksum] for name, checksum in download.members.items()}
