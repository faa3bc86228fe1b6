"""False alarms where nothing leaks, and finds where a leak is planted."""

from typing import Any

import numpy as np

from benchmarks.common import Json, each, made_up_predictions, mean_and_error, print_table
from mia_engine import audit_predictions
from mia_engine.attacks.ensemble.candidates import CLASSIFIERS

CHEAP = ["loss", "zero-one", "learned"]
# The network would take four fifths of the time.
SETTINGS = {
    "data.drawn": "random",
    "ensemble.runs": 2,
    "ensemble.classifiers": [name for name in CLASSIFIERS if name != "network"],
}
KINDS = {
    "noise": ("no leak; 14 groups; with the ensemble", 200),
    "saturated": ("no leak; outputs of 0 and 1, members first", 100),
    "uneven": ("no leak; 2,000 members against 150", 100),
    "exposed": ("5% of 1,000 members fully exposed", 50),
    "group": ("one group in eight leaks", 30),
}


def trial(kind: str, seed: int) -> Json:
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    members, others = (2000, 150) if kind == "uneven" else (1000, 1000)
    town = rng.integers(8, size=members + others)
    lifts: dict[str, Any] = {
        "exposed": 30.0 * (np.arange(members + others) < 50),
        "group": 2.0 * (town == 3),
    }
    table = made_up_predictions(members, others, rng, lifts.get(kind, 0.0))
    if kind == "saturated":
        table["prob"] = table["prob"].round(0)
    if kind in ("noise", "group"):
        table = table.assign(town=town, age=rng.integers(18, 90, len(table)))
    attacks = [*CHEAP, "ensemble"] if kind == "noise" else CHEAP
    return audit_predictions(table, attacks, seed, settings=SETTINGS, save=False).to_dict()


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def main() -> None:
    results = {
        kind: each(trial, [(kind, seed) for seed in range(trials)])
        for kind, (_, trials) in KINDS.items()
    }
    print_table(
        [
            {"data": KINDS[kind][0]}
            | {
                level: share([one["verdict"]["level"] == level for one in own])
                for level in ("leak", "inconclusive")
            }
            for kind, own in results.items()
        ]
    )
    noise = [one["attacks"]["ensemble"] for one in results["noise"]]
    paper, floor = ([one["paper_protocol"][key] for one in noise] for key in ("auc", "noise_floor"))
    print_table(
        [
            {
                "paper's protocol": mean_and_error(paper),
                "noise floor": mean_and_error(floor),
                "within 0.03": share(
                    [abs(a - b) <= 0.03 for a, b in zip(paper, floor, strict=True)]
                ),
                "held out": mean_and_error([one["auc"] for one in noise]),
                "interval covers 0.5": share(
                    [one["auc_interval"][0] <= 0.5 <= one["auc_interval"][1] for one in noise]
                ),
            }
        ]
    )


if __name__ == "__main__":
    main()
