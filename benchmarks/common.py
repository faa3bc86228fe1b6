"""What the benchmarks share."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.sources import read_dataset
from mia_engine.pipeline.audit import run_audit
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec

ROOT = Path(__file__).parents[1]
MIA = str(Path(sys.executable).with_name("mia"))
os.environ.setdefault("MIA_DATA", str(ROOT.parent / "shared" / "data"))

Json = dict[str, Any]


def audit(
    dataset: str, model: str, attacks: str, keys: Json | None = None, workers: int = 1
) -> Json:
    """One audit in this process, with nothing cached. Its wall time is under `seconds`."""
    given = {"data.dataset": dataset, "model.name": model, "attacks": attacks, **(keys or {})}
    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        folder, began = RunFolder(Path(home, "runs", "benchmark")), time.perf_counter()
        folder.create(build_spec(from_keys(given.items())))
        run_audit(folder, Workers(workers), Progress())
        return folder.result().to_json() | {"seconds": time.perf_counter() - began}


def each(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> list[Any]:
    """Independent trials, one on each core."""
    with parallel_config("loky", inner_max_num_threads=1):
        return list(Parallel(cpu_count())(delayed(_on_one_core)(function, task) for task in tasks))


def _on_one_core(function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
    # Or a language model, as a target, would take every core.
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    return function(*task)


@cache
def adult_as_numbers() -> tuple[np.ndarray, np.ndarray]:
    features, labels = read_dataset(DATASETS["adult"], lambda *_: None)
    coded = (one if one.dtype.kind in "if" else pd.factorize(one)[0] for _, one in features.items())
    return np.column_stack([*coded]), pd.factorize(labels)[0]


def made_up_predictions(
    members: int, others: int, rng: np.random.Generator, lift: np.ndarray | float = 0.0
) -> pd.DataFrame:
    """Members first, as files have them. `lift` raises a member's margin; 0 is no leak."""
    member = np.arange(members + others) < members
    label = (rng.random(len(member)) < 0.3).astype(int)
    margin = rng.normal(1.5, 2, len(member)) + lift * member
    probability = 1 / (1 + np.exp(-np.where(label, margin, -margin)))
    return pd.DataFrame({"member": member * 1, "label": label, "prob": probability})


def mean_and_error(values: Sequence[float], pattern: str = ".3f") -> str:
    """The mean, and two standard errors."""
    error = 2 * np.std(values, ddof=1) / np.sqrt(len(values)) if len(values) > 1 else None
    return f"{np.mean(values):{pattern}}" + ("" if error is None else f" ± {error:{pattern}}")


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(
        "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines),
        end="\n\n",
        flush=True,
    )


def processes_in(home: Path) -> list[psutil.Process]:
    """The detached worker of a store, and its children."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd() == str(home):
                found.append(process)
    return found


@contextmanager
def fresh_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(folder).resolve()
        os.environ["MIA_HOME"] = str(home)
        try:
            yield home
        finally:
            for process in processes_in(home):
                with suppress(psutil.Error):
                    process.kill()


def command(*arguments: object) -> tuple[str, float, float]:
    """Run `mia` from cold: what it printed, its seconds, and its peak megabytes with the worker."""
    with fresh_home() as home:
        peak, done = [0.0], threading.Event()

        def watch() -> None:
            while not done.wait(0.5):
                with suppress(psutil.Error):
                    everyone = [psutil.Process(process.pid), *processes_in(home)]
                    peak[0] = max(peak[0], sum(one.memory_info().rss for one in everyone) / 1e6)

        began = time.perf_counter()
        process = subprocess.Popen(
            [MIA, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        threading.Thread(target=watch, daemon=True).start()
        printed, complaints = process.communicate()
        seconds = time.perf_counter() - began
        done.set()
    if process.returncode:
        raise RuntimeError(complaints)
    return printed, seconds, peak[0]
