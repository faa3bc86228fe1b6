"""Shadow tables: synthetic tables that are made here, so that their members are known."""

from collections.abc import Callable

import numpy as np

from mia_engine.core.parallel import Workers
from mia_engine.core.seeds import subseed
from mia_engine.synthesis.release import Maker, ShadowTables

# Told what fraction of a job is done, and what is being done.
Report = Callable[[float, str], None]
ALONE = Workers()


def unreported(fraction: float, label: str) -> None:
    """The `Report` for when nobody is waiting."""


def shadow_tables(
    make: Maker,
    member: np.ndarray,
    seed: int,
    workers: Workers = ALONE,
    report: Report = unreported,
) -> ShadowTables:
    """A table from the records that each row of `member` marks."""
    tasks = [
        (np.flatnonzero(row), subseed(seed, "shadow table", at)) for at, row in enumerate(member)
    ]
    tables = []
    for table in workers.map(make, tasks):
        tables.append(table)
        report(len(tables) / len(tasks), f"Shadow table {len(tables)} of {len(tasks)}")
    return ShadowTables(member, tables)
