"""Which class each output stands for, where a model or a file gives them no names."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from mia_engine.data.labels import canonical, sorted_classes

Order = tuple[str, ...]

_STANDARD_ERRORS = 3


def class_orders(labels: pd.Series) -> tuple[Order, ...]:
    """The orders in which tools number these labels' classes, the likeliest first.

    LabelEncoder and NumPy sort the labels as they are written: capitals first, and "10" before
    "2". R ignores case, and a categorical has its own order. But labels that count from 0 are
    most likely the outputs' own numbers.
    """
    written = list(labels.dropna().unique())
    if not any(isinstance(one, str) for one in written):
        orders = [sorted_classes(map(canonical, written))]
    else:
        # Of two spellings of a class, the model was taught the one that comes first.
        spelling = {canonical(one): str(one) for one in reversed(written)}
        orders = [sorted(spelling, key=spelling.__getitem__), sorted_classes(spelling)]
        if orders[1] == [str(at) for at in range(len(spelling))]:
            orders.reverse()
    if isinstance(labels.dtype, pd.CategoricalDtype):
        own = dict.fromkeys(map(canonical, labels.cat.remove_unused_categories().cat.categories))
        orders.append(list(own))
    return tuple(dict.fromkeys(map(tuple, orders)))


def fitting_order(
    orders: Sequence[Order], labels: np.ndarray, probabilities: Callable[[Order], np.ndarray]
) -> Order:
    """The first order, unless the `probabilities` by another fit the labels clearly better.

    Members and non-members count alike, so the choice favours neither.
    """
    best = orders[0]
    if len(orders) > 1:
        fits = {order: _fit(probabilities(order), labels) for order in orders}
        for order in orders[1:]:
            gain = fits[order] - fits[best]
            if gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain)):
                best = order
    return best


def _fit(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far each record's own class lies above its mean. Weights on the classes cancel."""
    return np.asarray((probabilities - probabilities.mean(axis=0))[np.arange(len(labels)), labels])
