"""How differently two synthetic tables stand to the real records.

Each signal has a distribution over the records, which shows both how faithful a table is and how
often it comes too close. A gap is Cohen's h between the two tables' shares of records above some
value: 0.2 is small by his convention, and a few records in a thousand count for much at the tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtr

from mia_engine.data.encoded import Encoded
from mia_engine.synthesis.signals.reading import COPIED, Reader

# Many records can share a value of a signal, so a shift of less than this is passed over.
_SLACK = 0.04
# Two tables of one generator differ by about this, over the root of the number of records.
_BY_CHANCE = 3.2
# More records than this do not make the comparison stricter.
_MOST_RECORDS = 2500
_TAIL, _TAIL_WEIGHT = 0.01, 1.5
_BINS = 20
_FEWEST_IN_A_CELL = 2
_MARGINS_WEIGHT = 0.3
_LEVEL, _SURELY = 0.002, 4


@dataclass(frozen=True, eq=False)
class Gaps:
    """In each of the `signals`, in the share of likely `copies`, and in the `margins`."""

    signals: np.ndarray
    copies: float
    margins: np.ndarray

    @property
    def every(self) -> np.ndarray:
        return np.concatenate([self.signals, [self.copies], self.margins])


@dataclass(frozen=True, eq=False)
class Profile:
    """The `signals` of one or more tables, end to end, and how far their margins have `strayed`."""

    signals: np.ndarray
    strayed: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, reader: Reader, tables: Sequence[Encoded], readings: np.ndarray) -> Self:
        each = np.array(
            [_chi_squares(reader.real, reader.coarsening.applied(one)) for one in tables]
        )
        strayed = np.log(each[:, 0] / (each[:, 1] + 1) + 0.2).mean(axis=0)
        return cls(np.sort(np.concatenate(readings).T), strayed, each[0, 1])

    def gaps(self, made: Self) -> Gaps:
        """Between this, a release, and tables that were `made`, less what chance gives."""
        gaps = [_gap(*pair) for pair in zip(self.signals, made.signals, strict=True)]
        # Only the tail of this one matters: a few copies must not pass for a harmless generator.
        del gaps[COPIED]
        ours, theirs = self.signals[COPIED], made.signals[COPIED]
        tail = ours[ours >= np.quantile(theirs, 1 - _TAIL)]
        copies = _TAIL_WEIGHT * _excess(ours, theirs, tail)
        chance = _BY_CHANCE / np.sqrt(min(len(ours), _MOST_RECORDS))
        margins = np.abs(self.strayed - made.strayed) - 2.5 / np.sqrt(self.cells + 1)
        return Gaps(np.array(gaps) - chance, copies - chance, _MARGINS_WEIGHT * margins)


def follows_the_records(reader: Reader) -> bool:
    """Whether the release is surely nearer to these records than a fresh sample would be.

    Either its margins repeat their chance excesses, or it has too few values that none of them has.
    """
    squares, cells = _chi_squares(reader.real, reader.synthetic)
    squares, cells = np.append(squares, squares.sum()), np.append(cells, cells.sum())
    if_fresh = 1 + len(reader.synthetic) / len(reader.real)
    if (chdtr(cells[cells > 0], squares[cells > 0] / if_fresh) < _LEVEL).any():
        return True
    tallies = (one.tally for one in reader.rare.odds if len(one.tally.views) == 1)
    new = ((1 - one.copied, one.error) for one in tallies)
    return any(share < 0.5 and -np.log(share) > _SURELY * error / share for share, error in new)


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    return max(_excess(first, second, first), _excess(second, first, second))


def _excess(first: np.ndarray, second: np.ndarray, at: np.ndarray) -> float:
    """The most by which the share of `first` exceeds that of `second`, from any value `at` up."""
    more = 1 - np.searchsorted(first, at) / len(first)
    fewer = 1 - np.searchsorted(second, at - _SLACK) / len(second)
    return float(2 * np.max(np.arcsin(np.sqrt(more)) - np.arcsin(np.sqrt(fewer)), initial=0))


def _chi_squares(real: Encoded, table: Encoded) -> tuple[np.ndarray, np.ndarray]:
    """The margins' χ², and its degrees of freedom: for short columns, and for long.

    A table that was drawn from these very rows repeats their chance excesses. One from other rows
    has at least twice the χ² at the same size, and added noise raises it too.
    """
    squares, cells = np.zeros((2, 2))
    for own, theirs, categorical in zip(
        real.values.T, table.values.T, real.categorical, strict=True
    ):
        levels = np.unique(own)
        is_long = int(not categorical and len(levels) > _BINS)
        if is_long:
            levels = np.unique(np.sort(own)[np.arange(_BINS) * len(own) // _BINS])
        held, made = (
            np.bincount(np.searchsorted(levels, one, "right"), minlength=len(levels) + 1)
            for one in (own, theirs)
        )
        expected = held * len(table) / len(real)
        counted = np.minimum(held, expected) >= _FEWEST_IN_A_CELL
        squares[is_long] += 4 * np.square(np.sqrt(made) - np.sqrt(expected))[counted].sum()
        cells[is_long] += max(0, counted.sum() - 1)
    return squares, cells
