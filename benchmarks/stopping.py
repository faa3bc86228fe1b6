"""Stopping the shadows early: the time that it saves, and that it adds no false alarms.

`python -m benchmarks.stopping [TRIALS]`
"""

import sys
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import ndtri

from benchmarks.common import Json, adult_as_numbers, audit, each, print_table
from benchmarks.drift import rate
from mia_engine import audit as audit_model
from mia_engine.metrics.summary import curves, read_off
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.stopping import is_surely_above

TOLERANCE = 0.05
LOOKS = (8, 16, 32)


def saving(model: str) -> Json:
    keys = {"shadows.count": 64, "tolerance.tpr": TOLERANCE}
    early, whole = (
        audit("adult", model, "stacked", keys | {"shadows.stop_early": one})
        for one in (True, False)
    )
    found = (f"{one['attacks']['stacked']['tpr_at_fpr']['0.01']:.1%}" for one in (early, whole))
    return {
        "model": model,
        "shadows of 64": early["shadows"]["trained"],
        "found then, and with all": ", ".join(found),
        "time": f"{early['seconds'] / whole['seconds']:.2f}",
    }


def stops_at_the_tolerance(seed: int) -> bool:
    """Made-up scores that find just the tolerance, drawn afresh at each look: the worst case."""
    member, rng = np.arange(2000) < 1000, np.random.default_rng(seed)
    for shadows in LOOKS:
        scores = rng.normal(size=len(member)) + member * (ndtri(TOLERANCE) - ndtri(0.01))
        tpr, interval = read_off(curves(member, scores, None, seed, None), "tpr", 0.01)
        assert tpr is not None and interval is not None
        if is_surely_above(Estimate(tpr, *interval), TOLERANCE, shadows):
            return True
    return False


def with_no_leak(seed: int) -> Json:
    """A booster with its recipe, which was trained on neither of two groups that are alike."""
    rows, labels = adult_as_numbers()
    drawn = np.random.default_rng(seed).permutation(len(rows))[:1500].reshape(3, -1)
    train, test, third = ((rows[one], labels[one]) for one in drawn)
    model = LGBMClassifier(n_estimators=50, verbosity=-1, n_jobs=1).fit(*third)
    settings = {"tolerance.tpr": 0.02, "data.drawn": "random"}
    with warnings.catch_warnings(action="ignore"):
        result = audit_model(model, train, test, ["stacked"], seed, settings=settings, save=False)
    found = result.to_dict()
    return {"leak": found["verdict"]["level"] == "leak", "stopped": "shadows_stopped_at" in found}


def main() -> None:
    trials = int(sys.argv[1]) if sys.argv[1:] else 100
    print_table(
        each(saving, [(one,) for one in ("random-forest", "lightgbm", "logistic-regression")])
    )
    stops = pd.Series(each(stops_at_the_tolerance, [(seed,) for seed in range(5 * trials)]))
    print_table([{"stopped, just at the tolerance": rate(stops)}])
    found = pd.DataFrame(each(with_no_leak, [(seed,) for seed in range(trials)]))
    print_table([{"no leak: `leak`": rate(found["leak"]), "stopped": rate(found["stopped"])}])


if __name__ == "__main__":
    main()
