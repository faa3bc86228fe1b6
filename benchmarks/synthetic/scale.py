"""A whole audit's time and memory, with 10,000 rows a table and with 100,000."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import Json, print_table
from benchmarks.synthetic.tables import Case, make
from mia_engine import audit_synthetic

SIZES = (10_000, 100_000)


def measured(case: Case) -> Json:
    tables, began = case.read(), time.process_time()
    found = audit_synthetic(*tables, seed=case.seed, save=False).to_dict()
    return {
        "rows a table": f"{case.members:,}",
        "CPU seconds": round(time.process_time() - began, 1),
        # Linux counts kilobytes.
        "peak GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        "verdict": found["assessment"]["level"],
        "shadows": found["shadows"]["trained"],
        "AUC": ", ".join(f"{name} {one.get('auc')}" for name, one in found["attacks"].items()),
        "warnings": ", ".join(one["code"] for one in found["warnings"]),
    }


def scale(python: str, store: Path) -> None:
    cases = [Case(store, "adult-enlarged", "synthpop", 1, size) for size in SIZES]
    make(python, cases)
    # A new process for each, so that each has its own peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(measured, cases)
    print_table([small, large])
    print(f"{large['CPU seconds'] / small['CPU seconds']:.1f} times as long. The goal is 15.")
