"""`stacked` with what the other records' answers predict, against the same without.

`python -m benchmarks.other_records strength [SPLITS]`, or `kinds`, or `scale`. Both sides have the
same shadows. Times are CPU seconds of a whole audit with nothing cached, less start-up.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import Json, each, mean_and_error, print_table
from benchmarks.equations.cases import table
from mia_engine.core.parallel import Workers
from mia_engine.core.progress import Progress
from mia_engine.pipeline.audit import run_audit
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.drafts import from_keys
from mia_engine.spec.presets import build_spec

MODELS = ("mlp", "lightgbm", "random-forest")
# Gives the keys for some data, after writing any files that they name into a folder.
Data = Callable[[Path], Json]


def catalogue(name: str, _: Path) -> Json:
    return {"data.dataset": name}


def from_file(name: str, folder: Path) -> Json:
    table(name).to_csv(path := folder / "table.csv", index=False)
    return {"data.file": str(path), "data.label": "y", "data.records": 4000}


def drawn_again(people: int, rows: int) -> pd.DataFrame:
    """Some of adult's people with several rows each, whose age, weight and hours are altered."""
    rng = np.random.default_rng(0)
    drawn = table("adult").sample(people, replace=people > 40_000, random_state=0)
    drawn = drawn.assign(person=range(people)).iloc[np.repeat(range(people), rows)]
    for name in ("x0", "x2", "x12"):
        drawn[name] += np.round(rng.normal(0, drawn[name].std() / 5, len(drawn)), 1)
    return drawn


def of_people(folder: Path, *, named: bool) -> Json:
    drawn, keys = drawn_again(1000, 4), {"data.label": "y"}
    for name, side in (("train", drawn["person"] < 500), ("test", drawn["person"] >= 500)):
        keys[f"data.{name}"] = str(folder / f"{name}.csv")
        rows = drawn[side].drop(columns=[] if named else ["person"])
        rows.to_csv(keys[f"data.{name}"], index=False)
    return keys | ({"data.person": "person"} if named else {})


def of_size(records: int, folder: Path) -> Json:
    drawn_again(records, 1).drop(columns="person").to_parquet(path := folder / "table.parquet")
    return {"data.file": str(path), "data.label": "y", "data.records": records}


DATA: dict[str, Data] = {
    "adult *": partial(catalogue, "adult"),
    "german-credit *": partial(catalogue, "german-credit"),
    "nass-cds": partial(from_file, "nass-cds"),
    "vietnam-health": partial(from_file, "vietnam-health"),
}
_GUESS = {"shadows.recipe": "guess"}
KINDS: dict[str, tuple[Data, str, Json]] = {
    "XGBoost; adult": (DATA["adult *"], "xgboost", {}),
    "10 classes: MLP; digits": (partial(catalogue, "digits"), "mlp", {}),
    "30 classes: linear; location": (partial(catalogue, "location"), "logistic-regression", {}),
    "regression: LightGBM; iwpc": (partial(catalogue, "iwpc"), "lightgbm", {}),
    "a guess: LightGBM; vietnam-health": (DATA["vietnam-health"], "lightgbm", _GUESS),
    "a guess: MLP; german-credit": (DATA["german-credit *"], "mlp", _GUESS),
    "4 rows a person: LightGBM": (partial(of_people, named=True), "lightgbm", {}),
    "the same, with no person column": (partial(of_people, named=False), "lightgbm", {}),
    "4 shadows: LightGBM; nass-cds": (DATA["nass-cds"], "lightgbm", {"shadows.count": 4}),
}


def compared(data: Data, model: str, keys: Json, seed: int) -> Json:
    """The members found each way, in percent, and each way's seconds."""
    with tempfile.TemporaryDirectory() as home, threadpool_limits(1):
        given = data(Path(home)) | {"model.name": model, "attacks": "stacked", "seed": seed} | keys

        def audited(name: str, *, others: bool) -> tuple[Json, float]:
            folder, began = RunFolder(Path(home, "runs", name)), time.process_time()
            folder.create(build_spec(from_keys((given | {"stacked.others": others}).items())))
            run_audit(folder, Workers(1), Progress())
            return folder.result().to_json()["attacks"]["stacked"], time.process_time() - began

        without, cold = audited("cold", others=False)
        _, cached = audited("cached", others=False)
        found, seconds = audited("new", others=True)
    return {
        "without": 100 * without["tpr_at_fpr"]["0.01"],
        "with": 100 * found["tpr_at_fpr"]["0.01"],
        "seconds without": cold,
        "seconds with": cold - cached + seconds,
        "kernel": found["others"]["kernel"],
    }


def over_splits(data: Data, model: str, keys: Json, splits: int) -> pd.DataFrame:
    return pd.DataFrame(each(compared, [(data, model, keys, seed) for seed in range(splits)]))


def time_ratio(found: pd.DataFrame) -> float:
    """The median, since a process's first audit also pays for its imports."""
    return float((found["seconds with"] / found["seconds without"]).median())


def row(title: str, found: pd.DataFrame) -> Json:
    return {
        "": title,
        "kernel": ", ".join(found["kernel"].unique()),
        "without": f"{found['without'].mean():.1f}%",
        "with": f"{found['with'].mean():.1f}%",
        "gain, points": mean_and_error(list(found["with"] - found["without"]), ".1f"),
        "ratio": f"{found['with'].mean() / found['without'].mean():.2f}",
        "time": f"{time_ratio(found):.2f}",
    }


def strength(splits: int) -> None:
    found = {}
    for name, data in DATA.items():
        for model in MODELS:
            found[title := f"{name}, {model}"] = over_splits(data, model, {}, splits)
            print_table([row(title, found[title])])
    shares = np.array([one[["without", "with"]] for one in found.values()])
    rng, cases = np.random.default_rng(0), np.arange(len(found))[:, None]
    again = shares[cases, rng.integers(splits, size=(2000, len(found), splits))]
    low, high = np.quantile(_geometric_gain(again), [0.025, 0.975])
    times = np.exp(np.log([time_ratio(one) for one in found.values()]).mean())
    gain = f"{_geometric_gain(shares):.2f} ({low:.2f}–{high:.2f})"
    print_table([{"members found, geometric mean": gain, "time": f"{times:.2f}"}])


def _geometric_gain(shares: np.ndarray) -> np.ndarray:
    """The last three axes are the case, the split, and the two ways."""
    means = np.log(shares.mean(axis=-2))
    return np.asarray(np.exp((means[..., 1] - means[..., 0]).mean(axis=-1)))


def scale() -> None:
    compared(partial(of_size, 400), "lightgbm", {}, 0)
    for model in ("lightgbm", "random-forest"):
        for records in (10_000, 100_000):
            found = compared(partial(of_size, records), model, {}, 0)
            figures = {key: f"{one:.1f}" for key, one in found.items() if key != "kernel"}
            print_table([{"model": model, "records": f"{records:,}"} | figures])


def main() -> None:
    part, splits = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 6
    if part == "strength":
        strength(splits)
    elif part == "kinds":
        for title, (data, model, keys) in KINDS.items():
            print_table([row(title, over_splits(data, model, keys, splits))])
    else:
        scale()


if __name__ == "__main__":
    main()
