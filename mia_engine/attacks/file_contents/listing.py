"""A sample of the values that a part holds, for its owner to look at. These are raw data."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mia_engine.attacks.file_contents.matches import Matches
from mia_engine.data.inputs import Inputs

_MOST_LISTS, _MOST_VALUES = 20, 50
_MOST_CELLS, _MOST_LETTERS = 12, 200


def listed(found: list[Matches], inputs: Inputs) -> list[dict[str, Any]]:
    """The lists with the most values that single a record out, each with its rarest values."""
    ranked = sorted(found, key=lambda one: -np.count_nonzero(one.holders == 1))
    return [_sample(one, inputs) for one in ranked[:_MOST_LISTS] if one.size]


def _sample(found: Matches, inputs: Inputs) -> dict[str, Any]:
    held, holders = found.held, found.holders
    chosen = np.argsort(np.where(holders > 0, holders, np.inf), kind="stable")[:_MOST_VALUES]
    if held.column is None:
        what, values = held.what, [_value(held.values, at) for at in chosen]
    else:
        # Our own codes mean nothing to a reader, so each is shown as a record has it.
        chosen, by_value = chosen[holders[chosen] > 0], found.has.tocsc()
        table = inputs.features.drop(columns=[inputs.text] if inputs.text else [])
        cells = table.iloc[by_value.indices[by_value.indptr[chosen]], held.column]
        what, values = f"{held.what} of {cells.name}", list(cells)
    outcomes: np.ndarray | tuple[()] = (
        () if held.outcomes is None else np.asarray(held.outcomes)[chosen]
    )
    return {
        "what": what,
        "values": list(map(_text, values)),
        "total": found.size,
        "outcomes": list(map(_text, outcomes)),
    }


def _value(values: Any, at: int) -> Any:
    if sparse.issparse(values):
        return sparse.csr_array(values)[[at]].toarray()[0]
    return getattr(values, "iloc", values)[at]


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray | pd.Series | list | tuple):
        cells = np.ravel(np.asarray(value, dtype=object))
        more = ["…"] if len(cells) > _MOST_CELLS else []
        return ", ".join([*map(_text, cells[:_MOST_CELLS]), *more])
    if value is None or pd.isna(value) is True:
        return "(empty)"
    return f"{value:.7g}" if isinstance(value, float | np.floating) else str(value)[:_MOST_LETTERS]
