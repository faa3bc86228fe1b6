"""The sensitive column: its possible values, and a record that has each."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.groups import by_column
from mia_engine.data.inputs import is_number
from mia_engine.data.labels import fold
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records

_MOST_NUMBERS_UNBINNED = 10
_MOST_VALUES = 50


@dataclass(frozen=True)
class Secret:
    """`truth` is each audited record's value. `donors` are records that stand for each value."""

    column: str
    values: tuple[str, ...]
    truth: np.ndarray
    donors: np.ndarray

    @classmethod
    def of(cls, records: Records, name: str, bins: int) -> Self:
        if fold(name) == fold(records.label_name):
            raise InputError(f"attribute.column is '{name}', which is the label. Choose a feature.")
        name = find_column(records.features, name)
        column = records.features[name]
        distinct = column.nunique(dropna=False)
        measured = is_number(column) and distinct > _MOST_NUMBERS_UNBINNED
        if distinct < 2:
            raise InputError(f"Column '{name}' is constant, so there is nothing to guess.")
        if distinct == len(column) and (not measured or _numbers_rows(column)):
            raise InputError(
                f"Column '{name}' is unique to each row: it names records, and describes none."
            )
        if not measured and distinct > _MOST_VALUES:
            raise InputError(f"Column '{name}' has {distinct} values; the most is {_MOST_VALUES}.")
        groups = by_column(records, name, bins if measured else distinct, 1)
        ranked = column.sort_values(kind="stable").index.to_numpy()
        each = [ranked[groups.codes[ranked] == code] for code in range(len(groups.names))]
        donors = np.array([rows[len(rows) // 2] for rows in each])
        return cls(name, groups.names, groups.codes, donors)

    @property
    def prior(self) -> np.ndarray:
        return np.bincount(self.truth) / len(self.truth)


def _numbers_rows(column: pd.Series) -> bool:
    """Whether distinct numbers are a running number or an ID, and not amounts such as incomes."""
    if (column % 1 > 0).any():
        return False
    is_named = re.search(r"(^|[_ .-])id$", str(column.name), re.IGNORECASE)
    return bool(is_named or float(column.max()) - float(column.min()) < 2 * len(column))
