"""Whether a label column holds classes or numbers."""

from typing import Literal

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.readers.places import refuse_any

# With "by-type", any numbers are values, and any words are classes.
TaskChoice = Literal["auto", "classification", "regression", "by-type"]

_FEW = 20
# Its square, summed over every record, still fits a float.
_LARGEST = 1e100


def is_regression(labels: pd.Series, task: TaskChoice) -> bool:
    numeric = pd.api.types.is_numeric_dtype(labels) and not pd.api.types.is_bool_dtype(labels)
    measured = numeric and (task == "by-type" or (task == "auto" and _look_measured(labels)))
    regression = task == "regression" or measured
    if regression and not numeric:
        raise InputError(f"Regression needs numbers, but column '{labels.name}' holds text.")
    if regression:
        refuse_any(labels, labels.isna(), "Every row needs a value: fill it in or remove the row.")
        refuse_any(labels, labels.abs() > _LARGEST, "This is too large. Correct or rescale it.")
    return regression


def could_be_either(labels: pd.Series) -> bool:
    """Whole numbers, such as ratings or counts, can be read both ways."""
    numeric = pd.api.types.is_numeric_dtype(labels) and not pd.api.types.is_bool_dtype(labels)
    distinct = labels.nunique()
    return bool(numeric and distinct > 2 and (distinct <= _FEW or not (labels % 1 > 0).any()))


def _look_measured(labels: pd.Series) -> bool:
    distinct = labels.nunique()
    if distinct <= 2:
        return False
    if (labels % 1 > 0).any():
        return True
    # Whole numbers are codes if they are few, or fill their range from 0 or 1 with many rows each.
    codes = labels.min() in (0, 1) and labels.max() <= distinct and len(labels) >= 5 * distinct
    return bool(distinct > _FEW and not codes)
