"""The sensitive column: its possible values, and the records with each value filled in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from mia_engine.data.groups import by_column
from mia_engine.data.labels import fold
from mia_engine.data.records import Records, is_number
from mia_engine.data.tables import find_column
from mia_engine.errors import InputError
from mia_engine.models.inputs import Inputs

_MOST_NUMBERS_UNBINNED = 10
_MOST_VALUES = 50


@dataclass(frozen=True)
class Secret:
    """`truth` is each audited record's value. `donors` are records that stand for each value."""

    column: str
    place: int
    values: tuple[str, ...]
    truth: np.ndarray
    donors: np.ndarray

    @classmethod
    def of(cls, records: Records, name: str, bins: int) -> Self:
        if fold(name) == fold(records.label_name):
            raise InputError(f"attribute.column is '{name}', which is the label. Choose a feature.")
        name = find_column(records.features, name)
        column = records.features[name].iloc[: records.audited]
        distinct = column.nunique(dropna=False)
        measured = is_number(column) and distinct > _MOST_NUMBERS_UNBINNED
        if distinct < 2:
            raise InputError(f"Column '{name}' is constant, so there is nothing to guess.")
        if distinct == len(column) and not (measured and (column % 1 > 0).any()):
            raise InputError(
                f"Column '{name}' is unique to each row: it names records, and describes none."
            )
        if not measured and distinct > _MOST_VALUES:
            raise InputError(f"Column '{name}' has {distinct} values; the most is {_MOST_VALUES}.")
        groups = by_column(records, name, bins if measured else distinct, 1)
        ranked = column.sort_values(kind="stable").index.to_numpy()
        each = [ranked[groups.codes[ranked] == code] for code in range(len(groups.names))]
        donors = np.array([rows[len(rows) // 2] for rows in each])
        return cls(name, records.features.columns.get_loc(name), groups.names, groups.codes, donors)

    @property
    def prior(self) -> np.ndarray:
        return np.bincount(self.truth) / len(self.truth)

    def filled_in(self, inputs: Inputs, value: int) -> Inputs:
        donor, values, table = self.donors[value], inputs.values.copy(), inputs.table
        values[:, self.place] = values[donor, self.place]
        if table is not None:
            table = table.copy()
            same = table.iloc[np.full(len(table), donor), self.place]
            table[table.columns[self.place]] = pd.Series(same.array, table.index)
        return replace(inputs, values=values, table=table)
