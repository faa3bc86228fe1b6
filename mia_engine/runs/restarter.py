"""The worker's parent, which restarts it if it dies, so that the queue goes on unwatched."""

import os
import subprocess
import sys
from contextlib import suppress

WORKER = "mia_engine.runs.worker"


def _give_way_to_pages() -> None:
    """Keep a full share of the cores, but let a process that wakes go first: see sched(7).

    A low priority would starve the work on a busy machine. The worker's whole tree inherits this.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def restart_while_runs_wait(home: str, client_pid: str, lane: str) -> None:
    command = [sys.executable, "-P", "-m", WORKER, home, client_pid, lane]
    before: list[tuple[str, float]] = []
    while subprocess.run(command, check=False).returncode:
        waiting = _after_a_death(home, lane)
        # A worker that took nothing from the queue would only die again.
        if not waiting or waiting == before:
            return
        before = waiting


def _after_a_death(home: str, lane: str) -> list[tuple[str, float]]:
    """Sweep, and say which runs wait. The imports are here so that the worker starts at once."""
    from pathlib import Path

    from mia_engine.core import scratch
    from mia_engine.core.errors import InputError
    from mia_engine.runs.queue import ready_for
    from mia_engine.runs.store import Lane, Store

    scratch.sweep()
    # The store may have been removed, and then there is nothing left to do.
    if Path(home).exists():
        with suppress(InputError):
            return [(run.id, run.queued) for run in ready_for(Store(Path(home)), Lane(lane))]
    return []


if __name__ == "__main__":
    _give_way_to_pages()
    restart_while_runs_wait(*sys.argv[1:])
