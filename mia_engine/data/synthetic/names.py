"""Columns of names, IDs or sentences, which no audit can clear.

An attack finds a real name only where it is spelt alike, and only if there are many. A reader
needs just one, in any spelling.
"""

from collections.abc import Collection, Iterator

import pandas as pd

from mia_engine.data.inputs import Table
from mia_engine.data.labels import fold
from mia_engine.data.readers.notes import Note
from mia_engine.data.readers.places import quoted
from mia_engine.data.texts import wordiest_column

# A column of categories has no more values than this that occur once, or that are new.
_FEW_VALUES = 50


def columns_of_names(both: Table, real_rows: int, naming: Collection[str]) -> list[str]:
    """`both` has the real rows first. The `naming` columns are known to hold IDs."""
    text = wordiest_column(both.features)
    return [
        name
        for name in both.categories
        if name == text or fold(name) in naming or _holds_names(both.features[name], real_rows)
    ]


def _holds_names(column: pd.Series, real_rows: int) -> bool:
    """Whether most real values are one row's own, or many of the synthetic ones are new."""
    real, synthetic = column.iloc[:real_rows].dropna(), column.iloc[real_rows:].dropna()
    if synthetic.empty:
        return False
    new = synthetic[~synthetic.isin(real)]
    return bool(
        real.nunique() > max(_FEW_VALUES, len(real) / 2)
        or (new.nunique() > _FEW_VALUES and len(new) > len(synthetic) / 2)
    )


def wholly_made_up(both: Table, real_rows: int, names: list[str]) -> list[str]:
    """Those in which no synthetic value is a real one, so that there is nothing to attack."""
    each = ((name, both.features[name]) for name in names)
    return [
        name
        for name, one in each
        if not one.iloc[real_rows:].dropna().isin(one.iloc[:real_rows]).any()
    ]


def notes_on(names: list[str]) -> Iterator[Note]:
    if names:
        yield (
            "names-unchecked",
            f"The synthetic table has names, IDs or sentences in {quoted(names)}, and no audit can "
            "show that none of those is real. Remove them, or mend the table, which does. New IDs "
            "that count 1, 2, 3 do no harm.",
        )
