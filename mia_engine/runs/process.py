"""Starting and stopping the worker process."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import Timeout

from mia_engine.errors import InputError, explain
from mia_engine.parallel import ONE_THREAD
from mia_engine.runs.keeper import WORKER
from mia_engine.runs.store import State, Store
from mia_engine.runs.worker import starting_mark, sweep, worker_lock

# A go-between that exits at once leaves the worker nobody's child, so it outlives whoever asked.
_DETACH = (
    "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True, "
    "creationflags=0x208 if sys.platform == 'win32' else 0)"
)
# A language model trains on every core. Threads that spin as they wait crawl on a busy machine.
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE"}
_GRACE_SECONDS = 0.7
_STARTING_SECONDS = 5


def supervise(store: Store, *, warm: bool = False) -> None:
    """Notice a dead worker, and start one if runs are waiting.

    With `warm`, start one in any case, to stand ready for as long as this process lives.
    """
    try:
        with worker_lock(store).acquire(blocking=False):
            sweep(store)
            if _is_starting(store) or not (warm or store.in_state(State.QUEUED)):
                return
            starting_mark(store).touch()
        _start(store, os.getpid() if warm else 0)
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
    # joblib's trackers ignore a polite request, tidy up after the others, and then leave.
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        with suppress(psutil.Error):
            child.terminate()
    while any(map(_alive, [worker, *children])) and time.monotonic() < deadline:
        time.sleep(0.01)
    for child in children:
        with suppress(psutil.Error):
            child.kill()


def _is_starting(store: Store) -> bool:
    """A worker needs a moment to take the lock, and each look meanwhile would start another."""
    try:
        return abs(time.time() - starting_mark(store).stat().st_mtime) < _STARTING_SECONDS
    except FileNotFoundError:
        return False


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _start(store: Store, patron: int) -> None:
    # The package may be running from a checkout that was never installed.
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | ONE_THREAD | _NO_SPINNING
    environment |= {"MIA_HOME": str(store.home), "PYTHONPATH": os.pathsep.join(filter(None, paths))}
    # Each run carries its own scheduler.
    environment.pop("MIA_SCHEDULER", None)
    command = [sys.executable, "-P", "-m", "mia_engine.runs.keeper", str(store.home), str(patron)]
    with (store.home / "worker.log").open("ab") as log:
        subprocess.run(
            [sys.executable, "-I", "-S", "-c", _DETACH, *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=store.home,
            env=environment,
            check=True,
        )
