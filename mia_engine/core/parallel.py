"""Independent tasks, side by side. Results depend on the seed alone, never on the workers."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import psutil

from mia_engine.core import imports, scratch

T = TypeVar("T")

# Threaded sums round differently from one thread count to another.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
# Each process can hold its own copy of torch, a few hundred megabytes.
_MOST_BY_DEFAULT = 8
_IDLE_SECONDS = 3600


def default_workers() -> int:
    from joblib import cpu_count

    return int(min(_MOST_BY_DEFAULT, cpu_count()))


@dataclass(frozen=True)
class Workers:
    count: int = 1

    def map(self, function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Call `function` with each task's arguments. Results come in order, as they are ready."""
        if self.count == 1:
            return (function(*task) for task in tasks)
        from joblib import Parallel, delayed, parallel_config

        with parallel_config(
            "loky",
            inner_max_num_threads=1,
            idle_worker_timeout=_IDLE_SECONDS,
            initializer=_start,
            initargs=(os.getpid(),),
        ):
            # Without max_nbytes=None, a killed run would leave its data behind in shared memory.
            parallel = Parallel(
                self.count,
                return_as="generator",
                batch_size=1,
                max_nbytes=None,
                temp_folder=str(scratch.of_this_process().path),
            )
            return iter(parallel(delayed(function)(*task) for task in tasks))

    def load(self, *modules: str) -> None:
        """Start the processes, and import modules in them."""
        list(self.map(imports.load, [modules] * self.count))


def started_beside(function: Callable[..., None], *arguments: Any) -> BaseProcess:
    """Call a function in a new process, which is made as those of a pool are and ends with this."""
    from joblib.externals.loky.backend.context import get_context

    process: BaseProcess = get_context().Process(
        target=_call, args=(os.getpid(), function, arguments)
    )
    process.start()
    return process


def _call(parent: int, function: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    _start(parent)
    function(*arguments)


def _start(parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its children, so they watch it."""
    pause = threading.Event()
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            pause.wait(0.25)
    finally:
        os._exit(1)
