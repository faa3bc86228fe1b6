"""python -m benchmarks.equations [found [DATASET…] | null | scale]. With no name, all of them."""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from benchmarks.common import Json, command, each, print_table
from benchmarks.equations.cases import MODELS, Case, table

RECORDS, TRIALS = 4000, 100
DATASETS = ("adult", "nass-cds", "vietnam-health")
# The default audit without the attacks on the file, which is the yardstick for time.
FROM_ANSWERS = "loss,learned,lira-offline,lira-online,stacked,ensemble"
OF_FILE = "equations,file-contents"


def _found(result: Json, attack: str, *, interval: bool = False) -> str:
    one = result["attacks"][attack]
    if one["status"] != "ok":
        return str(one["status"])
    low, high = one["tpr_at_fpr_interval"]["0.01"]
    return f"{one['tpr_at_fpr']['0.01']:.1%}" + (f" ({low:.0%}–{high:.0%})" if interval else "")


def _rate(result: Json, attack: str) -> float:
    return float(result["attacks"][attack].get("tpr_at_fpr", {}).get("0.01", 0))


def found(dataset: str, model: str) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        case = Case.of(model, table(dataset).sample(RECORDS, random_state=1), Path(folder))
        alone = case.audit(OF_FILE)
        answers = case.audit(FROM_ANSWERS if dataset == "adult" else "lira-online,stacked")
        both = case.audit("stacked,equations")
    best = max(answers["attacks"], key=lambda name: _rate(answers, name))
    file = alone["file"]
    row = {
        "model": model,
        "best from answers": _found(answers, best),
        "`equations` alone": _found(alone, "equations", interval=True),
        "with `stacked`": _found(both, "equations"),
        "list has 90%, 50%, 10%": ", ".join(f"{one['tpr']:.0%}" for one in file["coverage"][1:]),
        "read, and fits": f"{all(one['read'] for one in file['parts'])}, {file['fit']['fits']}",
    }
    if dataset == "adult":
        row["time"] = f"{alone['seconds'] / answers['seconds']:.2f} of {answers['seconds']:.0f} s"
    return row


def with_no_leak(seed: int) -> tuple[str, str, str]:
    """A model of other rows than both groups': its verdict, its fit, and its other warnings."""
    rows, model = table("adult").sample(900, random_state=seed), list(MODELS)[seed % len(MODELS)]
    with tempfile.TemporaryDirectory() as folder:
        case = Case.of(model, rows[:600], Path(folder), rows[600:], n_estimators=30)
        result = case.audit(OF_FILE, seed)
    warnings = " ".join(one["code"] for one in result["warnings"] if one["code"] != "file-misfit")
    fits = result["file"].get("fit", {}).get("fits", "none")
    return result["verdict"]["level"], f"{model}: {fits}", warnings


def null() -> None:
    levels, fits, warnings = zip(
        *each(with_no_leak, [(one,) for one in range(TRIALS)]), strict=True
    )
    low, high = binomtest(levels.count("leak"), TRIALS).proportion_ci()
    print(f"`leak` in {levels.count('leak')} of {TRIALS} trials ({low:.1%}–{high:.1%}).")
    print(Counter(zip(levels, warnings, strict=True)), Counter(sorted(fits)), sep="\n", flush=True)


def _many(count: int) -> pd.DataFrame:
    """Adult has 48,000 records. For more, some are drawn twice, with another `fnlwgt` and age."""
    adult, rng = table("adult"), np.random.default_rng(0)
    if count <= len(adult):
        return adult.sample(count, random_state=1)
    rows = adult.sample(count, replace=True, random_state=1)
    return rows.assign(
        x0=rows["x0"] + rng.integers(-2, 3, count), x2=rng.choice(adult["x2"], count)
    )


def at_scale(model: str, count: int, attacks: str) -> tuple[Json, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        case = Case.of(model, _many(count), Path(folder))
        keys = [part for key, one in case.keys.items() for part in ("--set", f"{key}={one}")]
        printed, seconds, peak = command("audit", *keys, "--attack", attacks, "--json")
    return json.loads(printed), seconds, peak


def scale() -> None:
    """Whole commands, from cold."""
    rows = []
    for model, counts in (("LightGBM", (RECORDS, 32_000, 128_000)), ("forest", (32_000,))):
        usual = at_scale(model, RECORDS, FROM_ANSWERS)[1]
        for count in counts:
            result, seconds, peak = at_scale(model, count, OF_FILE)
            rows.append(
                {
                    "model": model,
                    "records": f"{count:,}",
                    "found": _found(result, "equations"),
                    "time": f"{seconds / usual:.1f} of {usual:.0f} s",
                    "memory": f"{peak / 1000:.1f} GB",
                    "said beside it": " ".join(result["file"].get("notes", [])),
                }
            )
    print_table(rows)


if __name__ == "__main__":
    asked, *datasets = sys.argv[1:] or [""]
    for dataset in (datasets or DATASETS) if asked in ("", "found") else ():
        print(dataset)
        print_table(each(found, [(dataset, model) for model in MODELS]))
    if asked in ("", "null"):
        null()
    if asked in ("", "scale"):
        scale()
