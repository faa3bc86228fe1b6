"""python -m benchmarks.misreads [SEEDS [wrong|unforeseen|right …]]

Every trial is a default audit with a tolerance of 5%, of 1,500 members and as many others.
"""

import sys
import zlib

import pandas as pd

from benchmarks.common import Json, each, print_table
from benchmarks.drift import rate
from benchmarks.misreads import right, unforeseen, wrong
from benchmarks.misreads.trial import WAYS, outcome

SETS = {"wrong": wrong.KINDS, "unforeseen": unforeseen.KINDS, "right": right.KINDS}


def trial(which: str, name: str, way: str, number: int) -> Json:
    kind = SETS[which][name]
    found = outcome(kind.make, way, zlib.crc32(f"{name} {way} {number}".encode()))
    print(which, name, way, *found.values(), file=sys.stderr, flush=True)
    return {"kind": kind.title, "way": way, **found}


def report(found: pd.DataFrame, *, misread: bool) -> None:
    passed = (found["level"] == "no-evidence") | (found["standing"] == "within")
    said = (found["level"] + found["standing"].radd(", ")).str.removesuffix(", ")
    if misread:
        said = said.mask(passed, "**" + said + "**")
    cells = said.groupby([found["kind"], found["way"]], sort=False).agg("; ".join)
    print_table(
        [
            {"kind": kind, **{way: cells.get((kind, way), "") for way in WAYS}}
            for kind in found["kind"].unique()
        ]
    )
    print_table(
        [
            {
                "given as": way,
                "`no-evidence` or `within`": rate(passed[some.index]),
                "stopped": rate(some["level"] == "stopped"),
                "`inconclusive`": rate(some["level"] == "inconclusive"),
                "time in the guards": f"{some['guards'].sum() / some['seconds'].sum():.1%}",
            }
            for way, some in [*found.groupby("way", sort=False), ("all", found)]
        ]
    )


def main() -> None:
    seeds, *chosen = sys.argv[1:] or ["1"]
    for which in chosen or SETS:
        tasks = [
            (which, name, way, number)
            for name, kind in SETS[which].items()
            for way in kind.ways
            for number in range(int(seeds))
        ]
        report(pd.DataFrame(each(trial, tasks)), misread=which != "right")


if __name__ == "__main__":
    main()
