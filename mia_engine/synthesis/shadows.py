"""Shadow tables: synthetic tables that are made here, so that their members are known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.parallel import Workers
from mia_engine.core.seeds import subseed
from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.release import Maker, ShadowTables

# Told what fraction of a job is done, and what is being done.
Report = Callable[[float, str], None]
# The places of the records that a table is made from, and its seed.
Task = tuple[np.ndarray, int]
ALONE = Workers()


def unreported(fraction: float, label: str) -> None:
    """The `Report` for when nobody is waiting."""


class ArrayCache(Protocol):
    """`shadows.cache.Cache` is one."""

    def has(self, key: str) -> bool: ...

    def remember(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray: ...


@dataclass(frozen=True)
class KeptTables:
    """Where one generator's tables are cached. They all have the same `categorical` columns."""

    cache: ArrayCache
    generator: str
    categorical: np.ndarray

    def has(self, task: Task) -> bool:
        return self.cache.has(fingerprint(self.generator, *task))

    def put(self, task: Task, table: Encoded) -> None:
        self.cache.remember(fingerprint(self.generator, *task), lambda: table.values)

    def get(self, task: Task, make: Maker) -> Encoded:
        """`make` is asked only if the table has just left the cache."""
        key = fingerprint(self.generator, *task)
        return Encoded(self.cache.remember(key, lambda: make(*task).values), self.categorical)


def shadow_tables(
    make: Maker,
    member: np.ndarray,
    seed: int,
    workers: Workers = ALONE,
    report: Report = unreported,
    kept: KeptTables | None = None,
) -> ShadowTables:
    """A table from the records that each row of `member` marks. Those `kept` are not made again."""
    tasks = [
        (np.flatnonzero(row), subseed(seed, "shadow table", at)) for at, row in enumerate(member)
    ]
    missing = [at for at, task in enumerate(tasks) if not (kept and kept.has(task))]
    made: dict[int, Encoded] = {}
    for table, at in zip(workers.map(make, [tasks[at] for at in missing]), missing, strict=True):
        made[at] = table
        report(len(made) / len(missing), f"Shadow table {len(made)} of {len(missing)}")
        if kept:
            kept.put(tasks[at], table)
    tables = [
        kept.get(task, make) if kept and at not in made else made[at]
        for at, task in enumerate(tasks)
    ]
    return ShadowTables(member, tables, reused=len(tasks) - len(made))
