"""Which stop is being computed ahead, and how any process interrupts that.

The work is ended outright, since a fit may not look up for many seconds. Its files are written
atomically, so it carries on later as a cancelled run does.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from mia_engine.core.home import atomic_write, file_lock
from mia_engine.runs.store import Store


def lock(store: Store) -> FileLock:
    """Held by the helper while it works, and by whoever keeps it from working."""
    return file_lock(store.home / "ahead.lock")


@contextmanager
def computing(store: Store, step: str) -> Iterator[None]:
    """Say that this process computes a stop. Only a crash leaves that said."""
    own = {"step": step, "pid": os.getpid(), "born": psutil.Process().create_time()}
    with atomic_write(_mark(store)) as file:
        file.write(json.dumps(own).encode())
    try:
        yield
    finally:
        _mark(store).unlink(missing_ok=True)


def current_step(store: Store) -> str | None:
    with suppress(OSError, ValueError, KeyError):
        return str(json.loads(_mark(store).read_bytes())["step"])
    return None


def put_aside(store: Store) -> None:
    """End the work ahead, if there is any, without waiting for its process to go."""
    with suppress(OSError, ValueError, KeyError):
        marked = json.loads(_mark(store).read_bytes())
        with suppress(psutil.Error):
            # The number of a process that crashed may be another's by now.
            process = psutil.Process(marked["pid"])
            if process.create_time() == marked["born"] and process.pid != os.getpid():
                process.kill()
        _mark(store).unlink()


@contextmanager
def paused(store: Store) -> Iterator[None]:
    """End the work ahead, and let none begin until the block ends."""
    held = lock(store)
    # A full disk may have no room for the lock, and then has none for the helper either.
    with suppress(OSError):
        while not held.is_locked:
            put_aside(store)
            with suppress(Timeout):
                held.acquire(timeout=0.02, poll_interval=0.005)
    try:
        yield
    finally:
        held.release()


def _mark(store: Store) -> Path:
    return store.ahead / ".busy.json"
