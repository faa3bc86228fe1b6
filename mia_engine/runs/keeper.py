"""The worker's parent. If the worker dies while nobody is watching, the queue still goes on."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from mia_engine.errors import InputError
from mia_engine.runs.store import State, Store

WORKER = "mia_engine.runs.worker"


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
    # The store raises this once it has been removed, and then there is nothing left to do.
    with suppress(InputError):
        keep(Store(Path(sys.argv[1])), sys.argv[2])
