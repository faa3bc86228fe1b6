"""Real tables, their splits, and the synthetic tables that others' generators make from them."""

import json
import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks.common import Json
from mia_engine.core.seeds import stream
from mia_engine.data import upstream

DATASETS = ("adult", "nass-cds", "vietnam-health")
# With no more values than this, DataSynthesizer takes numbers for categories.
FEW_VALUES = 20
MEMBERS = 1000
_REFERENCE = 3000
_ENLARGED = 210_000


@cache
def population(dataset: str) -> pd.DataFrame:
    """A real table without repeats, and with one row of each vehicle or household."""
    data = Path(os.environ["MIA_DATA"])
    if dataset == "adult-no-fnlwgt":
        return population("adult").drop(columns="fnlwgt")
    if dataset == "adult-enlarged":
        table = _enlarged(population("adult"))
    elif dataset == "adult":
        features, income = upstream.adult(data / "adult")
        table = features.assign(income=income)
    elif dataset == "nass-cds":
        table = _one_of_each(pd.read_csv(data / dataset / f"{dataset}.csv"), "yearacc", "caseid")
        table = table.drop(columns="caseid").dropna().round({"weight": 3})
        table = table.astype({"yearVeh": int, "injSeverity": int})
    else:
        table = _one_of_each(pd.read_csv(data / dataset / f"{dataset}.csv"), "commune", "lnhhexp")
    return table.drop_duplicates(ignore_index=True)


def _enlarged(adult: pd.DataFrame) -> pd.DataFrame:
    """Rows drawn again and again, each time with another age, weight and working week."""
    rng = stream(0, "enlarged")
    table = adult.iloc[rng.integers(len(adult), size=_ENLARGED)]
    moved = {
        name: (table[name] * rng.lognormal(0, 0.1, _ENLARGED)).round().astype(int)
        for name in ("age", "fnlwgt", "hours-per-week")
    }
    return table.assign(**moved)


def _one_of_each(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    return table.iloc[stream(0, "one of each").permutation(len(table))].drop_duplicates([*columns])


def domain(dataset: str) -> Json:
    """Each column's values or range in the whole dataset, which say nothing of a split."""
    return {
        name: {"range": column.agg(["min", "max"]).tolist()}
        if column.dtype.kind in "if" and column.nunique() > FEW_VALUES
        else {"values": json.loads(column.drop_duplicates().to_json(orient="values"))}
        for name, column in population(dataset).items()
    }


@dataclass(frozen=True)
class Case:
    """One split and one generator. An `unrelated` table is made from rows of neither group."""

    store: Path
    dataset: str
    generator: str
    seed: int
    members: int = MEMBERS
    unrelated: bool = False

    @property
    def folder(self) -> Path:
        kind = "unrelated" if self.unrelated else ""
        size = "" if self.members == MEMBERS else f"-{self.members}"
        return self.store / kind / f"{self.dataset}{size}" / str(self.seed)

    @property
    def synthetic(self) -> Path:
        return self.folder / f"{self.generator}.csv"

    def rows(self, part: str) -> pd.DataFrame:
        """The `train` or `test` rows, or `other` rows that are in neither."""
        table, size = population(self.dataset), self.members
        order = stream(self.seed, "split").permutation(len(table))
        start = ("train", "test", "other").index(part) * size
        count = _REFERENCE if part == "other" and not self.unrelated else size
        return table.iloc[order[start : start + count]].reset_index(drop=True)

    def read(self) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The synthetic table, the members and the non-members, as their files have them."""
        paths = self.synthetic, self.folder / "train.csv", self.folder / "test.csv"
        synthetic, train, test = (pd.read_csv(path) for path in paths)
        return synthetic, train, test


def run_peer(python: str, script: str, jobs: Sequence[Json]) -> None:
    if jobs:
        call = [python, "-P", str(Path(__file__).with_name(script))]
        subprocess.run(call, input=json.dumps(jobs).encode(), stdout=subprocess.DEVNULL, check=True)


def make(python: str, cases: Iterable[Case]) -> None:
    """Write the files of each case that the store lacks."""
    jobs = []
    for case in cases:
        if case.synthetic.exists():
            continue
        case.folder.mkdir(parents=True, exist_ok=True)
        for part in ("train", "test", "other"):
            case.rows(part).to_csv(case.folder / f"{part}.csv", index=False)
        jobs.append(
            {
                "generator": case.generator,
                "seed": case.seed,
                "domain": domain(case.dataset),
                "source": str(case.folder / ("other.csv" if case.unrelated else "train.csv")),
                "target": str(case.synthetic),
            }
        )
    run_peer(python, "generators_peer.py", jobs)
