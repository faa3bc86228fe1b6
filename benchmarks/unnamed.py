"""Files whose rows may share people that no column names: python -m benchmarks.unnamed [TRIALS]."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from benchmarks.common import Json, each, print_table
from benchmarks.people import COLUMNS, share, visits
from mia_engine import audit_predictions
from mia_engine.review.assessment import assess
from mia_engine.review.result import Result
from mia_engine.review.verdict import verdict
from mia_engine.spec.drafts import merged
from mia_engine.spec.review import Review

Maker = Callable[[np.random.Generator], pd.DataFrame]


def strangers(fewest: int, most: int, kept: list[str], rng: np.random.Generator) -> pd.DataFrame:
    """About 2,000 rows of people whom the model never saw, with only these of its features."""
    table = visits(rng.integers(fewest, most + 1, 4000 // (fewest + most)), rng)
    return table[["member", "label", "prob", *kept]]


def shuffled(make: Maker, rng: np.random.Generator) -> pd.DataFrame:
    return make(rng).sample(frac=1, random_state=rng)


def loosely_alike(rng: np.random.Generator) -> pd.DataFrame:
    """People of 20 rows, who explain half of the losses' variance. The one feature is their sex."""
    person = np.arange(2000) // 20
    loss = np.exp(rng.normal(size=100)[person] + rng.normal(size=2000))
    return pd.DataFrame(
        {"member": person < 50, "loss": loss, "sex": rng.integers(0, 2, 100)[person]}
    )


def leaking(side: int, auc: float, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Losses with a real leak. Each person's `rows` are nearly copies, which is the worst case."""
    person = np.arange(2 * side) // rows
    member = person < side // rows
    score = rng.normal(size=2 * side)[person] + 2**0.5 * ndtri(auc) * member
    return pd.DataFrame({"member": member, "loss": np.exp(rng.normal(0, 1e-3, 2 * side) - score)})


def audited(make: Maker, attacks: list[str], seed: int) -> Result:
    table = make(np.random.default_rng(seed))
    return Result.model_validate(audit_predictions(table, attacks, seed, save=False).to_dict())


def declared(result: Result) -> str:
    """The level that the same figures get with data.drawn=random."""
    assert result.drift is not None
    spec = merged(result.draft, {"data": {"drawn": "random"}})
    return verdict(result.replace(spec=spec, drift=result.drift.replace(drawn="random"))).level


def levels(title: str, make: Maker, attacks: list[str], trials: int) -> Json:
    results = each(audited, [(make, attacks, seed) for seed in range(trials)])
    return {
        "records": title,
        "`leak`": share([one.verdict.level == "leak" for one in results]),
        "`inconclusive`": share([one.verdict.level == "inconclusive" for one in results]),
        "`leak`, if declared random": share([declared(one) == "leak" for one in results]),
    }


def standings(trials: int, found: float = 0.2) -> Json:
    """With 20 rows a person, the attack finds just the tolerance, so either answer is by chance."""
    make = partial(leaking, 2000, float(ndtr((ndtri(found) - ndtri(0.01)) / 2**0.5)), 20)
    review = Review.of({}, [("tolerance.tpr", found), ("tolerance.attacker", "answers")])
    results = each(audited, [(make, ["loss"], seed) for seed in range(trials)])
    given = [assess(one, review).standing for one in results]
    return {f"`{name}`": share([one == name for one in given]) for name in ("within", "beyond")}


def main(trials: int) -> None:
    no_leak: dict[str, Maker] = {
        "2 rows a person": partial(strangers, 2, 2, []),
        "2 to 20 rows": partial(strangers, 2, 20, []),
        "20 rows": partial(strangers, 20, 20, []),
        "2 to 20 rows, with the features": partial(strangers, 2, 20, COLUMNS),
        "2 to 20 rows, with sex as the only feature": partial(strangers, 2, 20, ["sex"]),
        "the same, shuffled": partial(shuffled, partial(strangers, 2, 20, ["sex"])),
        "20 rows that are only loosely alike, with sex": loosely_alike,
        "the same, shuffled too": partial(shuffled, loosely_alike),
    }
    print_table([levels(title, one, ["loss", "learned"], trials) for title, one in no_leak.items()])
    print_table(
        [
            levels(f"AUC {auc}, {side:,} a side", partial(leaking, side, auc, 1), ["loss"], trials)
            for side, auc in ((2000, 0.7), (2000, 0.6), (2000, 0.55), (500, 0.7))
        ]
    )
    print_table([standings(trials)])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
