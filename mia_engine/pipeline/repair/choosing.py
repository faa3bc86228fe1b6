"""Which records repairs are chosen on. The rest are kept to confirm the choice."""

import numpy as np

from mia_engine.core.seeds import stream
from mia_engine.data.records import AnyRecords, Records
from mia_engine.data.splits import check_enough


def is_for_choosing(records: Records) -> np.ndarray:
    """Marks a third of the audited records. A person's rows go together, whatever the seed."""
    rows = records.rows[: records.audited]
    if (person := records.person) is not None:
        first = np.full(person.max() + 1, rows.max())
        np.minimum.at(first, person, rows)
        rows = first[person]
    # Every third row of a file could all be alike, so each three in turn are shuffled.
    turns = stream(0, "choosing").integers(3, size=rows.max() // 3 + 1)
    return rows % 3 == turns[rows // 3]


def for_choosing(records: AnyRecords) -> AnyRecords:
    """Only those are audited. The model is still trained on all of the members."""
    return check_enough(records.keeping(np.flatnonzero(is_for_choosing(records))))
