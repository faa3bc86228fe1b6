"""Keeping the cache of trained models within its size. It has a folder for each set of records."""

import os
from contextlib import suppress
from pathlib import Path
from shutil import rmtree

from mia_engine.core.errors import InputError
from mia_engine.core.folders import changed_at, size_on_disk
from mia_engine.runs.ahead import busy
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.store import Store

_DEFAULT_GIGABYTES = 10


def limit() -> int:
    """In bytes."""
    given = os.environ.get("MIA_CACHE_GB") or _DEFAULT_GIGABYTES
    with suppress(ValueError, OverflowError):
        if float(given) >= 0:
            return int(float(given) * 1e9)
    raise InputError(f"MIA_CACHE_GB must be a number of gigabytes, 0 or more, not '{given}'.")


def size(store: Store) -> int:
    return sum(map(size_on_disk, _folders(store)))


def trim(store: Store, most: int) -> None:
    """Remove the least recently used until `most` bytes are left, sparing what runs are using."""
    sizes = {folder: size_on_disk(folder) for folder in sorted(_folders(store), key=changed_at)}
    total, in_use = sum(sizes.values()), _in_use(store)
    for folder in (one for one in sizes if one not in in_use):
        if total > most:
            rmtree(folder, ignore_errors=True)
            total -= sizes[folder]
        else:
            for unfinished in folder.glob(".*.tmp"):
                unfinished.unlink(missing_ok=True)


def release(store: Store, path: Path) -> None:
    """Remove what was cached from the user's files for the run in this folder alone."""
    folder = RunFolder(path)
    caches = set() if folder.is_of_public_data() else folder.caches()
    for other in (*store.folders(), *store.ahead.glob("*/")) if caches else ():
        if other != folder.path:
            caches -= RunFolder(other).caches()
    for cache in caches:
        cache.clear()


def _in_use(store: Store) -> set[Path]:
    active = [store.folder(run.id) for run in store.latest() if run.state.active]
    if step := busy.current_step(store):
        active.append(store.ahead / step)
    return {cache.folder for path in active for cache in RunFolder(path).caches()}


def _folders(store: Store) -> list[Path]:
    return list((store.home / "cache").glob("*"))
