"""Verdicts where rows share people: python -m benchmarks.people [TRIALS [KIND...]]."""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import Json, print_table
from mia_engine import audit_predictions
from mia_engine.data.catalogue import DATASETS
from mia_engine.data.sources import read_dataset
from mia_engine.metrics.intervals import share_interval

ATTACKS = ["loss", "learned"]
COLUMNS = ["age", "education-num", "hours-per-week", "marital-status", "occupation", "sex"]
_TRAINED_ON = 3000


@cache
def adult() -> tuple[pd.DataFrame, np.ndarray]:
    features, labels = read_dataset(DATASETS["adult"], lambda *_: None)
    return features[COLUMNS], pd.factorize(labels, sort=True)[0]


def numbers(table: pd.DataFrame) -> np.ndarray:
    return np.column_stack(
        [
            pd.Categorical(one, _values(name)).codes if one.dtype.kind not in "if" else one
            for name, one in table.items()
        ]
    )


@cache
def _values(column: str) -> list[str]:
    return sorted(adult()[0][column].dropna().unique())


@cache
def stranger() -> RandomForestClassifier:
    """A target that has seen none of the people whom the trials draw."""
    features, labels = adult()
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
    return forest.fit(numbers(features[:_TRAINED_ON]), labels[:_TRAINED_ON])


def visits(sizes: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """People from adult, whose age and hours change from visit to visit. Half are members."""
    features, labels = adult()
    person = np.repeat(np.arange(len(sizes)), sizes)
    rows = rng.choice(np.arange(_TRAINED_ON, len(labels)), len(sizes), replace=False)[person]
    table, label = features.iloc[rows].reset_index(drop=True), labels[rows]
    member = person < len(sizes) // 2
    if sizes.max() > 1:
        table["age"] += rng.integers(0, 5, len(table))
        table["hours-per-week"] += rng.integers(-4, 5, len(table))
    probability = stranger().predict_proba(numbers(table))[:, 1]
    return table.assign(member=member * 1, label=label, prob=probability, person=person)


def remembered(rng: np.random.Generator) -> pd.DataFrame:
    """A forest learns the members' occupations, which the other columns hardly tell."""
    table = visits(np.full(100, 20), rng).drop(columns="prob")
    table["label"] = pd.factorize(table.pop("occupation"), use_na_sentinel=False)[0]
    x, label = numbers(table.drop(columns=["member", "label", "person"])), table["label"]
    member = table["member"] == 1
    forest = RandomForestClassifier(50, random_state=0).fit(x[member], label[member])
    right = (forest.predict_proba(x) * (forest.classes_ == label.to_numpy()[:, None])).sum(axis=1)
    return table.assign(loss=-np.log(right * 0.99 + 0.005))


@cache
def paragraphs() -> pd.DataFrame:
    """WikiText-2's paragraphs by article, with their loss under word counts from film reviews."""
    folder = Path(os.environ["MIA_DATA"])
    reviews = (folder / "rotten-tomatoes" / "rt-polarity.pos").read_text("latin-1").split()
    counts, rows, article = Counter(reviews), [], 0
    for name in ("valid", "test"):
        for line in (folder / "wikitext-2" / f"{name}.txt").read_text("utf-8").splitlines():
            article += bool(re.fullmatch(r" = [^=]+ = ", line))
            if len(words := line.lower().split()) >= 20:
                chances = [(counts[word] + 0.5) / len(reviews) for word in words]
                rows.append((article, -np.log(chances).mean(), len(words)))
    return pd.DataFrame(rows, columns=["person", "loss", "words"])


def articles(rng: np.random.Generator) -> pd.DataFrame:
    table = paragraphs()
    everyone = rng.permutation(table["person"].unique())
    return table.assign(member=table["person"].isin(everyone[: len(everyone) // 2]) * 1)


def outputs_only(rng: np.random.Generator) -> pd.DataFrame:
    return visits(np.full(100, 20), rng).drop(columns=COLUMNS)


def uneven(rng: np.random.Generator) -> np.ndarray:
    return np.ceil(rng.lognormal(2.4, 1, 100)).astype(int)


KINDS: dict[str, tuple[str, Callable[[np.random.Generator], pd.DataFrame]]] = {
    "one": ("1,000 people of one row", lambda rng: visits(np.ones(1000, dtype=int), rng)),
    "many": ("100 people of 20 rows", lambda rng: visits(np.full(100, 20), rng)),
    "uneven": ("100 people of uneven rows", lambda rng: visits(uneven(rng), rng)),
    "articles": ("WikiText-2's paragraphs, by article", articles),
    "noticed": (
        "100 people of 20 rows, not named",
        lambda rng: outputs_only(rng).rename(columns={"person": "chart"}),
    ),
    "leak": ("a real leak, in 100 people of 20 rows", remembered),
}


def trial(kind: str, seed: int) -> Json:
    table = KINDS[kind][1](np.random.default_rng([seed, list(KINDS).index(kind)]))
    # As a feature, the column would set off the baselines, and hide what the guard itself does.
    settings = {"data.ignore": "chart"} if "chart" in table else {}
    return audit_predictions(table, ATTACKS, seed, settings=settings, save=False).to_dict()


def share(flags: list[bool]) -> str:
    if not flags:
        return ""
    low, high = share_interval(sum(flags), len(flags))
    return f"{np.mean(flags):.0%} ({100 * low:.0f}–{high:.0%})"


def row(kind: str, trials: int) -> Json:
    began = time.process_time()
    results = [trial(kind, seed) for seed in range(trials)]
    levels = [one["verdict"]["level"] for one in results]
    losses = [one["attacks"]["loss"] for one in results]
    whole = [one["people"]["attacks"]["loss"] for one in results if "people" in one]

    def covers(intervals: list[list[float]], truth: float) -> str:
        return "" if kind == "leak" else share([low <= truth <= high for low, high in intervals])

    return {
        "records": KINDS[kind][0],
        "trials": trials,
        "`leak`": share([one == "leak" for one in levels]),
        "`inconclusive`": share([one == "inconclusive" for one in levels]),
        "mean AUC": f"{np.mean([one['auc'] for one in losses]):.2f}",
        "AUC covered": covers([one["auc_interval"] for one in losses], 0.5),
        "TPR at 10% covered": covers([one["tpr_at_fpr_interval"]["0.1"] for one in losses], 0.1),
        "advantage covered": covers([one["advantage_interval"] for one in losses], 0),
        "people's AUC covered": covers([one["auc_interval"] for one in whole], 0.5),
        "CPU seconds an audit": f"{(time.process_time() - began) / trials:.1f}",
    }


if __name__ == "__main__":
    count, *kinds = sys.argv[1:] or ["100"]
    print_table([row(kind, int(count)) for kind in kinds or KINDS])
