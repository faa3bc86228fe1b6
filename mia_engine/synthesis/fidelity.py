"""How like its members a synthetic table is, in each column and in each pair of columns.

Likeness is 1 − the total variation between two tables' shares in common bins: the part of the
rows that need not move to make the shares equal.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mia_engine.core.seeds import stream
from mia_engine.metrics.people import shuffled_rows
from mia_engine.synthesis.release import Release

MOST_PAIRS = 1000
# Up to so many values have a bin each. More numbers are cut at their deciles.
_MOST_VALUES, _QUANTILES = 20, 10
# The other two are for rarer categories, and for empty cells.
_BINS = _MOST_VALUES + 2
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Alike:
    """The likeness in the `columns` at some places, and what as many `real` rows would reach.

    In a mean, a pair has the `weight` of how far its real columns are from independent. Otherwise
    the many unrelated pairs, which any table gets right, would hide the loss of the related ones.
    """

    columns: tuple[int, ...]
    synthetic: float
    real: float
    weight: float


def likeness(release: Release, member: np.ndarray, seed: int) -> tuple[list[Alike], list[Alike]]:
    """For each column, and for each pair of columns, or for a sample of pairs if they are many."""
    real, synthetic = _binned(release)
    members, gone = real[:, member], absent(release)
    sizes = members.shape[1], synthetic.shape[1]
    # Two parts of the real records differ by chance alone, and that shrinks as the root of size.
    order = shuffled_rows(np.arange(len(member)), release.person, stream(seed, "real likeness"))
    cut = int(np.clip(round(len(order) * sizes[0] / sum(sizes)), 1, max(1, len(order) - 1)))
    parts = real[:, order[:cut]], real[:, order[min(cut, len(order) - 1) :]]
    scale = np.sqrt(sum(1 / size for size in sizes) / sum(1 / part.shape[1] for part in parts))

    def alike(columns: tuple[int, ...]) -> Alike:
        apart = 1.0 if gone[list(columns)].any() else _variation(members, synthetic, columns)
        by_chance = min(1.0, float(scale * _variation(*parts, columns)))
        weight = max(_LEAST_WEIGHT, _dependence(real, columns)) if len(columns) > 1 else 1.0
        return Alike(columns, 1 - apart, 1 - by_chance, weight)

    pairs = list(combinations(range(len(real)), 2))
    chosen = np.sort(stream(seed, "pairs of columns").permutation(len(pairs))[:MOST_PAIRS])
    return [alike((at,)) for at in range(len(real))], [alike(pairs[at]) for at in chosen]


def mean_likeness(some: list[Alike]) -> tuple[float, float]:
    """The synthetic table's, and that of real rows."""
    means = np.average([(one.synthetic, one.real) for one in some], 0, [one.weight for one in some])
    return float(means[0]), float(means[1])


def absent(release: Release) -> np.ndarray:
    """Marks the columns that are empty throughout the synthetic table, and not the real one."""
    real, synthetic = (
        is_empty(one.values, one.categorical).all(axis=0)
        for one in (release.real, release.synthetic)
    )
    return np.asarray(synthetic & ~real)


def is_empty(values: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    return np.asarray(np.isnan(values) | (categorical & (values < 0)))


def category_ranks(real: np.ndarray, cells: np.ndarray, most: int) -> np.ndarray:
    """0 for the commonest of the `real` categories, and so on. All others share the code `most`."""
    values, counts = np.unique(real, return_counts=True)
    ranks = np.full(len(cells), most)
    for rank, value in enumerate(values[np.argsort(-counts, kind="stable")[:most]]):
        ranks[cells == value] = rank
    return ranks


def _binned(release: Release) -> tuple[np.ndarray, np.ndarray]:
    """The bins of the real cells and of the synthetic ones, with a row for each column."""
    records = len(release.real)
    bins = np.empty((len(release.names), records + len(release.synthetic)), dtype=np.int16)
    for at, categorical in enumerate(release.real.categorical):
        cells = np.concatenate([release.real.values[:, at], release.synthetic.values[:, at]])
        empty = is_empty(cells, categorical)
        known = cells[:records][~empty[:records]]
        if categorical:
            bins[at] = category_ranks(known, cells, _MOST_VALUES)
        else:
            bins[at] = np.searchsorted(_edges(known), cells)
        bins[at, empty] = _BINS - 1
    return bins[:, :records], bins[:, records:]


def _edges(numbers: np.ndarray) -> np.ndarray:
    """They lie halfway between real values, so that a slight change moves no value across one."""
    values = np.unique(numbers)
    halfway = values[:-1] / 2 + values[1:] / 2
    if len(values) <= _MOST_VALUES:
        return np.asarray(halfway)
    cuts = np.quantile(numbers, np.arange(1, _QUANTILES) / _QUANTILES, method="lower")
    return np.unique(halfway[np.minimum(np.searchsorted(values, cuts), len(halfway) - 1)])


def _variation(first: np.ndarray, second: np.ndarray, columns: tuple[int, ...]) -> float:
    return min(1.0, float(np.abs(_shares(first, columns) - _shares(second, columns)).sum() / 2))


def _dependence(bins: np.ndarray, pair: tuple[int, ...]) -> float:
    shares = _shares(bins, pair)
    return float(np.abs(shares - np.outer(shares.sum(axis=1), shares.sum(axis=0))).sum() / 2)


def _shares(bins: np.ndarray, columns: tuple[int, ...]) -> np.ndarray:
    """The rows' shares by the bins of two columns. One column is taken twice."""
    cells = bins[columns[0]] * _BINS + bins[columns[-1]]
    return np.bincount(cells, minlength=_BINS**2).reshape(_BINS, _BINS) / len(cells)
