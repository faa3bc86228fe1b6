"""The process that computes stops ahead, on one core, and the worker's hold on it.

It is a process of its own so that it can be ended at any moment, and its crash harms no run.
"""

import os
import tempfile
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from mia_engine.core.errors import InputError
from mia_engine.core.parallel import Workers, started_beside
from mia_engine.core.progress import Progress
from mia_engine.core.scratch import Scratch
from mia_engine.runs import caches, in_place, trail
from mia_engine.runs.ahead import busy, shelf, wishes
from mia_engine.runs.ahead.stops import QUICK_SECONDS, Stop, stops_for
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.line import State
from mia_engine.runs.store import Store
from mia_engine.runs.work import carry_out

MOST_STOPS, MOST_BYTES = 48, 500_000_000
# Of processor time. A stop that takes longer was estimated wrongly.
_MOST_SECONDS = 4 * QUICK_SECONDS
# It waits so long for another move, which then finds its libraries loaded.
_LINGER_SECONDS = 30


class _Unwanted(BaseException):
    """Nobody wants this stop any more. That is no error, so no handler of those may catch it."""


class _TooLong(BaseException):
    """The stop counts as failed, and no attack may take that for its own failure."""


class Helper:
    """The idle worker calls `tend` again and again, and `close` when it leaves."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._process: BaseProcess | None = None
        self._seen: object = None

    def tend(self) -> bool:
        """Start the process if there may be work for it, and say whether it is there.

        It leaves by itself once it has had nothing to do for a while.
        """
        store, stamp = self._store, wishes.stamp(self._store)
        is_alive = bool(self._process and self._process.is_alive())
        if stamp != self._seen and store.ahead.exists():
            # Another lane, or a user's Python, may have a run.
            if _has_real_work(store):
                self._seen = stamp
                busy.put_aside(store)
            elif not is_alive:
                self._seen = stamp
                with suppress(OSError):
                    self._process = (
                        started_beside(_serve, store.home) if wishes.standing(store) else None
                    )
        return is_alive

    def close(self) -> None:
        if self._process and self._process.is_alive():
            busy.put_aside(self._store)
            self._process.terminate()
            self._process.join()


def compute_next(store: Store) -> bool:
    """Drop the stops that nobody is near, compute the first that is missing, and say if one was."""
    with busy.lock(store):
        if crashed := busy.current_step(store):
            shelf.give_up(store, crashed)
            busy.put_aside(store)
        if _has_real_work(store) or not wishes.standing(store):
            return False
        wanted = _wanted(store)
        shelf.keep_only(store, wanted)
        missing = (one for one in wanted if shelf.state_of(store, one) in (None, State.QUEUED))
        if (step := next(missing, None)) is None or shelf.size(store) > MOST_BYTES:
            return False
        with busy.computing(store, step):
            # A run that was queued before the mark was made found nothing to put aside.
            if not _has_real_work(store):
                _compute(store, wanted[step])
        caches.trim(store, caches.limit())
        return True


def _serve(home: Path) -> None:
    store, seen, worked = Store(home), None, time.monotonic()
    os.environ["HF_HUB_OFFLINE"] = "1"
    # Whatever is wrong with the store, the work that is asked for will say so.
    with suppress(InputError, OSError), Scratch(store.runs) as temporary:
        # What a library leaves there is then swept with the runs' own leftovers.
        tempfile.tempdir = str(temporary)
        while time.monotonic() - worked < _LINGER_SECONDS and store.path.exists():
            if (stamp := wishes.stamp(store)) == seen:
                time.sleep(0.05)
            elif compute_next(store):
                worked = time.monotonic()
            else:
                seen = stamp


def _has_real_work(store: Store) -> bool:
    return any(store.in_state(state) for state in (State.QUEUED, State.RUNNING))


def _wanted(store: Store) -> dict[str, Stop]:
    """The stops by their steps, in order. Whoever moved last goes first."""
    wanted: dict[str, Stop] = {}
    for wish in wishes.standing(store):
        if len(wanted) < MOST_STOPS:
            os.environ["MIA_DATA"] = wish.data_folder
            # The run may be gone, or damaged.
            with suppress(InputError):
                for stop in stops_for(store, wish)[: MOST_STOPS - len(wanted)]:
                    wanted.setdefault(stop.step, stop)
    return wanted


def _compute(store: Store, stop: Stop) -> None:
    began, spent, seen = time.monotonic(), time.process_time(), wishes.stamp(store)

    def check(*_: object) -> None:
        nonlocal seen
        if time.process_time() - spent > _MOST_SECONDS:
            raise _TooLong
        if (stamp := wishes.stamp(store)) != seen:
            if stop.step not in _wanted(store):
                raise _Unwanted
            seen, os.environ["MIA_DATA"] = stamp, stop.wish.data_folder

    os.environ["MIA_DATA"] = stop.wish.data_folder
    folder = RunFolder(store.ahead / stop.step)
    try:
        if not folder.path.exists():
            _create(store, stop)
        ending = carry_out(folder, Workers(1), Progress(check), watched=False)
        # An attack may have failed only because it ran here, with no network.
        if _failed_attacks(folder) - _failed_attacks(RunFolder(store.folder(stop.wish.run))):
            shelf.give_up(store, stop.step)
        else:
            shelf.note(folder.path, seconds=time.monotonic() - began, **ending)
    except _Unwanted:
        return
    except (Exception, _TooLong):
        shelf.give_up(store, stop.step)


def _failed_attacks(folder: RunFolder) -> set[str]:
    return {name for name, one in folder.result().not_run.items() if one.status == "failed"}


def _create(store: Store, stop: Stop) -> None:
    """Make a stop's folder as a move would, but with links to the run's files, not copies."""
    earlier = RunFolder(store.folder(stop.wish.run))
    with Scratch(store.runs) as staging:
        folder = RunFolder(staging / stop.step)
        folder.create(stop.spec, copy_file=os.link)
        folder.save_result(in_place.held_to(earlier.result(), folder.result()))
        trail.reuse_attacks(earlier, folder)
        shelf.note(folder.path, State.QUEUED)
        folder.path.rename(store.ahead / stop.step)
