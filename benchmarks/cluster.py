"""The cost of a Dask cluster on loopback, against as many local workers.

python -m benchmarks.cluster
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import numpy as np

from mia_engine.core.cluster import connect
from mia_engine.core.parallel import ONE_THREAD, Workers
from mia_engine.core.progress import Progress
from mia_engine.models.recipe import target_job
from mia_engine.pipeline.intake import read
from mia_engine.shadows.cache import Cache
from mia_engine.shadows.trainer import Trainer
from mia_engine.spec.presets import build_spec

_WORKERS = 2
_TASKS = 8
_REPEATS = 3
_TREES = 600


@contextmanager
def loopback_cluster(folder: Path) -> Iterator[tuple[str, list[subprocess.Popen[bytes]]]]:
    """A real scheduler's address, and its processes: the scheduler, then the workers."""
    from distributed import Client

    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments: str) -> subprocess.Popen[bytes]:
            common = ["--host", "127.0.0.1", "--scheduler-file", str(file), "--no-dashboard"]
            common += ["--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *common],
                cwd=folder,
                env=os.environ | ONE_THREAD | {"MIA_HOME": str(folder / "elsewhere")},
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        worker = ("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        processes = [start("scheduler", "--port", "0"), *(start(*worker) for _ in range(_WORKERS))]
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            if time.monotonic() > deadline or processes[0].poll() is not None:
                raise RuntimeError("The scheduler did not start.")
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(_WORKERS, timeout=120)
        yield address, processes


def _train(workers: Workers, tasks: int) -> tuple[float, float]:
    """The seconds that all of these shadows take, and that one takes inside its worker."""
    model = {"name": "random-forest", "trees": _TREES}
    spec = build_spec({"data": {"dataset": "digits"}, "model": model})
    records = read(spec).records
    assert spec.recipe is not None
    with tempfile.TemporaryDirectory() as scratch:
        cache = Cache(Path(scratch))
        trainer = Trainer(spec.recipe, spec.model, records.encoded, cache, workers, Progress())
        began = time.perf_counter()
        models = trainer.train([target_job(records, n) for n in range(tasks)], records.audited, "")
        seconds = time.perf_counter() - began
        return seconds, float(np.mean([model.facts.seconds or 0 for model in models]))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        loopback_cluster(Path(folder)) as (address, _),
        connect(address) as cluster,
    ):
        both = Workers(_WORKERS), cluster
        for workers in both:
            _train(workers, _WORKERS)
        timed = [[_train(workers, _TASKS) for workers in both] for _ in range(_REPEATS)]
    local, remote = (median(pair[side][0] for pair in timed) for side in (0, 1))
    task = median(pair[1][1] for pair in timed)
    each = remote * _WORKERS / _TASKS
    print(
        f"{_TASKS} shadows (digits, {_TREES} trees) on {_WORKERS} workers; median of {_REPEATS}.\n"
    )
    print("| | |\n|---|---|")
    print(f"| local workers | {local:.1f} s |")
    print(f"| Dask workers on loopback | {remote:.1f} s |")
    print(f"| overhead (goal: under 15%) | {remote / local - 1:+.0%} |")
    print(f"| one shadow: training and querying | {task:.2f} s |")
    print(f"| one shadow, with its share of the overhead | {each:.2f} s |")
    print(f"| 256 shadows on one core, estimated | {256 * task:.0f} s |")
    print(f"| 256 shadows on 64 cores, estimated | {math.ceil(256 / 64) * each:.0f} s |")


if __name__ == "__main__":
    main()
