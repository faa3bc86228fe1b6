"""The stops that were computed ahead. Each is a run's folder, which no list knows until a visit.

Its line is `queued` while there is work left, and then `finished` or `failed`.
"""

import secrets
import shutil
import time
from collections.abc import Collection
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from mia_engine.core.folders import changed_at
from mia_engine.core.home import make_folder
from mia_engine.review.result import RULES
from mia_engine.runs import caches
from mia_engine.runs.ahead import busy, wishes
from mia_engine.runs.line import Run, State, save_line
from mia_engine.runs.recovery import recovered
from mia_engine.runs.store import Store

# A reload withdraws a wish and makes it again, so stops outlast the last wish for a while.
_UNWANTED_SECONDS = 300


def state_of(store: Store, step: str) -> State | None:
    """None for a stop that has not been begun. One by other rules counts as failed."""
    if not (folder := store.ahead / step).exists():
        return None
    line = recovered(folder)
    usable = line.rules == RULES and line.state in (State.QUEUED, State.FINISHED)
    return line.state if usable else State.FAILED


def is_ready(store: Store, step: str) -> bool:
    return state_of(store, step) == State.FINISHED


def note(folder: Path, state: State, **columns: Any) -> None:
    now, columns = time.time(), {"rules": RULES, **columns}
    save_line(folder, Run(folder.name, "", state, now, now, **columns))


def give_up(store: Store, step: str) -> None:
    """Keep only the fact that a stop failed, so that it is not tried again. A visit says why."""
    _drop(store, store.ahead / step)
    make_folder(store.ahead / step)
    note(store.ahead / step, State.FAILED)


def take(store: Store, step: str, place: Path) -> Run | None:
    """Move a stop to `place` for a visit, however far it has got, and return its line."""
    if (state := state_of(store, step)) in (None, State.FAILED):
        return None
    with nullcontext() if state == State.FINISHED else busy.paused(store), suppress(OSError):
        if state_of(store, step) != State.FAILED:
            return recovered((store.ahead / step).rename(place))
    return None


def size(store: Store) -> int:
    """The bytes that the stops take, apart from the files that they share with a run."""
    total = 0
    for path in store.ahead.rglob("*"):
        with suppress(OSError):
            status = path.stat()
            total += status.st_size if status.st_nlink == 1 else 0
    return total


def keep_only(store: Store, steps: Collection[str]) -> None:
    """Only the holder of the lock may call this."""
    for folder in list(store.ahead.glob("*/")):
        if folder.name not in steps and folder != wishes.folder(store):
            _drop(store, folder)


def clear(store: Store) -> None:
    """End the work ahead, and remove every stop and wish. A page that is drawn wishes again."""
    if store.ahead.exists():
        with busy.paused(store):
            keep_only(store, ())
            shutil.rmtree(store.ahead, ignore_errors=True)


def clear_if_unwanted(store: Store) -> None:
    unchanged_for = time.time() - changed_at(wishes.folder(store))
    if unchanged_for > _UNWANTED_SECONDS and not wishes.standing(store):
        clear(store)


def _drop(store: Store, folder: Path) -> None:
    caches.release(store, folder)
    # Under another name, no visit can take half of it.
    with suppress(OSError):
        folder = folder.rename(store.ahead / f".dropped-{secrets.token_hex(4)}")
    shutil.rmtree(folder, ignore_errors=True)
