"""Settling the order of a model's unnamed outputs, where the usual tools would not agree on it."""

from dataclasses import replace

import numpy as np

from mia_engine.data.class_order import Order, fitting_order
from mia_engine.data.records import Records
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.answers import interpret
from mia_engine.models.adapters.classes import is_unnamed

_MOST_ROWS = 1000


def with_class_order(adapter: Adapter, records: Records) -> Records:
    """The records, with the one order of their classes that fits the model."""
    task = records.task
    if len(task.orders) < 2 or (adapter.head and not is_unnamed(adapter.head)):
        return records
    if adapter.classes and not all(map(str.isdecimal, adapter.classes)):
        return records
    rows = np.arange(min(_MOST_ROWS, len(records.rows)))
    answer = adapter.answer(records.inputs.take(rows), task)
    if adapter.head:
        answer = replace(answer, columns=None)

    def probabilities(order: Order) -> np.ndarray:
        return np.exp(interpret(answer, replace(task, orders=(order,))).array)

    order = fitting_order(task.orders, records.labels_of(rows), probabilities)
    return replace(records, task=replace(task, orders=(order,)))
