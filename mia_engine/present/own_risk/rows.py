"""A table of records or people with their own risk, in words."""

from typing import Any

import pandas as pd

from mia_engine.core.wording import number_with
from mia_engine.present.tables import Rows

_HEADINGS = {"id": "ID", "person": "Person", "row": "Record", "records": "Records"}


def as_rows(table: pd.DataFrame) -> Rows:
    return list(map(_row, table.to_dict("records")))


def _row(one: dict[Any, Any]) -> dict[str, str]:
    row = {heading: str(one[key]) for key, heading in _HEADINGS.items() if key in one}
    row["Own AUC"] = number_with(one["auc"], (one["low"], one["high"]))
    if "member" in one:
        return row | {"Trained on": "yes" if one["member"] else "no"}
    return row | {"Their worst record": f"{one['worst_auc']:.2f} (record {one['worst_row']})"}
