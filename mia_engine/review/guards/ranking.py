"""Whether a model's answers rank its own members' labels, and under which order of the classes.

Only ranks count, so class weights, strong penalties and another temperature change nothing.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import rankdata

from mia_engine.core.outputs import ClassScores, Outputs

# Shuffled labels do this well once in 700 times.
_BEYOND_CHANCE = 3
# Another order of the classes must be this sure, and add this much to their mean AUC.
_SURELY, _MUCH_BETTER = 3, 0.15
# The skill of an AUC of 0.85.
_WELL = 0.7


def beats_chance(outputs: Outputs, labels: np.ndarray) -> bool:
    """Whether the answers fit these labels better than they would fit the same ones shuffled."""
    ranks = _ranks(outputs)
    if isinstance(outputs, ClassScores):
        shares = np.bincount(labels, minlength=ranks.shape[1]) / len(labels)
        ranks -= (ranks @ shares)[:, None]
        fit, variance = ranks[np.arange(len(labels)), labels].sum(), (ranks**2 @ shares).sum()
    else:
        order = _centred_ranks(labels)
        fit, variance = ranks @ order, ranks.var() * (order @ order)
    return bool(fit > _BEYOND_CHANCE * np.sqrt(variance) > 0)


def skill(outputs: Outputs, labels: np.ndarray) -> np.ndarray:
    """Each record's part of 2 AUC − 1, or of a rank correlation: 0 by chance, and at most 1."""
    if not isinstance(outputs, ClassScores):
        ranks, order = _ranks(outputs), _centred_ranks(labels)
        return np.asarray(ranks * order / (ranks.std() * order.std() or 1))
    found = np.zeros(len(labels))
    for code in np.unique(labels):
        scores, inside = outputs.log_probs[:, code], labels == code
        below = rankdata(scores)[inside] - rankdata(scores[inside])
        found[inside] = 2 * below / max(1, (~inside).sum()) - 1
    return found


def error_of(skills: np.ndarray) -> float:
    """The standard error of their mean."""
    return float(skills.std() / np.sqrt(len(skills)))


def has_learnt(outputs: Outputs, labels: np.ndarray, member: np.ndarray) -> bool:
    """Whether the answers rank the members' labels well, or surely better than the others'."""
    own, others = (skill(outputs.take(side), labels[side]) for side in (member, ~member))
    if own.mean() > _WELL or not len(others):
        return True
    return bool(own.mean() - others.mean() > _SURELY * np.hypot(error_of(own), error_of(others)))


def better_order(outputs: ClassScores, labels: np.ndarray) -> np.ndarray | None:
    """For each class, the output that ranks it, if those are surely not the outputs given.

    The order is chosen on some records and tested on the others.
    """
    ranks, rows = _ranks(outputs), np.arange(len(labels))
    if (order := _best_order(ranks, labels)) is None:
        return None
    gains = np.zeros(len(labels))
    for fold in range(2):
        held = rows % 2 == fold
        if (chosen := _best_order(ranks[~held], labels[~held])) is not None:
            # Were the outputs noise, a record would gain this much on average, whatever its label.
            each = ranks[held][:, chosen] - ranks[held]
            own = each[np.arange(held.sum()), labels[held]]
            gains[held] = own - each @ np.bincount(labels, minlength=len(order)) / len(labels)
    sure = gains.sum() > _SURELY * np.sqrt(gains @ gains)
    moved = np.flatnonzero(order != np.arange(len(order)))
    each_auc = [
        (ranks[inside, order[code]] - ranks[inside, code]).mean() / (1 - inside.mean())
        for code in moved
        if 0 < (inside := labels == code).mean() < 1
    ]
    return order if sure and each_auc and np.mean(each_auc) > _MUCH_BETTER else None


def _best_order(ranks: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    classes = ranks.shape[1]
    totals = np.zeros((classes, classes))
    np.add.at(totals, labels, ranks)
    # A class that these records lack keeps its output, unless another class needs that.
    order = linear_sum_assignment(totals + 1e-9 * np.eye(classes), maximize=True)[1]
    return None if (order == np.arange(classes)).all() else order


def _ranks(outputs: Outputs) -> np.ndarray:
    return _centred_ranks(outputs.array)


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """From −½ to ½ in each column."""
    return (rankdata(values, axis=0) - (len(values) + 1) / 2) / len(values)
