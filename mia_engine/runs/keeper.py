"""The worker's parent. If the worker dies while nobody is watching, the queue still goes on."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from mia_engine.errors import InputError
from mia_engine.runs.store import State, Store

WORKER = "mia_engine.runs.worker"
_NICENESS = 8


def _give_way() -> None:
    """Let the dashboard and the browser go first. The worker and its children inherit this."""
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    # Linux can share the cores among sessions first, and this process leads its own: see sched(7).
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(_NICENESS))


def keep(store: Store, patron: str) -> None:
    command = [sys.executable, "-P", "-m", WORKER, str(store.home), patron]
    before: list[tuple[str, float]] = []
    while subprocess.run(command, check=False).returncode:
        waiting = [(run.id, run.queued) for run in store.in_state(State.QUEUED)]
        # A worker that took nothing from the queue would only die again.
        if not waiting or waiting == before:
            return
        before = waiting


if __name__ == "__main__":
    _give_way()
    # The store raises this once it has been removed, and then there is nothing left to do.
    with suppress(InputError):
        keep(Store(Path(sys.argv[1])), sys.argv[2])
