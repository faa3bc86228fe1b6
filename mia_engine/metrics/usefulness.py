"""How useful a model is, from its answers on records that it never saw."""

import numpy as np

from mia_engine.metrics.curve import Roc
from mia_engine.metrics.intervals import Interval

_BINS = 10
_LEAST_CHANCE = 1e-6
_RESAMPLES = 200
_MOST_RESAMPLED = 20_000


def usefulness(said: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Every measure that applies, from each class's probability or a regressor's numbers.

    With more than two classes, the AUC and the calibration are means over the classes.
    """
    if said.ndim == 1:
        spread = labels.var()
        return {"r2": float(1 - np.mean((said - labels) ** 2) / spread)} if spread else {}
    own = said[np.arange(len(labels)), labels]
    marks = [(said[:, at], labels == at) for at in range(said.shape[1] == 2, said.shape[1])]
    aucs = [Roc.of(has, chance).auc for chance, has in marks if 0 < has.sum() < len(has)]
    return ({"auc": float(np.mean(aucs))} if aucs else {}) | {
        "log-loss": float(-np.log(own.clip(_LEAST_CHANCE)).mean()),
        "calibration": float(np.mean([_calibration_error(*one) for one in marks])),
        "accuracy": float(np.mean(said.argmax(axis=1) == labels)),
    }


def change_intervals(
    before: np.ndarray, after: np.ndarray, labels: np.ndarray, person: np.ndarray | None
) -> dict[str, Interval]:
    """The 95% interval of each measure's change between two models, by resampling people."""
    rng, count = np.random.default_rng(0), min(len(labels), _MOST_RESAMPLED)
    person = np.arange(count) if person is None else np.unique(person[:count], False, True)[1]
    people, changes = int(person.max()) + 1, dict[str, list[float]]()
    for _ in range(_RESAMPLES):
        times = np.bincount(rng.integers(people, size=people), minlength=people)
        rows = np.arange(count).repeat(times[person])
        old, new = (usefulness(one[rows], labels[rows]) for one in (before, after))
        for name in old:
            changes.setdefault(name, []).append(new[name] - old[name])
    ends = {name: np.quantile(one, (0.025, 0.975)) for name, one in changes.items()}
    return {name: (float(low), float(high)) for name, (low, high) in ends.items()}


def _calibration_error(chance: np.ndarray, has: np.ndarray) -> float:
    """How far the probabilities are from the outcomes on average, in ten bins of equal size."""
    bins = np.searchsorted(np.quantile(chance, np.arange(1, _BINS) / _BINS), chance)
    return float(np.abs(np.bincount(bins, chance - has)).sum() / len(chance))
