"""Our attacks and risks beside the rivals', on the same tables, with the generator guessed."""

from collections import defaultdict
from math import exp
from pathlib import Path

import numpy as np

from benchmarks.common import Json, each, mean_and_error, print_table
from benchmarks.synthetic import rivals
from benchmarks.synthetic.tables import DATASETS, Case, make
from mia_engine import audit_synthetic, metrics

GENERATORS = ("synthpop", "arf", "bayes", "bayes-dp")
OURS = ("distance", "rare-values", "stacked")
RIVALS = ("closest row", "DOMIAS", "Anonymeter")
# That of `bayes-dp`.
EPSILON = 1
_FPR = 0.01
_RISKS = {
    "univariate": "singling out: univariate",
    "multivariate": "singling out: multivariate",
    "linkability": "linking",
}


def trial(case: Case) -> Json:
    found = audit_synthetic(*case.read(), seed=case.seed, save=False).to_dict()
    member = np.arange(2 * case.members) < case.members
    figures = {
        name: (found["attacks"][name]["auc"], found["attacks"][name]["tpr_at_fpr"][str(_FPR)])
        for name in OURS
    }
    for name, forms in rivals.scores(case).items():
        figures[name] = (
            max(metrics.auc(member, one) for one in forms.values()),
            max(metrics.tpr_at_fpr(member, one, _FPR) or 0 for one in forms.values()),
        )
    print(case.dataset, case.generator, case.seed, found["assessment"]["level"], flush=True)
    return found | {"figures": figures, "anonymeter": rivals.anonymeter(case)["risks"]}


def attack_row(trials: list[Json]) -> Json:
    """The gains are those of `stacked` over the rival with the best mean, split by split."""
    figures = {name: np.array([one["figures"][name] for one in trials]) for name in OURS + RIVALS}
    row = {name: "{:.3f} / {:.0%}".format(*one.mean(axis=0)) for name, one in figures.items()}
    for place, (title, unit, pattern) in enumerate([("AUC", 1, ".3f"), ("TPR", 100, ".1f")]):
        best = max((figures[name][:, place] for name in RIVALS), key=np.mean)
        gains = unit * (figures["stacked"][:, place] - best)
        row[f"{title} gain"] = mean_and_error(gains.tolist(), pattern)
    return row


def verdict_row(trials: list[Json]) -> Json:
    """Anonymeter gives no verdict. It has found something if any interval lies above 0."""
    matches = [one["synthetic"]["match"] for one in trials]
    return {
        "`leak`": sum(one["assessment"]["level"] == "leak" for one in trials),
        "Anonymeter shows a risk": sum(
            any(low > 0 for _, low, _ in one["anonymeter"].values()) for one in trials
        ),
        "match": ", ".join(
            f"{one['value']:.2f}" + " (poor)" * (not one["good"]) for one in matches
        ),
        "guess": "; ".join(dict.fromkeys(one["generators"][0] for one in matches)),
    }


def risk_row(trials: list[Json]) -> Json:
    """Our mean and Anonymeter's, and how often the intervals overlap. Inference is of the column
    that we rank first.
    """
    pairs = defaultdict(list)
    for one in trials:
        ours, theirs = one["risks"], one["anonymeter"]
        for key, name in _RISKS.items():
            if ours.get(key):
                pairs[name].append((ours[key], theirs[name]))
        worst = ours["inference"][0]
        pairs["inferring"].append((worst, theirs[f"inferring: {worst['column']}"]))

    def cell(some: list[tuple[Json, list[float]]]) -> str:
        means = np.mean([(ours["risk"], theirs[0]) for ours, theirs in some], axis=0)
        overlap = sum(
            ours["interval"][0] <= high and low <= ours["interval"][1]
            for ours, (_, low, high) in some
        )
        return "{:.2f} / {:.2f}".format(*means) + f" ({overlap} of {len(some)})"

    return {
        name: cell(pairs[name]) if pairs[name] else "" for name in (*_RISKS.values(), "inferring")
    }


def bound_row(fpr: str, trials: list[Json]) -> Json:
    found = [one["attacks"][name]["tpr_at_fpr"][fpr] for one in trials for name in OURS]
    return {
        "false alarms": f"{float(fpr):.1%}",
        "the bound": f"{exp(EPSILON) * float(fpr):.1%}",
        "found: mean": f"{np.mean(found):.1%}",
        "the most, by any attack on any table": f"{max(found):.1%}",
    }


def strength(python: str, store: Path, splits: int = 3) -> None:
    kinds = [(dataset, generator) for generator in GENERATORS for dataset in DATASETS]
    kinds.insert(1, ("adult-no-fnlwgt", "synthpop"))
    # The attacks were designed on seed 0.
    cases = [Case(store, *kind, seed) for kind in kinds for seed in range(1, splits + 1)]
    make(python, cases)
    rivals.run_anonymeter(python, cases)
    trials: dict[str, list[Json]] = defaultdict(list)
    for case, found in zip(cases, each(trial, [(case,) for case in cases]), strict=True):
        trials[f"{case.generator}, {case.dataset}"].append(found)
    for row in (attack_row, verdict_row, risk_row):
        print_table([{"table": title} | row(some) for title, some in trials.items()])
    private = [one for title, some in trials.items() if "bayes-dp" in title for one in some]
    print_table([bound_row(fpr, private) for fpr in ("0.01", "0.1")])
