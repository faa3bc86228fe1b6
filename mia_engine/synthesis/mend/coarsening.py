"""Making one column coarser: by rounding its numbers or dates, or pooling its rare categories."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.data.readers.dates import as_years, from_years


@dataclass(frozen=True)
class Rounding:
    """Takes each number to the nearest multiple of `step`. A half goes up."""

    step: float

    @property
    def decimals(self) -> int:
        """How many digits after the point the rounded numbers need."""
        return max(0, -int(Decimal(repr(self.step)).normalize().as_tuple().exponent))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        # Rounded first, or 0.15 would fall just short of a half of 0.1.
        steps = np.floor(np.round(values / self.step, 9) + 0.5)
        return np.round(steps * self.step, self.decimals)


@dataclass(frozen=True)
class Period:
    """Takes each date, given as a year with a fraction, to the first day of its month or year."""

    name: str

    def __call__(self, values: np.ndarray) -> np.ndarray:
        unit = "M" if self.name == "month" else "Y"
        first = from_years(values).astype(f"datetime64[{unit}]").astype("datetime64[s]")
        return as_years(pd.Series(first)).to_numpy()


@dataclass(frozen=True, eq=False)
class Pooling:
    """Gives one new `code` to all categories but the `common` ones. Empty cells stay empty."""

    common: np.ndarray
    code: float

    @classmethod
    def of(cls, synthetic: np.ndarray, fewest: int, code: float) -> Self:
        """It goes by the synthetic column alone, so it tells nothing that the table does not."""
        codes, rows = np.unique(synthetic[synthetic >= 0], return_counts=True)
        return cls(codes[rows >= fewest], code)

    def pools(self, codes: np.ndarray) -> np.ndarray:
        return (codes >= 0) & ~np.isin(codes, self.common)

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        return np.where(self.pools(codes), self.code, codes)


Coarsening = Rounding | Period | Pooling
