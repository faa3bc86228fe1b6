"""Real and synthetic rows as numbers, with one code for each value however a table spells it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Table
from mia_engine.data.readers.codes import as_codes
from mia_engine.data.readers.dates import DayOrder, find_dates
from mia_engine.data.readers.places import quoted
from mia_engine.data.readers.strings import is_text
from mia_engine.data.readers.tables import join_tables

_SIDES = ("real", "synthetic")
# A number that has been through a file of text may differ from itself beyond these digits.
_DIGITS = 12


@dataclass(frozen=True, eq=False)
class Coding:
    """The real rows, as a `frame` and as `cells`, in the columns that the synthetic table has.

    `codes` are the columns that hold names, even if in digits. The `narrow` columns are compared in
    single precision, since the synthetic table has no more.
    """

    frame: pd.DataFrame
    cells: Encoded
    dates: frozenset[str]
    codes: tuple[str, ...]
    narrow: frozenset[str]
    order: DayOrder

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    @classmethod
    def of(
        cls,
        real: pd.DataFrame,
        synthetic: pd.DataFrame | None = None,
        codes: tuple[str, ...] = (),
        order: DayOrder = "auto",
    ) -> tuple[Self, Table]:
        """The coding, and the real rows followed by the synthetic ones, all in one spelling."""
        both = _joined(real, synthetic, codes, order)
        theirs = both.features.iloc[len(real) :].drop(columns=[*both.categories, *both.dates])
        narrow = frozenset(name for name, one in theirs.items() if _is_narrow(one))
        cells = _encoded(both, narrow).take(slice(len(real)))
        frame = both.frame.iloc[: len(real)]
        return cls(frame, cells, frozenset(both.dates), codes, narrow, order), both

    def synthetic_in(self, both: Table) -> Encoded:
        """The rows that follow the real ones. A value that no real row has gets a new code."""
        cells, count = _encoded(both, self.narrow), len(self.frame)
        if (other := cells.categorical != self.cells.categorical).any():
            raise InputError(
                f"Column {quoted([self.names[int(other.argmax())]])} holds numbers or dates in one "
                "synthetic table, and text in another. Make every table in the same way."
            )
        values = cells.values[count:].copy()
        for at in np.flatnonzero(cells.categorical):
            theirs, ours = cells.values[:, at].astype(int), self.cells.values[:, at]
            # The last place is for empty cells.
            known = np.append(ours.max() + 1 + np.arange(theirs.max() + 1), -1)
            known[theirs[:count]] = ours
            values[:, at] = known[theirs[count:]]
        return Encoded(values, cells.categorical)

    def encode(self, synthetic: pd.DataFrame) -> Encoded:
        """Another synthetic table, as `read_table` gives it, with the columns `names`."""
        return self.synthetic_in(_joined(self.frame, synthetic, self.codes, self.order))


def _joined(
    real: pd.DataFrame, synthetic: pd.DataFrame | None, codes: tuple[str, ...], order: DayOrder
) -> Table:
    both = _with_codes(real, codes)
    if synthetic is not None:
        both = join_tables(both, _with_codes(synthetic, codes), _SIDES, order=order)
    dates, _ = find_dates(both.drop(columns=list(codes)), order)
    return Table(both, from_file=True, dates=dates).with_categories()


def _with_codes(table: pd.DataFrame, codes: tuple[str, ...]) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name in (name for name in codes if not is_text(table[name])):
        table[name] = as_codes(table[name])
    return table


def _encoded(table: Table, narrow: frozenset[str]) -> Encoded:
    encoded = table.encoded
    values = encoded.values.copy()
    for at, name in enumerate(table.features):
        column = values[:, at]
        if name not in table.dates and _has_fractions(column):
            values[:, at] = _as_single(column) if name in narrow else _to_digits(column)
    return Encoded(values, encoded.categorical)


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values % 1 > 0).any())


def _is_narrow(column: pd.Series) -> bool:
    """Whether these numbers lose nothing in single precision, as a network's outputs do not."""
    values = column.dropna().to_numpy(dtype=float)
    if not _has_fractions(values) or abs(values).max() > np.finfo(np.float32).max:
        return False
    stored = values.astype(np.float32) == values
    return bool(stored.all() or np.allclose(_as_single(values), values, rtol=1e-13, atol=0))


def _as_single(values: np.ndarray) -> np.ndarray:
    """Each as the shortest decimal that is the same in single precision."""
    most = np.finfo(np.float32).max
    distinct, places = np.unique(values.clip(-most, most).astype(np.float32), return_inverse=True)
    return np.asarray(distinct.astype(str).astype(float)[places])


def _to_digits(values: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([float(f"{one:.{_DIGITS}g}") for one in distinct])[places]
