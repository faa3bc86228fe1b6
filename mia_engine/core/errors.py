"""The errors whose messages are written for users."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mia_engine.core.home import home

CRASHED = (
    "A library crashed while working on this run. If you gave a model file, it may be damaged, "
    "or saved by another version of its library."
)
_FULL_BYTES = 2**16


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause."""


class NotApplicableError(InputError):
    """An attack cannot run on this model or these records. The message says what would work."""


class NothingToReadError(NotApplicableError):
    """A model's file holds nothing for an attack to work on. `file` is what it learnt of that."""

    def __init__(self, message: str, file: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.file = file or {}


class RunError(RuntimeError):
    """The work itself went wrong, as when training diverges."""


class ClusterError(Exception):
    """The cluster failed. No attack is to blame, so the whole run stops, and can be resumed."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Start any message about bad input with the file or the setting that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(f"{source}: The file cannot be read: {error.strerror}.") from None


def explain(error: BaseException) -> str:
    """Why work stopped, for the user."""
    if isinstance(error, InputError | RunError | ClusterError):
        return str(error)
    if isinstance(error, MemoryError) or type(error).__name__ == "TerminatedWorkerError":
        if any(signal in str(error) for signal in ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL")):
            return CRASHED
        return (
            "A worker process ran out of memory or was killed. Resume the run, or use fewer "
            "records or workers."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_full(_written_to(error))
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written: {error.strerror}. Mend that, and try again."
    return f"Unexpected {type(error).__name__}: {error}"


def is_full(path: Path) -> bool:
    return _free_bytes(path) < _FULL_BYTES


def disk_full(path: Path) -> str:
    """The message for a write to `path` that found no room. It names the disk."""
    disk = _disk_of(path)
    if disk != _disk_of(home()):
        return f"The disk is full: the one at {disk}. Free some space there, and try again."
    return (
        f"The disk is full: the one at {disk}, which holds the runs in {home()}. Free some space, "
        "as `mia cache --clear` and `mia delete RUN` do, and try again."
    )


def _written_to(error: OSError) -> Path:
    """Not every error names its file. We write in two places, so it is then the fuller one."""
    if isinstance(named := error.filename2 or error.filename, str):
        return Path(named)
    with suppress(OSError):
        return min(home(), Path(tempfile.gettempdir()), key=_free_bytes)
    return home()


def _disk_of(path: Path) -> Path:
    path = path.resolve()
    return next((one for one in (path, *path.parents) if os.path.ismount(one)), Path(path.anchor))


def _free_bytes(path: Path) -> float:
    with suppress(OSError):
        return shutil.disk_usage(_disk_of(path)).free
    return float("inf")
