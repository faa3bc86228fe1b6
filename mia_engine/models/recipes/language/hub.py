"""Finds a checkpoint's folder. This is the only module here that uses the network.

A checkpoint is a folder, a zip of one, a name on Hugging Face, or NAME@REVISION.
"""

import io
import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import validate_repo_id
from tqdm import tqdm

from mia_engine.core.errors import InputError, RunError
from mia_engine.core.folders import unpacked
from mia_engine.models.adapters.folders import model_folder
from mia_engine.models.facts import UsedCheckpoint
from mia_engine.models.recipes.language import files

Report = Callable[[float, str], None]

ANSWER_SECONDS = 15
REPORT_SECONDS = 0.25
_REVISION = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")


def fetch(checkpoint: str, report: Report) -> Path:
    """The checked folder of a checkpoint, downloaded only if it is not on this machine."""
    folder = _local(checkpoint) or _download(checkpoint, report)
    files.require_no_remote_code(checkpoint, folder)
    files.require_whole(checkpoint, folder)
    return folder


def locate(checkpoint: str) -> Path:
    """The folder that `fetch` found, without the network."""
    folder = _local(checkpoint)
    if folder is None:
        raise RunError(f"The files of '{checkpoint}' are not on this machine. Resume the run.")
    return folder


def record(checkpoint: str) -> UsedCheckpoint:
    """What the result keeps of a checkpoint. The revision is the commit, pinned or not."""
    folder = locate(checkpoint)
    sha256, size = files.checksum(folder), files.size(folder)
    if _own_folder(checkpoint):
        return UsedCheckpoint(name=Path(checkpoint).name, sha256=sha256, bytes=size)
    name, _ = _parts(checkpoint)
    return UsedCheckpoint(name=name, sha256=sha256, bytes=size, revision=folder.name)


def is_own(checkpoint: str) -> bool:
    """Whether it is a folder or a zip of the user's, and no name on the hub."""
    return _own_folder(checkpoint) is not None


def check_name(checkpoint: str) -> None:
    """Refuse what is no folder, no zip and no name that the hub could have. Nothing is fetched."""
    given = os.path.expanduser(checkpoint)  # noqa: PTH111
    if os.path.isfile(given) and not given.lower().endswith(".zip"):  # noqa: PTH113
        raise InputError(f"'{checkpoint}' is a file, and not a model's folder.")
    if not os.path.exists(given):  # noqa: PTH110
        _parts(checkpoint)


def _own_folder(checkpoint: str) -> Path | None:
    # os.path answers False for a name too long or too odd to be a path, where Path raises.
    given = os.path.expanduser(checkpoint)  # noqa: PTH111
    if os.path.isfile(given) and given.lower().endswith(".zip"):  # noqa: PTH113
        return _unpacked(Path(given))
    if not os.path.isdir(given):  # noqa: PTH112
        return None
    found = model_folder(Path(given))
    return Path(given, found.root if found else "")


def _unpacked(path: Path) -> Path:
    """A zip is the run's own copy. Its files are kept beside it, and so go with the run."""
    folder = path.with_name(f".{path.name}.files")
    if not folder.exists():
        if (found := model_folder(path)) is None:
            raise InputError(f"'{path.name}' has no {files.CONFIG}, so it holds no model.")
        with unpacked(path) as whole:
            unfinished = folder.with_suffix(".part")
            shutil.copytree(whole / found.root, unfinished, dirs_exist_ok=True)
        unfinished.rename(folder)
    return folder


def _parts(checkpoint: str) -> tuple[str, str | None]:
    """The name on Hugging Face, and the revision if one is pinned."""
    if os.path.isabs(checkpoint):  # noqa: PTH117
        raise InputError(
            f"Unknown model '{checkpoint}': there is no such folder. If it has moved, give its "
            "new place."
        )
    name, pinned, revision = checkpoint.partition("@")
    if pinned and not _REVISION.fullmatch(revision):
        raise InputError(f"In '{checkpoint}', a commit, a tag or a branch must follow the @.")
    try:
        validate_repo_id(name)
    except errors.HFValidationError as error:
        raise InputError(
            f"Unknown model '{checkpoint}': it is neither a folder nor a Hugging Face name such "
            "as google-bert/bert-base-uncased."
        ) from error
    return name, revision or None


