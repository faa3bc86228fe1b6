"""The changes that are worth trying on a column. They follow from the synthetic table alone."""

import numpy as np

from mia_engine.synthesis.mend.coarsening import Period, Rounding
from mia_engine.synthesis.mend.settings import FEWEST_ROWS, PERIODS, Change
from mia_engine.synthesis.release import Release

# A mild and a strong rounding leave about so many steps across most of a column's values.
_STEPS = (15, 4)
# A mild and a strong pooling take the categories that fill under these shares of the rows.
_RARE = (0.01, 0.05)
# A change must leave at most this share of the distinct values that there were before it.
_MOST_LEFT = 0.8


def changes_for(release: Release, at: int) -> list[Change]:
    """For the column at this place, from the mildest to dropping it."""
    name, cells = release.names[at], release.synthetic.values[:, at]
    if release.synthetic.categorical[at]:
        rows = np.unique(cells[cells >= 0], return_counts=True)[1]
        limits = [max(FEWEST_ROWS, round(share * len(cells))) for share in _RARE]
        left = {Change("pool", name, str(one)): (rows >= one).sum() + 1 for one in limits}
        before = len(rows)
    else:
        values = np.unique(cells[~np.isnan(cells)])
        ways = {one: Period(one) for one in PERIODS} if name in release.dates else _steps(values)
        left = {Change("round", name, to): len(np.unique(way(values))) for to, way in ways.items()}
        before = len(values)
    changes = []
    for change, count in left.items():
        if 2 <= count <= _MOST_LEFT * before:
            changes.append(change)
            before = count
    return [*changes, Change("drop", name)]


def _steps(values: np.ndarray) -> dict[str, Rounding]:
    if len(values) < 2:
        return {}
    low, high = np.quantile(values, (0.05, 0.95))
    steps = (_round_number((high - low) / count) for count in _STEPS)
    return {f"{step:.12g}": Rounding(step) for step in steps}


def _round_number(size: float) -> float:
    """The nearest of 1, 2, 5, 10, 20 and so on, by ratio."""
    power = int(np.floor(np.log10(size)))
    return min(
        (float(f"{one}e{power}") for one in (1, 2, 5, 10)), key=lambda one: abs(np.log(one / size))
    )
