"""The detached process that works through the queue. One at a time holds its lane's lock."""

import faulthandler
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from filelock import Timeout

from mia_engine.core import imports, scratch
from mia_engine.core.errors import InputError, explain
from mia_engine.core.parallel import Workers, default_workers
from mia_engine.core.progress import Progress
from mia_engine.runs.ahead.busy import put_aside
from mia_engine.runs.family import CLAIMS, is_step, is_waiting_step
from mia_engine.runs.liveness import crash_log, end_abandoned_runs, starting_mark, worker_lock
from mia_engine.runs.process import supervise
from mia_engine.runs.queue import ready_for
from mia_engine.runs.store import Lane, Run, State, Store

_IDLE_SECONDS = 15
# A step that is left so soon was only on the slider's way, and is not worth finishing.
_PASSED_THROUGH_SECONDS = 2
_LIBRARIES = ("sklearn.ensemble", "mia_engine.shadows.trainer")


class _LaterMove(BaseException):
    """A later step of the same trail waits, so this one goes back into the queue.

    Like Ctrl-C it is no error, and nothing that handles those may catch it.
    """


def serve(store: Store, client_pid: int, lane: Lane = Lane.MAIN) -> None:
    """Work until idle for a while. With a `client_pid`, stay ready while that process lives."""
    while True:
        try:
            # The wait outlasts those who take the lock only to see whether it is free.
            with worker_lock(store, lane).acquire(timeout=1):
                starting_mark(store, lane).unlink(missing_ok=True)
                end_abandoned_runs(store, lane)
                _load_libraries()
                # It gets the names of files and functions only, never a record's values.
                with crash_log(store, lane).open("w") as log:
                    faulthandler.enable(log)
                    _work_until_idle(store, client_pid, lane)
                    faulthandler.disable()
        except Timeout:
            return
        # A run queued a moment ago saw the lock held, and so started no worker.
        if not store.path.exists() or not ready_for(store, lane):
            return


@cache
def _load_libraries() -> None:
    imports.load(*_LIBRARIES, "mia_engine.runs.ahead.helper", "mia_engine.runs.manager")
    from mia_engine.runs.ahead import wishes

    if default_workers() > 1 or wishes.is_on():
        imports.share_with_pool()


def _work_until_idle(store: Store, client_pid: int, lane: Lane) -> None:
    from mia_engine.runs.ahead.helper import Helper

    if client_pid and not ready_for(store, lane):
        from mia_engine.attacks.catalogue import ATTACKS

        later = [module for attack in ATTACKS.values() for module in attack.imports]
        # One that does not load here fails in its attack, which says so.
        with suppress(Exception):
            Workers(default_workers()).load(*_LIBRARIES, *later)
    with closing(Helper(store)) as helper:
        _take_runs(store, client_pid, lane, helper.tend if lane == Lane.MAIN else lambda: False)


def _take_runs(store: Store, client_pid: int, lane: Lane, works_ahead: Callable[[], bool]) -> None:
    """`works_ahead` is called whenever no run waits, and says whether that time is being used."""
    from mia_engine.runs.upkeep import tidy_if_due

    busy = time.monotonic()
    while time.monotonic() - busy < _IDLE_SECONDS or (client_pid and psutil.pid_exists(client_pid)):
        # The user may be removing the whole folder. If not, the next command rebuilds the list.
        if not store.path.exists():
            return
        changed = store.changed_at()
        if run_next(store, lane):
            busy = time.monotonic()
        else:
            # A dashboard that nobody visits must still keep to MIA_KEEP_DAYS.
            with suppress(InputError):
                tidy_if_due(store)
            if works_ahead():
                busy = time.monotonic()
            # A slider may be asking for the next run.
            store.pause(unless_changed_since=changed)


def run_next(store: Store, lane: Lane = Lane.MAIN) -> bool:
    """Do the run at the head of the queue, and say whether there was one."""
    taken = {"state": State.RUNNING, "step": "Starting", "pid": os.getpid(), "lane": lane}
    for run in ready_for(store, lane):
        if store.update(run.id, only_if=State.QUEUED, **taken):
            put_aside(store)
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
            # This run may have turned out to be a long one, with nobody watching the queue.
            if ready_for(store, Lane.SHORT):
                supervise(store)
        if is_step(run) and any(
            one.batch == run.batch and is_waiting_step(one) for one in store.in_state(State.QUEUED)
        ):
            raise _LaterMove

    os.environ["MIA_DATA"] = run.data_folder or ""
    try:
        ending = _audit(store, run, Progress(report))
    except _LaterMove:
        # In the demo, the later move may be another visitor's.
        is_shared = (store.folder(run.id) / CLAIMS).exists()
        if is_shared or run.seconds + time.monotonic() - began > _PASSED_THROUGH_SECONDS:
            update(state=State.QUEUED, queued=time.time())
        else:
            from mia_engine.runs.removal import drop_step

            drop_step(store, run.id, only_if=State.RUNNING)
        return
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


def _audit(store: Store, run: Run, progress: Progress) -> dict[str, object]:
    """Do the work, and return the columns of the finished run."""
    with ExitStack() as stack:
        workers = Workers(run.workers or default_workers())
        if run.scheduler:
            from mia_engine.core.cluster import connect

            progress.begin("cluster", "Waiting for the cluster's workers")
            workers = stack.enter_context(connect(run.scheduler))
        workers.load(*_LIBRARIES)
        from mia_engine.runs.folder import RunFolder
        from mia_engine.runs.work import carry_out

        return carry_out(RunFolder(store.folder(run.id)), workers, progress, watched=True)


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
    # So that whatever a library leaves in the temporary folder is swept after a kill.
    with suppress(OSError):
        tempfile.tempdir = str(scratch.of_this_process().path)
    # The store raises this once it has been removed, and then there is nothing left to do.
    with suppress(InputError):
        serve(Store(Path(sys.argv[1])), int(sys.argv[2]), Lane(sys.argv[3]))