def _local(checkpoint: str) -> Path | None:
    if folder := _own_folder(checkpoint):
        return folder
    name, revision = _parts(checkpoint)
    config = hub.try_to_load_from_cache(name, files.CONFIG, revision=revision)
    if isinstance(config, str):
        # An interrupted download leaves part of a model, which the next one completes.
        with suppress(InputError):
            files.require_whole(checkpoint, Path(config).parent)
            return Path(config).parent
    return None


def _download(checkpoint: str, report: Report) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    hub.logging.set_verbosity_error()
    report(0.0, f"Looking up {checkpoint}")
    with _explained(checkpoint):
        model, revision = _parts(checkpoint)
        listing = hub.model_info(model, revision=revision, timeout=ANSWER_SECONDS)
        names = {file.rfilename for file in listing.siblings or ()}
        if files.CONFIG in names:
            names.discard(files.ADAPTER_CONFIG)  # It is never downloaded.
        files.require_parts(checkpoint, names)
        # The weights come last: a model may be refused without them, and their presence in the
        # cache then shows that the rest is there.
        small, weights = files.small_files(names), files.weight_files(names)
        sizes = {name: _size(checkpoint, name) for name in small + weights}
        meter = _Meter(checkpoint, sum(sizes.values()), report)
        for name in small:
            folder = meter.download(name, sizes[name]).parent
        files.require_no_remote_code(checkpoint, folder)
        for name in weights:
            meter.download(name, sizes[name])
    return folder


def _size(checkpoint: str, name: str) -> int:
    model, revision = _parts(checkpoint)
    address = hub.hf_hub_url(model, name, revision=revision)
    return hub.get_hf_file_metadata(address, timeout=ANSWER_SECONDS).size or 0


class _Meter:
    """Downloads files one by one, and reports their bytes as one total."""

    def __init__(self, checkpoint: str, total: int, report: Report) -> None:
        self._checkpoint, self._total, self._report = checkpoint, max(total, 1), report
        self._finished = 0
        self._shown = 0.0
        self._reported_at = 0.0

    def download(self, name: str, size: int) -> Path:
        meter = self

        class Bar(tqdm):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

            def update(self, n: float | None = 1) -> None:
                self.n += n or 0
                if time.monotonic() - meter._reported_at > REPORT_SECONDS:
                    meter._show(meter._finished + min(self.n, size))

        model, revision = _parts(self._checkpoint)
        path = hub.hf_hub_download(model, name, revision=revision, tqdm_class=Bar)
        self._finished += size
        self._show(self._finished)
        return Path(str(path))

    def _show(self, done: float) -> None:
        # The Xet protocol keeps two bars for one file, and either may be ahead.
        self._shown = max(self._shown, done)
        self._reported_at = time.monotonic()
        amount = f"{self._shown / 1e6:,.0f} of {self._total / 1e6:,.0f} MB"
        self._report(self._shown / self._total, f"Downloading {self._checkpoint}: {amount}")


@contextmanager
def _explained(checkpoint: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"'{checkpoint}' is gated. Accept its terms on Hugging Face, and run `hf auth login`."
        ) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404) and "@" in checkpoint:
            raise InputError(
                f"Hugging Face has no model and revision '{checkpoint}', or does not let you read "
                f"it (HTTP {status}). Check both; a commit needs all of its 40 characters."
            ) from error
        if status in (401, 403, 404):
            raise InputError(
                f"Unknown model '{checkpoint}': there is no such folder, and Hugging Face has no "
                f"such model or does not let you read it (HTTP {status}). Check the spelling."
            ) from error
        raise InputError(
            f"Hugging Face could not serve '{checkpoint}' (HTTP {status}). Try again later."
        ) from error
    except Exception as error:
        # The HTTP client differs between releases of huggingface_hub, so it is known by name.
        from_client = type(error).__module__.startswith(("httpx", "httpcore"))
        offline = ConnectionError | TimeoutError | errors.LocalEntryNotFoundError
        if not from_client and not isinstance(error, offline):
            raise
        raise InputError(
            f"'{checkpoint}' is not on this machine, and there is no network connection to "
            "Hugging Face to download it. Connect and try again, or give a folder that holds it."
        ) from error
