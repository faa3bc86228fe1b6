"""Columns of outputs that do not name their classes: `prob_0`, `prob_1`…, or a single `prob`."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from mia_engine.data.class_order import Order, class_orders, fitting_order
from mia_engine.data.labels import AS_DIGITS, canonical_cells, sorted_classes
from mia_engine.data.readers.agreement import some_rows
from mia_engine.data.readers.vectors import is_vector


def are_numbered(keys: Collection[str], known: Collection[str]) -> bool:
    """Whether the keys count the `known` classes, from 0 or 1, and are not simply their names."""
    names = {AS_DIGITS.get(name, name) for name in known}
    if len(keys) == 1:
        return len(names) == 2 and set(keys) <= {"0", "1"} - names
    counts = ({str(at + first) for at in range(len(names))} for first in (0, 1))
    return set(keys) in counts and set(keys) != names


def classes_of_columns(
    table: pd.DataFrame, columns: Mapping[str, str], given: pd.Series | Order
) -> dict[str, str]:
    """The class of each of the `columns`, where their keys would not give it, or the wrong one.

    What is `given` is the table's labels, or else the order of the classes.
    """
    if not columns or any(key and not key.isdecimal() for key in columns):
        return {}
    orders = (given,) if isinstance(given, tuple) else class_orders(given)
    lone = list(columns) == [""] and len(orders[0]) == 2 and not is_vector(table[columns[""]])
    if not (lone or are_numbered(columns, orders[0])):
        return {}
    keys = sorted(columns, key=lambda key: int(key or 1))
    names = [columns[key] for key in keys]
    places = list(range(len(keys))) if len(keys) > 1 else [int(keys[0] or 1)]
    order = orders[0]
    if not isinstance(given, tuple):
        rows = some_rows(len(table))
        scores = np.zeros((len(rows), len(order)))
        scores[:, places] = table[names].iloc[rows].apply(pd.to_numeric, errors="coerce").fillna(0)
        codes = pd.Index(order).get_indexer(canonical_cells(given.iloc[rows]))
        order = fitting_order(
            orders, codes, lambda one: scores[:, pd.Index(one).get_indexer(orders[0])]
        )
    if lone and list(order) == sorted_classes(order):
        return {}
    return {name: order[at] for name, at in zip(names, places, strict=True)}
