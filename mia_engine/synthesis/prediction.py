"""Whether a model learns as much from a synthetic table as from the members that it was made of."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.task import is_regression
from mia_engine.metrics.usefulness import usefulness
from mia_engine.synthesis.fidelity import category_ranks, is_empty
from mia_engine.synthesis.release import Release

FEWEST_ROWS, MOST_ROWS = 20, 20_000
MOST_CLASSES = 30
_MOST_CATEGORIES = 60
_ROUNDS, _LEAVES, _STEP = 30, 8, 0.2


@dataclass(frozen=True)
class Predicted:
    """The `measure` on `tested` non-members, after learning from `synthetic` or `real` rows."""

    measure: str
    synthetic: float
    real: float
    synthetic_rows: int
    real_rows: int
    tested: int


def predicted(release: Release, member: np.ndarray, label: str, seed: int) -> Predicted:
    """The same boosted trees learn the `label` from each table. Rows without one are left out.

    An `InputError` says why, if that cannot be measured.
    """
    if label not in release.names:
        raise InputError("The label is not among the table's columns.")
    if len(release.names) < 2:
        raise InputError("The table has no other column to predict the label from.")
    if member.all():
        raise InputError("No real rows were held back to test a model on.")
    at, real, categorical = release.names.index(label), release.real, release.real.categorical
    rng = stream(seed, "prediction")

    def labelled(values: np.ndarray, what: str) -> np.ndarray:
        rows = np.flatnonzero(~is_empty(values[:, at], categorical[at]))
        if len(rows) < FEWEST_ROWS:
            raise InputError(f"Fewer than {FEWEST_ROWS} {what} have a label.")
        return np.asarray(values[np.sort(rng.permutation(rows)[:MOST_ROWS])])

    members = labelled(real.values[member], "members")
    tested = labelled(real.values[~member], "non-members")
    synthetic = labelled(release.synthetic.values, "synthetic rows")
    classes = _classes(np.concatenate([members[:, at], tested[:, at]]), bool(categorical[at]))
    if np.ptp(tested[:, at]) == 0:
        raise InputError("The non-members all have the same label.")
    measure = "r2" if classes is None else "auc"

    def score(training: np.ndarray) -> float:
        both = np.vstack([training, tested])
        labels = _labels(both[:, at], classes, bool(categorical[at]))
        inputs, kinds = _inputs(np.delete(both, at, 1), np.delete(categorical, at), len(training))
        said = _answers(inputs, kinds, labels[: len(training)], classes, subseed(seed, "model"))
        return usefulness(said, labels[len(training) :])[measure]

    sizes = len(synthetic), len(members), len(tested)
    return Predicted(measure, score(synthetic), score(members), *sizes)


def _classes(labels: np.ndarray, categorical: bool) -> np.ndarray | None:
    """The real classes in order, or None if the label is a number."""
    many = len(classes := np.unique(labels)) > MOST_CLASSES
    if categorical and many:
        raise InputError(f"The label has more than {MOST_CLASSES} classes.")
    is_number = not categorical and (many or is_regression(pd.Series(labels), "auto"))
    return None if is_number else classes


def _labels(cells: np.ndarray, classes: np.ndarray | None, categorical: bool) -> np.ndarray:
    """A made-up number is in the nearest class, and a made-up category in a last one of its own."""
    if classes is None:
        return np.asarray(cells / np.abs(cells).max())
    nearest = np.searchsorted(classes[:-1] / 2 + classes[1:] / 2, cells)
    return np.where(categorical & (classes[nearest] != cells), len(classes), nearest)


def _inputs(values: np.ndarray, categorical: np.ndarray, training: int) -> tuple[np.ndarray, ...]:
    """The columns that vary in the first `training` rows, and which of them hold categories."""
    for at in np.flatnonzero(categorical):
        values[:, at] = category_ranks(values[:training, at], values[:, at], _MOST_CATEGORIES)
    varies = pd.DataFrame(values[:training]).nunique(dropna=False).to_numpy() > 1
    return values[:, varies], categorical[varies]


def _answers(
    inputs: np.ndarray,
    categorical: np.ndarray,
    labels: np.ndarray,
    classes: np.ndarray | None,
    seed: int,
) -> np.ndarray:
    """Learn the `labels` of the first rows, and give the others' numbers or classes' chances."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    training, asked = inputs[: len(labels)], inputs[len(labels) :]
    kind = HistGradientBoostingRegressor if classes is None else HistGradientBoostingClassifier
    model = kind(
        max_iter=_ROUNDS,
        max_leaf_nodes=_LEAVES,
        learning_rate=_STEP,
        l2_regularization=1.0,
        categorical_features=categorical,
        early_stopping=False,
        random_state=seed,
    )
    can_learn = inputs.shape[1] > 0 and np.ptp(labels) > 0
    if classes is None:
        if not can_learn:
            return np.full(len(asked), labels.mean())
        return np.asarray(model.fit(training, labels).predict(asked))
    said = np.zeros((len(asked), len(classes) + 1))
    if can_learn:
        said[:, np.unique(labels)] = model.fit(training, labels).predict_proba(asked)
    return said[:, :-1]
