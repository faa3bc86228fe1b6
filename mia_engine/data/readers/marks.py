"""The column that marks who is a member."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.labels import canonical, canonical_cells
from mia_engine.data.readers.places import quoted, refuse_any

TRAINING = ("train", "training")
MEMBER = ("1", "true", "yes", *TRAINING, "member")
NON_MEMBER = ("0", "false", "no", "test", "testing", "holdout", "hold-out", "non-member")
# What the parts of a split are called.
PARTS = (
    *MEMBER,
    *NON_MEMBER,
    "val",
    "valid",
    "validation",
    "validate",
    "dev",
    "eval",
    "calibration",
)


def membership(column: pd.Series, member_values: Collection[str]) -> np.ndarray:
    words = canonical_cells(column)
    if member_values:
        own = [canonical(value) for value in member_values]
        refuse_any(column, column.isna(), "Say whether this record is a member.")
        if absent := [word for word in own if not (words == word).any()]:
            raise InputError(
                f"data.member_values names {quoted(absent)}, but column {column.name!r} holds "
                f"{quoted(column.unique(), 10)}."
            )
    else:
        own = list(MEMBER)
        fix = "Use 1/0, true/false, yes/no or train/test, or name the members' values in"
        refuse_any(column, ~words.isin(MEMBER + NON_MEMBER), f"{fix} data.member_values.")
    member = words.isin(own).to_numpy(dtype=bool, copy=True)
    if member.all() or not member.any():
        raise InputError(
            f"Column {column.name!r} has no {'non-members' if member.all() else 'members'}. An "
            "audit needs both: records that the model was trained on (1) and records that it never "
            "saw (0)."
        )
    return member
