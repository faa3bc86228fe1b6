"""Calling the user's `generate`, and reading what it returns as their synthetic table was read."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError, naming
from mia_engine.core.fingerprint import fingerprint
from mia_engine.core.seeds import seeded_globally
from mia_engine.data.encoded import Encoded
from mia_engine.data.readers.tables import find_column, tidy_table
from mia_engine.data.synthetic.records import SourceRecords


@dataclass(frozen=True, eq=False)
class OwnGenerator:
    """`rows` are the real rows as the user gave them, the members first.

    If given `made`, it keeps its tables there, since each trial of a mend asks for the same ones.
    """

    generate: Callable[[pd.DataFrame, int], pd.DataFrame]
    rows: pd.DataFrame
    made: dict[str, Encoded] | None = None

    def table(self, records: SourceRecords, rows: np.ndarray, seed: int) -> Encoded:
        """A new synthetic table, from the real rows at these places in the user's own."""
        if self.made is None:
            return self._generated(records, rows, seed)
        if (key := fingerprint(rows, seed)) not in self.made:
            self.made[key] = self._generated(records, rows, seed)
        return self.made[key]

    def _generated(self, records: SourceRecords, rows: np.ndarray, seed: int) -> Encoded:
        given = self.rows.iloc[rows].reset_index(drop=True)
        try:
            with seeded_globally(seed):
                made = self.generate(given, seed)
        except Exception as error:
            raise InputError(
                f"generate(table, seed) failed on {len(rows):,} real rows: "
                f"{type(error).__name__}: {error}"
            ) from error
        if not isinstance(made, pd.DataFrame):
            raise InputError(f"generate must return a DataFrame, not {type(made).__name__}.")
        with naming("The table that generate returned"):
            made = tidy_table(made)
            columns = {name: made[find_column(made, name)] for name in records.coding.names}
            return records.coding.encode(pd.DataFrame(columns))
