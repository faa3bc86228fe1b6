"""False leaks where the two groups differ, and real leaks found in spite of it.

`python -m benchmarks.drift FILE` adds each trial to FILE as it ends, taking the kinds in turn, so
it can be stopped and taken up again. With `--report` it only prints what FILE holds.
"""

import json
import sys
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import print_table
from benchmarks.drift_kinds import KINDS, Trial
from mia_engine.attacks.attack import Scores
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.core.task import REGRESSION, Task
from mia_engine.core.wording import percent_with
from mia_engine.data.inputs import Table
from mia_engine.data.records import Records
from mia_engine.metrics.intervals import share_interval
from mia_engine.metrics.significance import holm, three_tests
from mia_engine.metrics.summary import parts_of
from mia_engine.models.target import Target
from mia_engine.review.drift.comparison import Comparison
from mia_engine.review.drift.rule import p_value_of_both
from mia_engine.review.result.drift import Drift

# Trials by the records a side. None is the kind's own number.
TRIALS = {1000: None, 10_000: 5, 100_000: 5}
FIELDS = ["kind", "each", "number"]
Key = tuple[str, int, int]


def attacked(trial: Trial, seed: int) -> dict[str, Scores]:
    sample, rows = trial.sample, np.arange(len(trial.sample))
    outputs: Outputs
    if sample.regression:
        task, outputs = REGRESSION, Values.of(trial.outputs)
    else:
        task = Task.of_classes(range(trial.outputs.shape[1]))
        outputs = ClassScores.from_probabilities(trial.outputs)
    unseen = Table(pd.DataFrame(index=rows))
    records = Records(unseen, task, sample.labels, rows, sample.member, len(rows))
    evidence = Evidence(records, seed, Target.of_outputs(outputs))
    attacks = (ATTACKS["loss"], ATTACKS["learned"])
    return {attack.name: attack.run(evidence, attack.settings()) for attack in attacks}


def judged(name: str, each: int, number: int) -> str:
    """A trial's verdict. The rule never says `leak` unless a plain test does, which spares fits."""
    kind = KINDS[name]
    # More records can show a fainter difference.
    strengths = kind.strengths if each == 1000 else (kind.strengths[0] / 3, *kind.strengths)
    rng = np.random.default_rng([zlib.crc32(name.encode()), each, number])
    trial = kind.draw(each, strengths[number % len(strengths)], rng)
    sample, scores = trial.sample, attacked(trial, number)
    tests = [
        (attack, test, finding)
        for attack, one in scores.items()
        for test, finding in three_tests(
            sample.member, one.values, parts_of(len(sample), one.half), number
        ).items()
    ]
    significant = min(holm([finding.p_value for *_, finding in tests])) < 0.05
    if not significant and name != "alike":
        return "nothing significant"
    comparison, loss = Comparison(sample, number), -scores["loss"].values
    overlap = comparison.adjustment.overlap
    drift = Drift(drawn="unknown", checked=True, differ=comparison.differ, overlap=overlap)
    left = {key: comparison.adjusted(one.values, one.half, loss) for key, one in scores.items()}
    both = [p_value_of_both(one.p_value, left[key].tests[test], drift) for key, test, one in tests]
    if min(holm(both)) < 0.05:
        return "leak"
    return "inconclusive" if significant or drift.differ else "no-evidence"


def plan() -> Iterator[tuple[float, Key]]:
    """Every trial, with its place in the queue."""
    for name, kind in KINDS.items():
        for each, trials in TRIALS.items():
            count = 0 if each > kind.most else trials or kind.trials
            for number in range(count):
                yield (number + 0.5) / count, (name, each, number)


def stored(path: Path) -> pd.DataFrame:
    rows = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    return pd.DataFrame(rows, columns=[*FIELDS, "verdict"])


def rate(flags: pd.Series) -> str:
    hits, trials = int(flags.sum()), len(flags)
    if not trials:
        return ""
    return f"{hits} of {trials}: {percent_with(hits / trials, share_interval(hits, trials))}"


def report(trials: pd.DataFrame) -> None:
    shifted = [name for name, kind in KINDS.items() if name != "alike" and not kind.leaks]
    sets = {kind.title: [name] for name, kind in KINDS.items()} | {
        "all shifts": shifted,
        "all shifts not designed on": [name for name in shifted if not KINDS[name].designed_on],
    }
    for each, sized in trials.groupby("each"):
        print(f"{each:,} records a side\n")
        rows = []
        for title, names in sets.items():
            own = sized[sized["kind"].isin(names)]
            row = {"groups": title, "`leak`": rate(own["verdict"] == "leak")}
            rows += [row] if len(own) else []
        print_table(rows)
        alike = sized.loc[sized["kind"] == "alike", "verdict"]
        if len(alike):
            print(f"Groups alike, `inconclusive`: {rate(alike == 'inconclusive')}\n")


def main() -> None:
    path = Path(sys.argv[1])
    done = set(stored(path)[FIELDS].itertuples(index=False, name=None))
    missing = [] if "--report" in sys.argv else [k for _, k in sorted(plan()) if k not in done]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for key in missing:
            line = json.dumps([*key, judged(*key)])
            with path.open("a") as file:
                file.write(line + "\n")
    report(stored(path))


if __name__ == "__main__":
    main()
