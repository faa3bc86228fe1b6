"""Finding an offset that nobody named, where asking a boosted regressor without it hides a leak.

Any useful column may lower the errors of a model that never saw it, but alike for members and
non-members. Only the model's own offset uncovers a closer fit to its members.
"""

import numpy as np

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table, feature_name
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.metrics import auc
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.links import LOG
from mia_engine.models.adapters.origins import users_columns

_MOST_A_SIDE = 2000
# With its offset, at most this share of the members' squared error is left.
_LEFT = 0.75
# A column that the model takes cannot be left out of the data, so it takes more evidence.
_STANDARD_ERRORS, _IF_TAKEN = 2, 5


def refuse_missed_offset(adapter: Adapter, records: Records) -> None:
    if not (adapter.score and records.task.regresses and isinstance(records.inputs, Table)):
        return
    sides = [np.flatnonzero(side)[:_MOST_A_SIDE] for side in (records.trained, ~records.trained)]
    rows = np.concatenate(sides)
    inputs, labels, member = (
        records.inputs.take(rows),
        records.labels_of(rows),
        records.trained[rows],
    )
    answers = adapter.predict(inputs, records.task).array
    errors = labels - answers
    error = np.sqrt(sum(1 / max(1, len(side)) for side in sides) / 12)
    taken = users_columns(adapter.features, inputs)
    for name, column in inputs.frame.select_dtypes("number").items():
        values = column.to_numpy(dtype=float, na_value=np.nan)
        # An offset takes the place of XGBoost's intercept, so a constant is left open.
        with np.errstate(all="ignore"):
            if adapter.score.link == LOG:
                scaled = answers * np.exp(values)
                left = labels - scaled * labels[member].sum() / scaled[member].sum()
            else:
                left = errors - values - (errors - values)[member].mean()
            fits = np.isfinite(left).all() and left[member].var() < _LEFT * errors[member].var()
        needed = (_IF_TAKEN if (name := feature_name(name)) in taken else _STANDARD_ERRORS) * error
        if fits and auc(member, -np.abs(left)) - auc(member, -np.abs(errors)) > needed:
            way_out = "" if name in taken else " If it had none, list that column in data.ignore."
            raise InputError(
                f"The model fits its members far better with {quoted([name])} as its offset, and "
                f"its file does not hold one. Set target.offset={name}.{way_out}"
            )
