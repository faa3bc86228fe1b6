"""Sequential trees with donors, the method that R's synthpop uses by default.

Each column is predicted from those before it. A made-up row falls into a leaf, and takes the value
of a real row in that leaf, its donor.
"""

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.generators.columns import commonest, donors

_MOST_CLASSES = 24
_MOST_LEVELS = 60
_MOST_PREDICTORS = 30
# Numbers with fewer distinct values than this are codes or counts, and are not smoothed.
_FEWEST_TO_SMOOTH = 20
_HEAP = 0.2


def from_trees(
    real: Encoded, size: int, rng: np.random.Generator, leaf: int, smooth: bool
) -> np.ndarray:
    known = np.column_stack(
        [
            commonest(column, _MOST_LEVELS) if categorical else _filled(column)
            for column, categorical in zip(real.values.T, real.categorical, strict=True)
        ]
    ).astype(float)
    made, values = np.empty((2, size, known.shape[1]))
    for at, categorical in enumerate(real.categorical):
        before = slice(max(0, at - _MOST_PREDICTORS), at)
        leaves, fallen = np.zeros(len(real), dtype=int), np.zeros(size, dtype=int)
        if at and size:
            inputs = np.vstack([known[:, before], made[:, before]])
            found = _leaves(inputs, real.categorical[before], known[:, at], categorical, leaf, rng)
            leaves, fallen = found[: len(real)], found[len(real) :]
        donor = donors(leaves, fallen, rng)
        made[:, at], values[:, at] = known[donor, at], real.values[donor, at]
        if smooth and not categorical:
            width = _kernel_widths(real.values[:, at], leaves)
            values[:, at] += width[donor] * rng.standard_normal(size)
    return values


def _filled(numbers: np.ndarray) -> np.ndarray:
    """The numbers from 0 to 1, with empty cells well below."""
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return np.zeros(len(numbers))
    return np.where(np.isfinite(numbers), (numbers - known.min()) / (np.ptp(known) or 1), -0.5)


def _leaves(
    inputs: np.ndarray,
    categorical: np.ndarray,
    target: np.ndarray,
    classifies: bool,
    leaf: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each row's leaf, in a tree that is fitted on the first rows: those that have a `target`."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if classifies:
        target = np.minimum(target, _MOST_CLASSES).astype(int)
    for at in np.flatnonzero(categorical):
        codes = inputs[:, at].astype(int)
        inputs[:, at] = _in_order(codes[: len(target)], target, classifies)[codes]
    # scikit-learn warns of classes that have fewer than two rows each.
    has_classes = classifies and 2 * (target.max() + 1) <= len(target)
    kind = DecisionTreeClassifier if has_classes else DecisionTreeRegressor
    tree = kind(min_samples_leaf=leaf, random_state=int(rng.integers(2**31 - 1)))
    points = inputs.astype(np.float32)
    return np.asarray(tree.fit(points[: len(target)], target).apply(points))


def _in_order(codes: np.ndarray, target: np.ndarray, classifies: bool) -> np.ndarray:
    """A rank for each category, such that those with like targets lie together."""
    counts = np.bincount(codes)
    if classifies:
        table = np.zeros((len(counts), target.max() + 1))
        np.add.at(table, (codes, target), 1)
        centred = table / counts[:, None] - table.sum(axis=0) / len(codes)
        axis = np.linalg.svd(centred * np.sqrt(counts)[:, None], full_matrices=False)[2][0]
        target = axis[target]
    return np.argsort(np.argsort(np.bincount(codes, target) / counts, kind="stable"))


def _kernel_widths(numbers: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Silverman's width for each row's leaf. A heap, such as all the zeros, stays as it is."""
    _, codes, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    known = np.isfinite(numbers)
    if len(counts) < _FEWEST_TO_SMOOTH:
        return np.zeros(len(numbers))
    sizes = np.maximum(1, np.bincount(leaves, known))[leaves]
    filled = np.where(known, numbers, 0)
    apart = known * (filled - np.bincount(leaves, filled)[leaves] / sizes)
    spread = np.sqrt(np.bincount(leaves, apart**2)[leaves] / sizes)
    return np.where(counts[codes] > _HEAP * len(numbers), 0, 0.9 * spread * sizes**-0.2)
