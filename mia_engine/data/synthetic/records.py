"""The real records of a table's audit, which keep the synthetic table beside them."""

from dataclasses import dataclass

import numpy as np

from mia_engine.data.encoded import Encoded
from mia_engine.data.records import Records
from mia_engine.data.synthetic.coding import Coding


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceRecords(Records):
    """`coding` has every real row, in the order that `rows` counts, in the table's own columns.

    `synthetic` is the user's table in those codes, unless one is yet to be made here. Its file has
    the `given_columns`, audited or not. `label` is the column that it is meant to predict.
    """

    coding: Coding
    synthetic: Encoded | None = None
    given_columns: tuple[str, ...] = ()
    label: str = ""
    # The attacked columns that hold names, IDs or sentences.
    of_names: tuple[str, ...] = ()
    # Each real row's person, in the order of `coding`.
    source_people: np.ndarray | None = None
