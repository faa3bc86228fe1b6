"""Whether a model's thresholds for a column all lie outside the values that the column holds."""

from collections.abc import Callable

import numpy as np

from mia_engine.data.inputs import Inputs

_RECORDS, _MOST_COLUMNS = 32, 60


def off_range(ask: Callable[[Inputs], np.ndarray], inputs: Inputs) -> list[str]:
    """The columns whose values all get one answer, though values beyond them get another.

    That is how trees behave on a column in other units, or in another column's place.
    """
    values, names = inputs.encoded.values, list(map(str, inputs.features))
    with np.errstate(invalid="ignore"):
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
    columns = np.flatnonzero(inputs.movable & varies)[:_MOST_COLUMNS]
    if not len(columns):
        return []
    inside = np.nanquantile(values[:, columns], [0, 0.5, 1], axis=0, method="nearest").T
    flat = _changed(ask, inputs, columns, inside) == 0
    if not flat.any():
        return []
    reach = 1000 * (1 + np.abs(inside[flat]).max(axis=1, keepdims=True))
    beyond = np.hstack([inside[flat, :1], -reach.round(), reach.round()])
    woken = _changed(ask, inputs, columns[flat], beyond) >= 0.5
    return [names[at] for at in columns[flat][woken]]


def _changed(
    ask: Callable[[Inputs], np.ndarray], inputs: Inputs, columns: np.ndarray, tried: np.ndarray
) -> np.ndarray:
    """For each column, the share of some records whose answer varies over its `tried` values."""
    count = min(_RECORDS, len(inputs))
    copies = inputs.take(np.tile(np.arange(count), tried.size))
    values = copies.encoded.values.reshape(*tried.shape, count, -1).copy()
    for at, column in enumerate(columns):
        values[at, :, :, column] = tried[at][:, None]
    answers = ask(copies.with_values(values.reshape(len(copies), -1)))
    answers = answers.reshape(*tried.shape, count, -1)
    return np.asarray((answers != answers[:, :1]).any(axis=(1, 3)).mean(axis=1))
