"""The values at which an ONNX graph's trees split, which were taken from the training rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mia_engine.models.file.boosting.booster_values import NEAR_ZERO
from mia_engine.models.file.forest.halfway import Forks, halfway_points
from mia_engine.models.file.onnx.ensembles import Ensemble
from mia_engine.models.file.onnx.wiring import Wiring
from mia_engine.models.file.parts import FilePart, Held, on_rows
from mia_engine.models.file.values.matching import numbers_held, split_by_column


def split_parts(
    library: str, name: str, group: Sequence[Ensemble], wiring: Wiring
) -> Iterator[FilePart]:
    held: tuple[Held, ...]
    if library in ("", "scikit-learn"):
        held = halfway_points(chain.from_iterable(_forks(one.splits) for one in group), _numbers)
    else:
        held = _borders(pd.concat([one.splits for one in group]), 1 if library == "XGBoost" else 2)
    if held:
        yield FilePart(
            f"{library or name}'s splits",
            "The values at which its trees split: cells of training rows, or halfway between two.",
            held=held,
            feed=on_rows(lambda inputs: wiring.values(group[0].node.input[:1], inputs)[0]),
        )


def _borders(splits: pd.DataFrame, steps: int) -> tuple[Held, ...]:
    """A booster splits at the borders of bins, which it drew from all of the training rows."""
    splits = splits[splits["mode"].isin(["LT", "LEQ", "GT", "GTE"])]
    splits = splits[(splits["value"].abs() > NEAR_ZERO) | (steps == 1)]
    if splits.empty:
        return ()
    column, value = splits["column"].to_numpy(), splits["value"].to_numpy()
    return (numbers_held("split values", split_by_column(column, value, column.max() + 1), steps),)


def _numbers(rows: Any) -> Any:
    return rows.astype(np.float32)


def _forks(splits: pd.DataFrame) -> Iterator[Forks]:
    column, value, below = (
        splits[one].to_numpy() for one in ("column", "value", ["true", "false"])
    )
    if (value.astype(np.float32) == value).all():
        value = value.astype(np.float32)
    for root in np.setdiff1d(np.arange(len(splits)), below):
        levels = [np.array([root])]
        while len(levels[-1]):
            levels.append((found := below[levels[-1]])[found >= 0])
        own = np.concatenate(levels)
        then = pd.Index(own).get_indexer(below[own].ravel()).reshape(-1, 2)
        yield Forks(column[own], value[own], partial(_passed, column[own], value[own], then))


def _passed(
    column: np.ndarray, value: np.ndarray, below: np.ndarray, numbers: Any
) -> tuple[np.ndarray, np.ndarray]:
    record, split = np.arange(numbers.shape[0]), np.zeros(numbers.shape[0], int)
    steps = []
    while len(record):
        steps.append((record, split))
        is_above = np.ravel(numbers[record, column[split]]) > value[split]
        split = below[split, is_above.astype(int)]
        record, split = record[split >= 0], split[split >= 0]
    records, splits = map(np.concatenate, zip(*steps, strict=True))
    return records, splits
