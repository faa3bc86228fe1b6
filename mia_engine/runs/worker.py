"""The detached process that works through the queue. One at a time holds the store's lock."""

import os
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from mia_engine.errors import InputError, RunError, explain
from mia_engine.parallel import Workers, default_workers
from mia_engine.progress import Progress
from mia_engine.runs.store import Run, State, Store

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 15
_LIBRARIES = ("sklearn.ensemble", "mia_engine.shadows.trainer")


def worker_lock(store: Store) -> FileLock:
    return FileLock(store.home / "worker.lock")


def sweep(store: Store) -> None:
    """For the holder of the lock: no one else can be working, whatever the store says."""
    for run in store.in_state(State.RUNNING):
        store.update(run.id, only_if=State.RUNNING, state=State.INTERRUPTED)


def serve(store: Store, patron: int) -> None:
    """Work until idle for a while. While the process `patron` lives, stay, warm and ready."""
    while True:
        try:
            # The wait outlasts those who take the lock only to see whether it is free.
            with worker_lock(store).acquire(timeout=1):
                sweep(store)
                _work_until_idle(store, patron)
        except Timeout:
            return
        # A run queued a moment ago saw the lock held, and so started no worker.
        if not store.in_state(State.QUEUED):
            return


def _work_until_idle(store: Store, patron: int) -> None:
    if patron:
        Workers(default_workers()).load(*_LIBRARIES)
        Workers(1).load("mia_engine.pipeline")
    busy = time.monotonic()
    while time.monotonic() - busy < _IDLE_SECONDS or (patron and psutil.pid_exists(patron)):
        queue = store.in_state(State.QUEUED)
        if queue and store.update(
            queue[0].id, only_if=State.QUEUED, state=State.RUNNING, step="Starting", pid=os.getpid()
        ):
            _execute(store, queue[0])
            busy = time.monotonic()
        else:
            time.sleep(_POLL_SECONDS)


def _execute(store: Store, run: Run) -> None:
    began = time.monotonic()

    def update(**columns: object) -> None:
        seconds = run.seconds + time.monotonic() - began
        store.update(run.id, only_if=State.RUNNING, seconds=seconds, **columns)

    def report(step: str, share: float, seconds_left: float) -> None:
        update(step=step, progress=share, seconds_left=seconds_left)

    os.environ["MIA_DATA"] = run.data_folder or ""
    try:
        workers = Workers(run.workers or default_workers())
        workers.load(*_LIBRARIES)
        from mia_engine.pipeline import run_audit
        from mia_engine.runs.folder import RunFolder
        from mia_engine.runs.manager import Runs

        folder = RunFolder(store.folder(run.id))
        run_audit(folder, workers, Progress(report))
        level = folder.result()["verdict"]["level"]
        # Before this run ends, so that whoever follows its batch never sees a gap.
        Runs().confirm_next(run)
        update(state=State.FINISHED, step="", progress=1.0, seconds_left=0, verdict=level)
    except Exception as error:
        update(state=State.FAILED, error=explain(error), bad_input=isinstance(error, InputError))
        if not isinstance(error, InputError | RunError):
            # The message is left out of the log, since it could quote a record.
            print(f"Run {run.id}: {type(error).__name__}", file=sys.stderr)
            traceback.print_tb(error.__traceback__)


if __name__ == "__main__":
    # The store raises this once it has been removed, and then there is nothing left to do.
    with suppress(InputError):
        serve(Store(Path(sys.argv[1])), int(sys.argv[2]))
