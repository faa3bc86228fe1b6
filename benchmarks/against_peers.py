"""Our attacks against SACRO-ML's and ART's, on the same splits of digits, with a random forest.

`python -m benchmarks.against_peers PYTHON sacroml`, or `art`. PYTHON belongs to an environment that
has sacroml==2.0.1 and adversarial-robustness-toolbox==1.20.1.
"""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import ROOT, Json, command, mean_and_error, print_table
from mia_engine import audit, metrics
from mia_engine.data.records import Records
from mia_engine.data.settings import DataSettings
from mia_engine.data.sources import load_records

SPLITS = 5
SHADOWS = 4
# ART asks about one record at a time, so it is given only some.
SCORED_BY_ART = 600
_THEIR_LIRA, _OUR_STACKED = "SACRO-ML's online LiRA, 100 shadows", f"`stacked`, {SHADOWS} shadows"


def split(seed: int) -> Records:
    return load_records(DataSettings.model_validate({"dataset": "digits"}), seed)


def theirs(python: str, script: str, records: Records, argument: object) -> Json:
    """What a peer's script prints, and its seconds as a whole command."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "split.npz")
        np.savez(path, x=records.features.to_numpy(float), y=records.labels, member=records.member)
        call = [
            python,
            "-P",
            str(Path(__file__).with_name(script).absolute()),
            str(path),
            str(argument),
        ]
        began = time.perf_counter()
        done = subprocess.run(call, capture_output=True, check=True, cwd=folder)
        seconds = time.perf_counter() - began
    return dict(json.loads(done.stdout.splitlines()[-1]), seconds=seconds)


def figures(member: np.ndarray, scores: np.ndarray, **more: float) -> Json:
    return {
        "AUC": metrics.auc(member, scores),
        "TPR": metrics.tpr_at_fpr(member, scores, 0.01),
    } | more


def against_sacroml(python: str, seed: int) -> dict[str, Json]:
    found = {}
    for name, title in (("lira", _THEIR_LIRA), ("qmia", "its quantile attack")):
        one = theirs(python, "sacroml_peer.py", split(seed), name)
        found[title] = figures(one["member"], one["member_prob"], seconds=one["seconds"])
    source = ("audit", "--dataset", "digits", "--model", "random-forest", "--seed", seed, "--json")
    shadows = ("--set", f"shadows.count={SHADOWS}")
    for name, title in (("quantile", "our `quantile`"), ("stacked", _OUR_STACKED)):
        printed, seconds, _ = command(*source, "--attack", name, *shadows)
        one = json.loads(printed)["attacks"][name]
        found[title] = {"AUC": one["auc"], "TPR": one["tpr_at_fpr"]["0.01"], "seconds": seconds}
    return found


def against_art(python: str, seed: int) -> dict[str, Json]:
    records = split(seed)
    x, y, member = records.features.to_numpy(float), records.labels, records.member
    one = theirs(python, "art_peer.py", records, SCORED_BY_ART)
    model = RandomForestClassifier(random_state=0).fit(x[member], y[member])
    sides = [(x[side], y[side]) for side in (member, ~member)]
    settings = {"label-only.queries": int(one["queries"])}
    result = audit(
        model, sides[0], sides[1], ["zero-one", "label-only"], seed, settings=settings, save=False
    )
    # Its rows count the members first.
    scores = result.scores().set_axis(np.argsort(~member, kind="stable")).sort_index()
    scores, member = scores[:SCORED_BY_ART], member[:SCORED_BY_ART]
    spent = result.to_dict()["attacks"]["label-only"]["queries"] / len(y)
    return {
        "`zero-one`": figures(member, scores["zero-one"], queries=1),
        "ART's decision boundary": figures(member, one["scores"], queries=one["queries"]),
        "`label-only`": figures(member, scores["label-only"], queries=spent),
    }


def main() -> None:
    python, peer = sys.argv[1:]
    against = {"sacroml": against_sacroml, "art": against_art}[peer]
    # As an installer does, and as pip did for the peers.
    compileall.compile_dir(ROOT / "mia_engine", quiet=1)
    splits = [against(python, seed) for seed in range(SPLITS)]
    tables = {name: pd.DataFrame([one[name] for one in splits]) for name in splits[0]}
    *others, ours = tables
    tables |= {f"{ours} − {name}": tables[ours] - tables[name] for name in others}
    print_table(
        [
            {"": name} | {key: mean_and_error(list(values)) for key, values in table.items()}
            for name, table in tables.items()
        ]
    )
    if peer == "sacroml":
        ratios = tables[_THEIR_LIRA]["seconds"] / tables[_OUR_STACKED]["seconds"]
        print(f"`stacked` is {mean_and_error(list(ratios), '.1f')} times as fast as their LiRA.")


if __name__ == "__main__":
    main()
