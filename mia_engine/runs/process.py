"""Starting and stopping the worker process."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from mia_engine.core import scratch
from mia_engine.core.errors import InputError, explain
from mia_engine.core.folders import changed_at
from mia_engine.core.home import PRIVATE
from mia_engine.core.parallel import ONE_THREAD
from mia_engine.runs.liveness import end_abandoned_runs, starting_mark, worker_lock, worker_log
from mia_engine.runs.queue import ready_for
from mia_engine.runs.restarter import WORKER
from mia_engine.runs.store import Lane, Store

_RESTARTER = "mia_engine.runs.restarter"
# A go-between that exits at once leaves the worker nobody's child, so it outlives whoever asked.
_DETACH = (
    "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True, "
    "creationflags=0x208 if sys.platform == 'win32' else 0)"
)
# A language model trains on every core. Threads that spin as they wait crawl on a busy machine.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}
_DYING_SECONDS = 5
_STARTING_SECONDS = 5


def supervise(store: Store, *, warm: bool = False, early: bool = False) -> None:
    """Notice a dead worker, and start one in each lane where runs are waiting.

    With `warm`, start the main one in any case, to stand ready for as long as this process lives.
    With `early`, start it for a run that is about to be queued.
    """
    _supervise(store, Lane.MAIN, os.getpid() if warm else 0, wanted=warm or early)
    _supervise(store, Lane.SHORT, 0, wanted=False)


def _supervise(store: Store, lane: Lane, client_pid: int, *, wanted: bool) -> None:
    try:
        with worker_lock(store, lane).acquire(blocking=False):
            end_abandoned_runs(store, lane)
            if _is_starting(store, lane) or not (wanted or ready_for(store, lane)):
                return
            starting_mark(store, lane).touch(0o600)
        _start(store, client_pid, lane)
    except Timeout:
        return
    except OSError as error:
        raise InputError(explain(error)) from error


def stop_tree(pid: int) -> None:
    """End the worker and all that it started."""
    try:
        worker = psutil.Process(pid)
        if WORKER not in worker.cmdline():
            return
        # Suspended, it cannot start a child that this list would miss.
        worker.suspend()
        children = worker.children(recursive=True)
        worker.kill()
    except psutil.Error:
        return
    # joblib's trackers tidy up after the others, however long that takes, and then leave.
    doomed = [child for child in children if not _is_tracker(child)]
    for child in doomed:
        with suppress(psutil.Error):
            child.kill()
    deadline = time.monotonic() + _DYING_SECONDS
    while time.monotonic() < deadline and any(
        scratch.is_alive(one.pid) for one in (worker, *doomed)
    ):
        time.sleep(0.01)
    scratch.sweep()


def _is_tracker(process: psutil.Process) -> bool:
    try:
        return "resource_tracker" in " ".join(process.cmdline())
    except psutil.Error:
        return False


def _is_starting(store: Store, lane: Lane) -> bool:
    """Whether a worker was just started: it needs a moment to take the lock."""
    return abs(time.time() - changed_at(starting_mark(store, lane))) < _STARTING_SECONDS


def _start(store: Store, client_pid: int, lane: Lane) -> None:
    # The package may be running from a checkout that was never installed.
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | ONE_THREAD | _NO_SPINNING
    environment |= {"MIA_HOME": str(store.home), "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    # Each run carries its own scheduler.
    environment.pop("MIA_SCHEDULER", None)
    command = [sys.executable, "-P", "-m", _RESTARTER, str(store.home), str(client_pid), lane]
    with open(worker_log(store), "ab", opener=PRIVATE) as log:
        subprocess.run(
            [sys.executable, "-I", "-S", "-c", _DETACH, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=store.home,
            env=environment,
            umask=0o077 if os.name == "posix" else -1,
            check=True,
        )
