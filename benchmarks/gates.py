"""False flags and finds among groups, the best of six attacks, and the time that groups take."""

import time

import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks.common import Json, print_table
from mia_engine.data.groupings import Groupings, column_groupings
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import curve_bounds
from mia_engine.review.choice import best_of
from mia_engine.review.exposure import compare_groups
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.groups import Groups

TOLERANCE, RATE = 0.05, 0.01
# The lift of normal scores at which an attack finds just the tolerance.
AT_TOLERANCE = ndtri(TOLERANCE) - ndtri(RATE)
KINDS = {
    "none": ("no leak", 200),
    "tied": ("no leak; scores of 0 and 1; 3,600 members against 400", 200),
    "people": ("no leak; 800 people with 5 like rows each", 200),
    "easy": ("no leak; 3,600 members against 400; one hospital scores highly on both sides", 200),
    "edge": ("every attack finds just the tolerance, in every group", 200),
    "hospital": ("one hospital of 26 has an AUC of 0.76", 100),
    "exposed": ("half of one hospital's members are fully exposed", 100),
    "uneven": ("the same, with 3,600 members against 400", 100),
}


def describing(size: int, rng: np.random.Generator) -> pd.DataFrame:
    """25 columns, which give about 400 groups."""
    table = pd.DataFrame(rng.integers(4, size=(size, 22))).add_prefix("x")
    return table.assign(
        hospital=rng.integers(26, size=size).astype(str),
        town=rng.integers(200, size=size).astype(str),
        age=rng.integers(18, 90, size),
    )


def compared(
    table: pd.DataFrame, member: np.ndarray, scores: np.ndarray, person: np.ndarray | None = None
) -> Groups:
    each = [one for name in table for one in column_groupings(table[name], member, person)]
    scored = {str(at): (one, None) for at, one in enumerate(scores)}
    return compare_groups(Groupings(each, [], {}), member, person, scored, shown="0", valid=True)


def found(member: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> Estimate:
    roc = Roc.of(member, scores)
    low, high = curve_bounds(roc, np.array([0, 1 / roc.non_members, RATE]), 0.05, rng)[0][:, -1]
    return Estimate(roc.tpr_at(RATE) or 0.0, low, high)


def trial(kind: str, seed: int) -> tuple[bool, bool, bool]:
    """Whether a group is flagged, the audit is beyond, or else a group leaves it undecided."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    member = np.arange(4000) < (3600 if kind in ("tied", "easy", "uneven") else 2000)
    table, person = describing(4000, rng), None
    scores: np.ndarray = rng.normal(size=(3, 4000))
    planted = member & (table["hospital"] == "3").to_numpy()
    if kind == "tied":
        scores = (scores > 1.5) * 1.0
    elif kind == "people":
        person = np.arange(4000) // 5
        table, scores = table.iloc[person], scores[:, person] + rng.normal(0, 0.2, (3, 4000))
    elif kind == "easy":
        scores += 2.0 * (table["hospital"] == "3").to_numpy()
    elif kind == "edge":
        scores += AT_TOLERANCE * member
    elif kind == "hospital":
        scores += 1.0 * planted
    elif kind in ("exposed", "uneven"):
        scores += 10.0 * planted * (rng.random(4000) < 0.5)
    rows = compared(table, member, scores, person).rows
    if kind in ("hospital", "exposed", "uneven"):
        rows = [row for row in rows if row.group == "hospital is 3"]
    bounds = [row.picked[str(RATE)].at_least for row in rows]
    if kind == "edge":
        bounds += [best_of(3, found(member, one, rng)).low for one in scores]
    beyond = max(bounds) > TOLERANCE
    exposed = any(row.picked[str(RATE)].likely_lead > TOLERANCE for row in rows)
    return any(row.flagged for row in rows), beyond, exposed and not beyond


def best_of_six(side: int, trials: int = 500) -> Json:
    rng, member = np.random.default_rng(side), np.arange(2 * side) < side
    audits = [
        [found(member, rng.normal(size=2 * side) + AT_TOLERANCE * member, rng) for _ in range(6)]
        for _ in range(trials)
    ]
    row: Json = {"members": side, "mean best": f"{np.mean([max(one).value for one in audits]):.1%}"}
    for name, attacks in (("as is", 1), ("corrected", 6)):
        each = [[best_of(attacks, one) for one in audit] for audit in audits]
        covered = sum(max(one).low <= TOLERANCE <= max(one).high for one in each)
        beyond = sum(any(one.low > TOLERANCE for one in audit) for audit in each)
        row |= {f"covers, {name}": covered, f"beyond, {name}": beyond}
    return row


def seconds(size: int) -> Json:
    rng = np.random.default_rng(0)
    table, scores = describing(size, rng), rng.normal(size=(3, size))
    member, began = rng.random(size) < 0.5, time.process_time()
    compared(table, member, scores)
    return {"records": f"{size:,}", "CPU seconds": f"{time.process_time() - began:.1f}"}


def main() -> None:
    rows = []
    for kind, (title, trials) in KINDS.items():
        counts = np.sum([trial(kind, seed) for seed in range(trials)], axis=0)
        outcomes = dict(zip(("flagged", "beyond", "undecided"), counts, strict=True))
        rows.append({"data": title, "trials": trials} | outcomes)
    print_table(rows)
    print_table([best_of_six(side) for side in (1000, 10_000)])
    print_table([seconds(size) for size in (10_000, 100_000, 1_000_000)])


if __name__ == "__main__":
    main()
