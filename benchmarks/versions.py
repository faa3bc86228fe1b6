"""The gate of `mia compare`: python -m benchmarks.versions honest|worse [TRIALS].

An honest retraining should pass it, and none of seven ways of getting worse should.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import Json, adult_as_numbers, each, print_table
from benchmarks.people import share
from mia_engine import audit, audit_predictions
from mia_engine.review.assessment import Assessment, Outcome, assess
from mia_engine.review.change import compare
from mia_engine.review.result import Result
from mia_engine.review.verdict import verdict
from mia_engine.spec.review import Review

SIDE = 2000
RANDOM = {"data.drawn": "random"}
RECIPES: dict[str, Callable[..., Any]] = {
    "a tree, leaves of 100": partial(DecisionTreeClassifier, min_samples_leaf=100),
    "a forest, leaves of 3": partial(RandomForestClassifier, 10, min_samples_leaf=3),
    "a forest, unpruned": partial(RandomForestClassifier, 10),
    "extra trees, unpruned": partial(ExtraTreesClassifier, 20),
}


def trained(recipe: str, seed: int) -> Result:
    """An audit of a model that its owner trained on a fresh draw from adult."""
    features, labels = adult_as_numbers()
    rows = np.random.default_rng(seed).choice(len(labels), 2 * SIDE, replace=False)
    x, y = features[rows], labels[rows]
    model = RECIPES[recipe](random_state=seed).fit(x[:SIDE], y[:SIDE])
    sides, keys = ((x[:SIDE], y[:SIDE]), (x[SIDE:], y[SIDE:])), RANDOM | {"shadows.count": 8}
    found = audit(model, *sides, ["loss", "lira-online"], seed, settings=keys, save=False)
    return Result.model_validate(found.to_dict())


def outcomes(pairs: list[tuple[Assessment, Assessment]]) -> Json:
    found = [compare(*one).outcome for one in pairs]
    names = {Outcome.PASS: "passes", Outcome.FAIL: "`worse`", Outcome.OPEN: "undecided"}
    return {name: share([one is outcome for one in found]) for outcome, name in names.items()}


def honest(recipe: str, trials: int) -> Json:
    """Each training is compared with the one before it."""
    results = each(trained, [(recipe, seed) for seed in range(trials + 1)])
    assessed = [assess(one, Review()) for one in results]
    found = [figure.estimate.value for one in assessed if (figure := one.counted.largest())]
    return {"recipe": recipe, "found": f"{np.mean(found):.1%}", **outcomes([*pairwise(assessed)])}


def of_scores(scores: np.ndarray, attacks: str = "loss", **columns: np.ndarray) -> Result:
    member = np.arange(len(scores)) < len(scores) // 2
    table = pd.DataFrame({"member": member, "loss": np.exp(-scores), **columns})
    return _audited(table, attacks)


def _audited(table: pd.DataFrame, attacks: str) -> Result:
    found = audit_predictions(table, attacks.split(","), settings=RANDOM, save=False)
    return Result.model_validate(found.to_dict())


def of_texts(recited: float, rng: np.random.Generator) -> Result:
    """Texts of 12 tokens, whose likelihood says nothing. This share of the members is recited."""
    member = np.arange(600) < 300
    is_top = (rng.random((600, 12)) < 0.3) | (member & (rng.random(600) < recited))[:, None]
    own, base = (list(-rng.exponential(2, (600, 12))) for _ in range(2))
    columns = {"log_probs": own, "base_log_probs": base, "is_top": list(is_top)}
    return _audited(pd.DataFrame({"member": member, **columns}), "loss")


def worsenings(seed: int) -> dict[str, tuple[Result, Result]]:
    rng, member = np.random.default_rng(seed), np.arange(2 * SIDE) < SIDE
    person, ward = np.arange(2 * SIDE) // 5, np.arange(2 * SIDE) % 20 == 0

    def scores(lift: float, side: int = SIDE) -> np.ndarray:
        return rng.normal(size=2 * side) + lift * (np.arange(2 * side) < side)

    quiet, wards = of_scores(scores(0)), np.where(ward, "small", "main")
    crashed = quiet.replace(
        attacks=quiet.attacks
        | {"learned": {"status": "failed", "reason": "It ran out of memory."}},
        spec=quiet.draft | {"attacks": ["loss", "learned"]},
    )
    together = rng.normal(size=2 * SIDE)[person] + rng.normal(0, 0.1, 2 * SIDE) + member
    hidden = np.where(
        member & (rng.random(2 * SIDE) < 0.3), rng.normal(0, 0.002, 2 * SIDE), scores(0)
    )
    return {
        "`no-evidence` became `leak`": (quiet, of_scores(scores(0.3))),
        "texts are newly recited": (of_texts(0, rng), of_texts(0.1, rng)),
        "only people leak more": (
            of_scores(together, person=person),
            of_scores(scores(1), person=person),
        ),
        "only a new attack finds the leak": (quiet, of_scores(hidden, "loss,learned")),
        "a group is newly beyond": (
            of_scores(scores(0.3), ward=wards),
            of_scores(scores(0.3) + 2.5 * (ward & member), ward=wards),
        ),
        "an attack crashed": (quiet, crashed.replace(verdict=verdict(crashed))),
        "3% became 25%, with 150 records a side": (
            of_scores(scores(0.45, 150)),
            of_scores(scores(1.65, 150)),
        ),
    }


def worse(trials: int) -> list[Json]:
    pairs, rows = each(worsenings, [(seed,) for seed in range(trials)]), []
    for kind in pairs[0]:
        limit = [("tolerance.tpr", 0.1), ("tolerance.attacker", "answers")]
        review = Review.of({}, limit if "beyond" in kind else [])
        assessed = [(assess(one[kind][0], review), assess(one[kind][1], review)) for one in pairs]
        rows.append({"the new version": kind, **outcomes(assessed)})
    return rows


if __name__ == "__main__":
    part, count = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100
    print_table([honest(recipe, count) for recipe in RECIPES] if part == "honest" else worse(count))
