"""Finding empty cells that a boosted model's owner filled in, and that it takes without a word.

Only the values that it was trained on uncover a closer fit to its members than to the rest.
"""

import numpy as np
import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.data.inputs import Table
from mia_engine.data.readers.places import quoted
from mia_engine.data.records import Records
from mia_engine.metrics import auc
from mia_engine.models.adapters.adapter import Adapter
from mia_engine.models.adapters.origins import users_columns
from mia_engine.signals.measures import signals_of

_MOST_A_SIDE = 2000
_STANDARD_ERRORS = 3


def refuse_filled_gaps(adapter: Adapter, records: Records) -> None:
    if not (adapter.score and isinstance(records.inputs, Table) and records.inputs.from_file):
        return
    sides = [np.flatnonzero(side)[:_MOST_A_SIDE] for side in (records.trained, ~records.trained)]
    inputs = records.inputs.take(rows := np.concatenate(sides))
    numbers, taken = inputs.frame.select_dtypes("float"), users_columns(adapter.features, inputs)
    gapped = [name for name, one in numbers.items() if name in taken and 0 < one.count() < len(one)]
    if not gapped:
        return
    member, labels = records.trained[rows], records.labels_of(rows)
    seen = records.inputs.frame.loc[records.trained, gapped]
    fills = {"medians": seen.median(), "means": seen.mean()}
    fills |= {str(one): pd.Series(float(one), gapped) for one in (0, -1, -999)}

    def loss(given: Table) -> np.ndarray:
        return signals_of(adapter.predict(given, records.task), labels).loss

    plain = loss(inputs)
    losses = {
        kind: loss(inputs.read_as(dict(numbers[gapped].fillna(fill).items())))
        for kind, fill in fills.items()
    }
    kind = min(losses, key=lambda one: losses[one][member].mean())
    gain = (plain - losses[kind])[member]
    fits = gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain))
    error = np.sqrt(sum(1 / len(side) for side in sides) / 12)
    if fits and auc(member, -losses[kind]) - auc(member, -plain) > error:
        raise InputError(
            f"The model fits its members far better with {kind} in the empty cells of "
            f"{quoted(gapped, 8)}, and left empty they would hide a leak. Fill them in as you did "
            "for training. If you did not, give some of its own outputs in target.check."
        )
