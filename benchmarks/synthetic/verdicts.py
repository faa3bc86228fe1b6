"""Verdicts on tables that were made from other rows than both groups, and with copies planted."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import Json, each, print_table
from benchmarks.drift import rate
from benchmarks.synthetic.tables import DATASETS, FEW_VALUES, Case, make
from mia_engine import audit_synthetic
from mia_engine.core.seeds import stream

COPIED = 0.02
# How far a number is moved, as a share of its column's ranks.
NUDGE = 0.01
ALTERATIONS = {"one cell is changed": False, "and every measurement is moved": True}
_GENERATORS = ("synthpop", "arf", "synthpop", "bayes")


def unrelated(python: str, store: Path, trials: int) -> list[Case]:
    """The datasets and the generators take turns."""
    cases = [
        Case(store, DATASETS[seed % 3], _GENERATORS[seed % 4], seed, unrelated=True)
        for seed in range(1, trials + 1)
    ]
    make(python, cases)
    return cases


def altered(
    rows: pd.DataFrame, real: pd.DataFrame, nudged: bool, rng: np.random.Generator
) -> pd.DataFrame:
    """Each row has another value in one random cell. If `nudged`, its measurements move too."""
    rows = rows.reset_index(drop=True)
    for name in real.select_dtypes("number") if nudged else ():
        if real[name].nunique() > FEW_VALUES:
            ranked = np.sort(real[name])
            ends = (np.searchsorted(ranked, rows[name], side) for side in ("left", "right"))
            ranks = sum(ends) / 2 / len(ranked) + rng.uniform(-NUDGE, NUDGE, len(rows))
            moved = np.quantile(ranked, np.clip(ranks, 0, 1))
            rows[name] = moved.round().astype(int) if ranked.dtype.kind == "i" else moved
    for place, name in enumerate(rng.choice(real.columns, len(rows))):
        others = real[name][real[name] != rows.loc[place, name]].dropna()
        rows.loc[place, name] = others.iloc[rng.integers(len(others))]
    return rows


def trial(case: Case, alteration: str | None) -> Json:
    synthetic, train, test = case.read()
    if alteration:
        rng, count = stream(case.seed, "planted"), round(COPIED * len(train))
        copies = altered(train.sample(count, random_state=rng), train, ALTERATIONS[alteration], rng)
        synthetic = pd.concat([synthetic[count:], copies]).sample(frac=1, random_state=rng)
    found = audit_synthetic(synthetic, train, test, seed=case.seed, save=False).to_dict()
    level, findings = found["assessment"]["level"], found["assessment"]["findings"]
    reasons = [one["code"] for one in findings if "no-evidence" in one["rules_out"]]
    print(case.dataset, case.generator, case.seed, level, *reasons, flush=True)
    return {"dataset": case.dataset, "level": level, "reasons": reasons}


def report(trials: list[Json]) -> None:
    def row(title: str, some: pd.DataFrame) -> Json:
        unclear = some[some["level"] == "inconclusive"]
        reasons = Counter(" and ".join(one) or "no finding" for one in unclear["reasons"])
        return {
            "table": title,
            "`leak`": rate(some["level"] == "leak"),
            "`inconclusive`": rate(some["level"] == "inconclusive"),
            "why": ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common()),
        }

    every = pd.DataFrame(trials)
    print_table([*(row(*some) for some in every.groupby("dataset")), row("all", every)])


def false_alarms(python: str, store: Path, trials: int = 100) -> None:
    report(each(trial, [(case, None) for case in unrelated(python, store, trials)]))


def planted(python: str, store: Path, trials: int = 24) -> None:
    cases = unrelated(python, store, trials)
    for alteration in ALTERATIONS:
        print(f"In each copy, {alteration}:")
        report(each(trial, [(case, alteration) for case in cases]))
