"""`stacked` with 16 shadows against SACRO-ML's online LiRA with 100, on the same splits of digits.

The argument is the Python of an environment that has sacroml==2.0.1.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import audit, mean_and_error, print_table
from mia_engine import metrics
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records

SPLITS = 10


def theirs(python: str, seed: int) -> tuple[float | None, ...]:
    records = load_records(DataSettings.model_validate({"dataset": "digits"}), seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "split.npz")
        np.savez(path, x=records.features.to_numpy(float), y=records.labels, member=records.member)
        script = Path(__file__).with_name("sacroml_peer.py").absolute()
        done = subprocess.run(
            [python, "-P", script, path], capture_output=True, check=True, cwd=folder
        )
    found = json.loads(done.stdout.splitlines()[-1])
    scored = found["member"], found["member_prob"]
    return metrics.auc(*scored), metrics.tpr_at_fpr(*scored, 0.01), found["seconds"]


def ours(seed: int) -> tuple[float, ...]:
    result = audit("digits", "random-forest", "stacked", {"seed": seed}, workers=2)
    found = result["attacks"]["stacked"]
    return found["auc"], found["tpr_at_fpr"]["0.01"], result["seconds"]


def main() -> None:
    # Neither side's imports are timed.
    ours(SPLITS)
    both = np.array([(theirs(sys.argv[1], seed), ours(seed)) for seed in range(SPLITS)], float)
    rows = {
        "SACRO-ML, 100 shadows": both[:, 0],
        "stacked, 16 shadows": both[:, 1],
        "difference": both[:, 1] - both[:, 0],
    }
    print_table(
        [
            {
                "": name,
                "AUC": mean_and_error(one[:, 0]),
                "TPR at 1% FPR": mean_and_error(one[:, 1]),
                "seconds": mean_and_error(one[:, 2], ".1f"),
            }
            for name, one in rows.items()
        ]
    )
    print(f"Ours takes {both[:, 1, 2].sum() / both[:, 0, 2].sum():.2f}× the time.")


if __name__ == "__main__":
    main()
