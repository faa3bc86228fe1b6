"""Which columns does the target react to? A file's others only describe its people."""

import numpy as np

from mia_engine.core.seeds import stream, subseed
from mia_engine.data.encoded import Encoded
from mia_engine.data.inputs import Inputs
from mia_engine.data.records import Records

_MOST_COLUMNS = 100
_MOST_RECORDS = 4000
_FEWEST_RECORDS = 100
_STANDARD_ERRORS = 1.0


def columns_that_matter(records: Records, phi: np.ndarray, seed: int) -> tuple[int, ...] | None:
    """The columns that help to predict the target's φ on new records, unless that is all of them.

    A column helps if shuffling it makes the prediction worse. Membership plays no part.
    """
    from sklearn.ensemble import HistGradientBoostingRegressor

    count = records.encoded.values.shape[1]
    small = records.audited < _FEWEST_RECORDS
    if records.image or records.inputs.text or count > _MOST_COLUMNS or small:
        return None
    rng = stream(seed, "columns that matter")
    values = records.encoded_with_labels.values
    values = np.where(np.isnan(values).all(axis=0), 0, values)
    if records.task.regresses:
        phi = phi + records.labels
    elif records.task.width == 2:
        phi = np.where(records.labels, phi, -phi)
    rows = rng.permutation(records.audited)[:_MOST_RECORDS]
    held, fitted = np.split(rows, [len(rows) // 3])
    twin = HistGradientBoostingRegressor(
        max_iter=40, learning_rate=0.25, max_leaf_nodes=16, random_state=subseed(seed, "twin")
    ).fit(values[fitted], phi[fitted])
    error, kept = (twin.predict(values[held]) - phi[held]) ** 2, []
    for column in range(count):
        shuffled = values[held]
        shuffled[:, column] = rng.permutation(shuffled[:, column])
        worse = (twin.predict(shuffled) - phi[held]) ** 2 - error
        if worse.mean() > _STANDARD_ERRORS * worse.std() / np.sqrt(len(held)):
            kept.append(column)
    return tuple(kept) if 0 < len(kept) < count else None


def with_columns(columns: tuple[int, ...], inputs: Inputs | Encoded) -> Encoded:
    encoded, places = inputs.encoded, list(columns)
    return encoded.in_columns(places)
