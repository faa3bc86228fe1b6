"""The three figures: the paper's protocol, its noise floor, and the held-out result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from mia_engine.attacks.attack import ranked_within
from mia_engine.attacks.ensemble.plan import Experiment, Pair
from mia_engine.attacks.ensemble.search import LOW_FPR, METRICS
from mia_engine.attacks.ensemble.tally import Tally
from mia_engine.metrics.curve import Roc
from mia_engine.metrics.people import of_rows
from mia_engine.metrics.significance import auc_test, holm
from mia_engine.metrics.threshold import Accusations

Json = dict[str, Any]


def held_out_scores(experiment: Experiment, tally: Tally) -> np.ndarray:
    """The winners' mean rank; in attack mode their share of votes, with the rank to break ties."""
    voters, ranks, ayes = tally.votes[experiment.name]
    mean_rank = np.divide(ranks, voters, out=np.full(len(voters), 0.5), where=voters > 0)
    if experiment.settings.mode == "attack":
        share = np.divide(ayes, voters, out=np.full(len(voters), 0.5), where=voters > 0)
        return np.asarray(share + (mean_rank - 1) / (4 * voters.max() ** 2 + 4))
    return ranked_within(
        mean_rank, experiment.half * (experiment.groups.codes.max() + 2) + experiment.groups.codes
    )


def three_figures(experiment: Experiment, tally: Tally, member: np.ndarray) -> Json:
    """One cell of the paper's Table 2, beside its own floor and held-out figure."""
    real, shuffled = (_winners(experiment, tally, role) for role in ("search", "floor"))
    cell: Json = {"name": experiment.name, "title": experiment.title, "single": experiment.single}
    if not real or len(shuffled) < 2:
        return cell | {"reason": "No pair has finished yet."}
    instances: dict[int, list[Json]] = {}
    for pair, winner in real:
        instances.setdefault(pair.instance, []).append(winner)
    best = experiment.settings.aggregate == "best"
    combine = np.max if best else np.mean
    by_instance = {
        metric: [float(combine([one[metric] for one in each])) for each in instances.values()]
        for metric in METRICS
    }
    pairs_each = len(real) / len(instances) if best else 1
    inside = experiment.groups.codes >= 0
    scores = held_out_scores(experiment, tally)
    roc = Roc.of(member[inside], scores[inside])
    accused = Accusations.of(member[inside], scores[inside] > 0.5)
    return cell | {
        "paper": {metric: float(np.mean(values)) for metric, values in by_instance.items()},
        "instances": by_instance["auc"],
        "floor": {
            metric: _expected_best([winner[metric] for _, winner in shuffled], pairs_each)
            for metric in METRICS
        },
        "band": _band([winner["auc"] for _, winner in shuffled]),
        "held_out": _tested(member, scores, experiment, np.flatnonzero(inside))
        | {"accuracy": (1 + accused.tpr - accused.fpr) / 2, "tpr": roc.tpr_at(LOW_FPR)},
    }


def subsets(experiment: Experiment, tally: Tally, member: np.ndarray, *, alike: bool) -> Json:
    """Each pair and each group with its held-out AUC. Holm's correction decides who stands out."""
    scores, names = held_out_scores(experiment, tally), experiment.groups.names
    real = _winners(experiment, tally, "search")
    pairs: list[Json] = [
        {
            "pair": number,
            "instance": pair.instance + 1,
            "group": names[pair.group],
            "winner": winner,
            "held_out": _tested(member, scores, experiment, pair.rows),
            "records": pair.rows.tolist(),
        }
        for number, (pair, winner) in enumerate(real, 1)
    ]
    groups: list[Json] = []
    for code, name in enumerate(names if len(names) > 1 else ()):
        rows = np.flatnonzero(experiment.groups.codes == code)
        held_out = _tested(member, scores, experiment, rows)
        groups.append({"group": name, "size": len(rows), "held_out": held_out})
    planned = sum(pair.role == "search" for pair in experiment.pairs())
    for family, size in ((pairs, planned), (groups, len(groups))):
        p_values = [row["held_out"]["p_value"] for row in family]
        corrected = holm(p_values + [1.0] * (size - len(family)))
        for row, p_value in zip(family, corrected, strict=False):
            row["held_out"] |= {"p_value": p_value, "leaks": alike and p_value < 0.05}
    return {"pairs": pairs, "groups": groups}


def _winners(experiment: Experiment, tally: Tally, role: str) -> list[tuple[Pair, Json]]:
    done = zip(experiment.pairs(), tally.winners.get(experiment.name, []), strict=False)
    return [(pair, winner) for pair, winner in done if winner and pair.role == role]


def _tested(
    member: np.ndarray, scores: np.ndarray, experiment: Experiment, rows: np.ndarray
) -> Json:
    member, scores, half = member[rows], scores[rows], experiment.half[rows]
    parts = [half == side for side in np.unique(half)]
    # In attack mode a pair is drawn by a shadow's membership, and may lack true members.
    if any(member[part].all() or not member[part].any() for part in parts):
        return {"auc": 0.5, "interval": [0.0, 1.0], "p_value": 1.0}
    finding = auc_test(member, scores, parts, 0, of_rows(experiment.person, rows))
    return {"auc": finding.value, "interval": list(finding.interval), "p_value": finding.p_value}


def _expected_best(values: Sequence[float], of: float) -> float:
    """The expected greatest of `of` draws, by Blom's normal formula; of one, it is the mean."""
    lift = ndtri((of - 0.375) / (of + 0.25)) * np.std(values, ddof=1)
    return float(min(1.0, np.mean(values) + lift))


def _band(values: Sequence[float]) -> list[float]:
    """Where 95% of further pairs with no leak would fall."""
    count = len(values)
    margin = stdtrit(count - 1, 0.975) * np.std(values, ddof=1) * np.sqrt(1 + 1 / count)
    return np.clip(np.mean(values) + np.array([-margin, 0, margin]), 0, 1).tolist()
