"""Members and non-members that differ in one ward only: python -m benchmarks.group_drift [TRIALS].

The outputs are the true chances, so nothing leaks unless a leak is planted.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import each, print_table
from benchmarks.people import share
from mia_engine import audit_predictions

KINDS = {
    "features": "its non-members are harder cases",
    "labels": "40% of its non-members' labels are wrong",
    "unlisted": "its non-members are harder cases, in columns that the file lacks",
    "leak": "its two sides are alike, and its members leak",
}


def wards(kind: str, seed: int) -> pd.DataFrame:
    """2,000 records a side, of which the small ward has 50, or 100 where labels are wrong."""
    rng, rows = np.random.default_rng(seed), np.arange(4000)
    member, small = rows < 2000, rows % (20 if kind == "labels" else 40) == 0
    features = rng.normal(size=(4000, 4))
    if kind in ("features", "unlisted"):
        features[small & ~member, :3] *= 0.15
    chance = expit(1.7 * features[:, :3].sum(axis=1))
    label = rng.random(4000) < chance
    if kind == "labels":
        label ^= small & ~member & (rng.random(4000) < 0.4)
    if kind == "leak":
        chance = np.where(small & member, np.where(label, 0.9999, 0.0001), chance)
    table = pd.DataFrame(features, columns=list("abcd"))[
        list("d" if kind == "unlisted" else "abcd")
    ]
    ward = np.where(small, "small", "main")
    return table.assign(ward=ward, member=member, label=label.astype(int), prob=chance)


def level(kind: str, seed: int) -> str:
    found = audit_predictions(wards(kind, seed), ["loss", "learned"], seed, save=False)
    return str(found.to_dict()["verdict"]["level"])


def main(trials: int) -> None:
    rows = []
    for kind, title in KINDS.items():
        levels = each(level, [(kind, seed) for seed in range(trials)])
        counted = {
            f"`{name}`": share([one == name for one in levels]) for name in ("leak", "inconclusive")
        }
        rows.append({"in the small ward": title, **counted})
    print_table(rows)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
