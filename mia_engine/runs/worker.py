"""The detached process that works through the queue. One at a time holds the store's lock."""

import faulthandler
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from mia_engine.errors import CRASHED, InputError, explain
from mia_engine.parallel import Workers, default_workers
from mia_engine.progress import Progress
from mia_engine.runs.store import Run, State, Store

_POLL_SECONDS = 0.1
_IDLE_SECONDS = 15
_LIBRARIES = ("sklearn.ensemble", "mia_engine.shadows.trainer")
_STOPPED = (
    "The worker was stopped from outside: it was killed, or memory ran out, or the machine "
    "restarted. Resume the run to carry on."
)


def worker_lock(store: Store) -> FileLock:
    return FileLock(store.home / "worker.lock")


def starting_mark(store: Store) -> Path:
    """There from when a worker is started until it holds the lock."""
    return store.home / "worker.starting"


def _crash_log(store: Store) -> Path:
    """Empty, unless native code crashed during the latest run."""
    return store.home / "crash.log"


def sweep(store: Store) -> None:
    """For the holder of the lock: no one else can be working, whatever the store says."""
    for run in store.in_state(State.RUNNING):
        log = _crash_log(store)
        crashed = log.exists() and log.stat().st_size > 0
        state, why = (State.FAILED, CRASHED) if crashed else (State.INTERRUPTED, _STOPPED)
        store.update(run.id, only_if=State.RUNNING, state=state, error=why, seconds_left=None)


def serve(store: Store, patron: int) -> None:
    """Work until idle for a while. While the process `patron` lives, stay, warm and ready."""
    while True:
        try:
            # The wait outlasts those who take the lock only to see whether it is free.
            with worker_lock(store).acquire(timeout=1):
                starting_mark(store).unlink(missing_ok=True)
                sweep(store)
                # It gets the names of files and functions only, never a record's values.
                with _crash_log(store).open("w") as log:
                    faulthandler.enable(log)
                    _work_until_idle(store, patron)
                    faulthandler.disable()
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
        if run_next(store):
            busy = time.monotonic()
        else:
            time.sleep(_POLL_SECONDS)


def run_next(store: Store) -> bool:
    """Do the run at the head of the queue, and say whether there was one."""
    for run in store.in_state(State.QUEUED):
        if store.update(
            run.id, only_if=State.QUEUED, state=State.RUNNING, step="Starting", pid=os.getpid()
        ):
            _execute(store, run)
            return True
    return False


def _execute(store: Store, run: Run) -> None:
    began = time.monotonic()

    def update(**columns: object) -> None:
        seconds = run.seconds + time.monotonic() - began
        store.update(run.id, only_if=State.RUNNING, seconds=seconds, **columns)

    def report(step: str, share: float, seconds_left: float) -> None:
        # The store may be short of disk, and the work itself will say so if it is too.
        with suppress(InputError):
            update(step=step, progress=share, seconds_left=seconds_left)

    os.environ["MIA_DATA"] = run.data_folder or ""
    try:
        level = _audit(store, run, Progress(report))
        ending = {"state": State.FINISHED, "step": "", "progress": 1.0, "verdict": level}
    except Exception as error:
        bad_input = isinstance(error, InputError)
        ending = {"state": State.FAILED, "error": explain(error), "bad_input": bad_input}
        _log(run, error)

    from mia_engine.runs import caches
    from mia_engine.runs.manager import Runs

    # Before this run ends, so that whoever follows its batch never sees a gap.
    with _logged(run):
        Runs().confirm_next(run)
    update(seconds_left=0, **ending)
    with _logged(run):
        caches.trim(store, caches.limit())


def _audit(store: Store, run: Run, progress: Progress) -> str:
    with ExitStack() as stack:
        workers = Workers(run.workers or default_workers())
        if run.scheduler:
            from mia_engine.cluster import connect

            progress.begin("cluster", "Waiting for the cluster's workers")
            workers = stack.enter_context(connect(run.scheduler))
        workers.load(*_LIBRARIES)
        from mia_engine.pipeline import run_audit
        from mia_engine.runs.folder import RunFolder

        folder = RunFolder(store.folder(run.id))
        for unfinished in folder.path.rglob(".*.tmp"):
            unfinished.unlink()
        run_audit(folder, workers, progress)
        return str(folder.result()["verdict"]["level"])


@contextmanager
def _logged(run: Run) -> Iterator[None]:
    """For housekeeping, whose failure is not the run's."""
    try:
        yield
    except Exception as error:
        _log(run, error)


def _log(run: Run, error: Exception) -> None:
    # The message is left out, since it could quote a record. The disk may be full.
    with suppress(OSError):
        print(f"Run {run.id}: {type(error).__name__}", file=sys.stderr)
        traceback.print_tb(error.__traceback__)


if __name__ == "__main__":
    # The store raises this once it has been removed, and then there is nothing left to do.
    with suppress(InputError):
        serve(Store(Path(sys.argv[1])), int(sys.argv[2]))
