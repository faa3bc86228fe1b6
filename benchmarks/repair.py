"""Whether `mia defend --out` gives a model that may be published, at what price, and how soon."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.common import MIA, Json, each, fresh_home, print_table, processes_in
from benchmarks.equations.cases import Case, table
from mia_engine.core.wording import percent_with

A_SIDE = 6300
DATASETS = ("adult", "nass-cds", "vietnam-health")
REVIEW = ("--set", "release=published", "--set", "tolerance.tpr=5%")
# For each model: what is installed, and how that alone gives the chance of class 1 for `rows`.
ALONE = {
    "LightGBM": (["lightgbm"], "import lightgbm; p = lightgbm.Booster(model_file=f).predict(rows)"),
    "XGBoost": (
        ["xgboost-cpu"],
        "import xgboost; p = xgboost.Booster(model_file=f).predict(xgboost.DMatrix(rows))",
    ),
    "forest": (
        ["scikit-learn", "skops"],
        "import skops.io; trusted = ['sklearn.tree._tree.Tree']; "
        "p = skops.io.load(f, trusted=trusted).predict_proba(rows)[:, 1]",
    ),
}


def mia(*arguments: object) -> str:
    done = subprocess.run([MIA, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr)
    return done.stdout


@contextmanager
def processor_time(home: Path) -> Iterator[list[float]]:
    """The seconds that the commands and their worker use meanwhile, as the list's one item."""

    def read() -> dict[int, float]:
        used = {0: sum(os.times()[2:4])}
        for process in processes_in(home):
            with suppress(psutil.Error):
                used[process.pid] = sum(process.cpu_times()[:2])
        return used

    def watch() -> None:
        while not done.wait(0.5):
            last.update(read())

    first, last, total, done = read(), dict[int, float](), [0.0], threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    yield total
    done.set()
    total[0] = sum((last | read()).values()) - sum(first.values())


def differs_alone(model: str, chosen: Json, folder: Path, libraries: Path) -> float:
    """The largest difference between the audited answers and those of the library alone."""
    test, code = pd.read_csv(folder / "test.csv"), ALONE[model][1]
    np.save(folder / "rows.npy", test.drop(columns="y").to_numpy(float))
    program = (
        f"import sys; sys.path.append({str(libraries / model)!r}); import numpy; "
        f"f, rows = {chosen['file']!r}, numpy.load('rows.npy'); {code}; numpy.save('p.npy', p)"
    )
    subprocess.run([sys.executable, "-I", "-S", "-c", program], cwd=folder, check=True)
    said = np.load(folder / "p.npy")
    (folder / "scores.csv").write_text(mia("scores", chosen["run"]))
    audited = pd.read_csv(folder / "scores.csv").query("member == 0")["loss"].to_numpy()
    return float(np.abs(np.exp(audited) - np.where(test["y"], said, 1 - said)).max())


def found(result: Json) -> str:
    figure, standing = result["assessment"]["figure"], result["assessment"]["standing"]
    return (
        f"{percent_with(figure['value'], figure['interval'])}, {standing}" if figure else standing
    )


def trial(dataset: str, model: str, split: int, libraries: Path) -> Json:
    with fresh_home() as home, tempfile.TemporaryDirectory() as place:
        case = Case.of(model, table(dataset).sample(2 * A_SIDE, random_state=split), Path(place))
        keys = [part for key, value in case.keys.items() for part in ("--set", f"{key}={value}")]
        with processor_time(home) as auditing:
            run = json.loads(mia("audit", *keys, "--workers", 1, "--json"))["run"]
        mia("review", run, *REVIEW)
        with processor_time(home) as repairing:
            out = Path(place, "out")
            search = json.loads(mia("defend", run, "--out", out, "--workers", 1, "--json"))
        row = {
            "data": dataset,
            "model": model,
            "found before": found(json.loads(mia("show", run, "--json"))),
            "time, in audits": f"{repairing[0] / auditing[0]:.1f}",
        }
        print(row, search["recommendation"], file=sys.stderr)
        for one in search["trials"]:
            print(f"  {one['defence']}: {one['why_not'] or 'within'}", file=sys.stderr)
        if not (chosen := search["chosen"]):
            return row | dict.fromkeys(("repair", "found", "AUC", "afresh", "alone"), "none")
        [held] = (one for one in search["trials"] if one["result"]["run"] == chosen["run"])
        result, spec = held["result"], home / "runs" / chosen["run"] / "spec.toml"
        repair, shadows = result["repair"], 4 * result["spec"]["shadows"]["count"]
        more = ("--seed", 777, "--set", f"shadows.count={shadows}", "--workers", 1, "--json")
        afresh = json.loads(mia("audit", spec, *REVIEW, *more))
        assert np.isclose(afresh["repair"]["after"]["auc"], repair["after"]["auc"], atol=1e-9)
        assert min(repair["members"], repair["non_members"]) >= 4000
        change, (low, high) = (
            repair["after"]["auc"] - repair["before"]["auc"],
            repair["change"]["auc"],
        )
        row |= {
            "repair": held["defence"],
            "found": found(result),
            "AUC": f"{repair['after']['auc']:.3f}, {change:+.3f} ({low:+.3f} to {high:+.3f})",
            "afresh": found(afresh),
            "alone": f"{differs_alone(model, chosen, Path(place), libraries):.0e}",
        }
        print(row, afresh["tolerance"]["summary"], file=sys.stderr)
        return row


def main() -> None:
    with tempfile.TemporaryDirectory() as place:
        for model, (names, _) in ALONE.items():
            pinned = [f"{name}=={version(name)}" for name in names]
            install = ["-m", "pip", "install", "-q", "--no-compile", "--target", f"{place}/{model}"]
            subprocess.run([sys.executable, *install, *pinned], check=True)
        # Each case has a split of its own, on which no setting was chosen.
        cases = enumerate(product(reversed(ALONE), DATASETS), 100)
        print_table(each(trial, [(data, model, at, Path(place)) for at, (model, data) in cases]))


if __name__ == "__main__":
    main()
