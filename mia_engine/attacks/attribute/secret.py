"""The sensitive column: its possible values, and a record that has each."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.groups import by_column, by_range
from mia_engine.data.inputs import is_number
from mia_engine.data.labels import fold
from mia_engine.data.readers.tables import find_column
from mia_engine.data.records import Records

_MOST_NUMBERS_UNBINNED = 10
_MOST_VALUES = 50


@dataclass(frozen=True)
class Secret:
    """`truth` is each audited record's value. `donors` are records that stand for each value.

    Where the values are ranges, `numbers` are the records' own.
    """

    column: str
    values: tuple[str, ...]
    truth: np.ndarray
    donors: np.ndarray
    numbers: np.ndarray | None = None
    is_label: bool = False

    @classmethod
    def of(cls, records: Records, name: str, bins: int) -> Self:
        if fold(name) == fold(records.label_name):
            raise InputError(f"attribute.column is '{name}', which is the label. Choose a feature.")
        return cls.of_feature(records, name, bins)

    @classmethod
    def of_feature(cls, records: Records, name: str, bins: int) -> Self:
        name = find_column(records.features, name)
        column = records.features[name]
        if name == records.inputs.text:
            raise InputError(f"Column '{name}' holds the texts, which cannot be guessed.")
        if why := why_no_secret(column):
            raise InputError(why)
        most = bins if _is_measured(column) else column.nunique(dropna=False)
        groups = by_column(records, name, most, 1)
        return cls._of_groups(column, groups.names, groups.codes, _is_measured(column))

    @classmethod
    def of_label(cls, records: Records, bins: int) -> Self:
        column = pd.Series(records.labels, name=records.label_alias or records.label_name)
        if column.nunique() < 2:
            raise InputError(why_no_secret(column))
        if measured := records.task.regresses and _is_measured(column):
            groups = by_range(column, bins, 1)
            names, codes = groups.names, groups.codes.astype(int)
        else:
            present, codes = np.unique(column, return_inverse=True)
            names = tuple(map(str, present))
        return replace(cls._of_groups(column, names, codes, measured), is_label=True)

    @classmethod
    def _of_groups(
        cls, column: pd.Series, names: tuple[str, ...], codes: np.ndarray, measured: bool
    ) -> Self:
        ranked = column.sort_values(kind="stable").index.to_numpy()
        each = [ranked[codes[ranked] == code] for code in range(len(names))]
        donors = np.array([rows[len(rows) // 2] for rows in each])
        numbers = column.to_numpy(dtype=float, na_value=np.nan) if measured else None
        return cls(str(column.name), names, codes, donors, numbers)

    @property
    def prior(self) -> np.ndarray:
        return np.bincount(self.truth) / len(self.truth)


def why_no_secret(column: pd.Series) -> str:
    """Why there is no sense in guessing this feature, or "" if there is."""
    name, distinct, measured = column.name, column.nunique(dropna=False), _is_measured(column)
    if distinct < 2:
        return f"Column '{name}' is constant, so there is nothing to guess."
    if distinct == len(column) and (not measured or _numbers_rows(column)):
        return f"Column '{name}' is unique to each row: it names records, and describes none."
    if not measured and distinct > _MOST_VALUES:
        return f"Column '{name}' has {distinct} values; the most is {_MOST_VALUES}."
    return ""


def can_be_secret(column: pd.Series) -> bool:
    return not why_no_secret(column)


def _is_measured(column: pd.Series) -> bool:
    return is_number(column) and column.nunique(dropna=False) > _MOST_NUMBERS_UNBINNED


def _numbers_rows(column: pd.Series) -> bool:
    """Whether distinct numbers are a running number or an ID, and not amounts such as incomes."""
    if (column % 1 > 0).any():
        return False
    is_named = re.search(r"(^|[_ .-])id$", str(column.name), re.IGNORECASE)
    return bool(is_named or float(column.max()) - float(column.min()) < 2 * len(column))
