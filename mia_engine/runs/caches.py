"""Keeping the cache of trained models within its size. It has a folder for each set of records."""

import os
import time
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

from mia_engine.errors import InputError
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import Store

_DEFAULT_GIGABYTES = 10
# An audit from Python joins the store only when it ends. After this long, it must have died.
_LONGEST_UNLISTED_SECONDS = 24 * 3600


def limit() -> int:
    """In bytes."""
    given = os.environ.get("MIA_CACHE_GB") or _DEFAULT_GIGABYTES
    with suppress(ValueError, OverflowError):
        if float(given) >= 0:
            return int(float(given) * 1e9)
    raise InputError(f"MIA_CACHE_GB must be a number of gigabytes, 0 or more, not '{given}'.")


def size(store: Store) -> int:
    return sum(map(_size, _folders(store)))


def trim(store: Store, most: int) -> None:
    """Remove the least recently used until `most` bytes are left, sparing what runs are using."""
    sizes = {folder: _size(folder) for folder in sorted(_folders(store), key=_changed)}
    total, busy = sum(sizes.values()), _in_use(store)
    for folder in (one for one in sizes if one not in busy):
        if total > most:
            rmtree(folder, ignore_errors=True)
            total -= sizes[folder]
        else:
            for unfinished in folder.glob(".*.tmp"):
                unfinished.unlink(missing_ok=True)


def erase(store: Store, run: str) -> None:
    """Remove a run's folder, and what was cached from the user's files for that run alone."""
    folder = RunFolder(store.folder(run))
    caches = set() if folder.is_of_public_data() else folder.caches()
    for other in folder.path.parent.glob("*") if caches else ():
        if other != folder.path:
            caches -= RunFolder(other).caches()
    for cache in caches:
        cache.clear()
    rmtree(folder.path, ignore_errors=True)


def _in_use(store: Store) -> set[Path]:
    active = {run.id: run.state.active for run in store.latest()}
    recent = time.time() - _LONGEST_UNLISTED_SECONDS
    return {
        cache.folder
        for path in (store.home / "runs").glob("*")
        if (active[path.name] if path.name in active else _changed(path) > recent)
        for cache in RunFolder(path).caches()
    }


def _folders(store: Store) -> list[Path]:
    return list((store.home / "cache").glob("*"))


def _changed(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0.0


def _size(folder: Path) -> int:
    total = 0
    for path in folder.glob("*"):
        with suppress(OSError):
            total += path.stat().st_size
    return total
