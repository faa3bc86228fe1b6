"""An order of the records that says nothing of how they were listed."""

import numpy as np
import pandas as pd

from mia_engine.core.seeds import stream
from mia_engine.data.records import AnsweredRecords, Records

_CHUNK_VALUES = 2**22
_LARGEST = 1e100


def shuffled(records: Records, seed: int) -> Records:
    """Sort the records by their content, and then shuffle them by the seed.

    Files list members first, and shadows, blocks and batches would all inherit that. The sort is
    by sums of the values, not by a hash, so that a file's rounding does not change the order.
    """
    keys = [records.trained, records.all_labels]
    answered = records if isinstance(records, AnsweredRecords) else None
    for inside, outputs in answered.shadows if answered else ():
        keys += [inside, _sums(outputs.array)]
    if records.features.shape[1]:
        keys += [records.inputs.hashes(), _sums(records.encoded.values)]
    if answered:
        keys.append(_sums(answered.outputs.array))
    content = [key for key in keys if key is not None]
    if records.person is not None:
        # Equal records go by what else their people have, and then each person's stay together.
        content = [records.person, _of_person(content, records.person), *content]
    by_content = np.lexsort(content)
    return records.take(stream(seed, "order").permutation(by_content))


def _of_person(content: list[np.ndarray], person: np.ndarray) -> np.ndarray:
    """A number for each record that depends only on the content of all its person's records."""
    order = np.lexsort(content)
    differs = np.any([key[order][1:] != key[order][:-1] for key in content], axis=0)
    totals = np.zeros(person.max() + 1, dtype=np.uint64)
    np.add.at(totals, person[order], pd.util.hash_array(np.append(0, np.cumsum(differs))))
    return np.asarray(totals[person])


def _sums(values: np.ndarray) -> np.ndarray:
    """A weighted sum of each row, which differs where the rows do. Gaps count as a number."""
    values = values.reshape(len(values), -1)
    weights = 1 + np.random.default_rng(0).random(values.shape[1])
    sums = []
    for part in np.array_split(values, 1 + values.size // _CHUNK_VALUES):
        finite = np.nan_to_num(part, nan=-np.pi, neginf=-1000.0).astype(float, order="C")
        sums.append((finite.clip(-_LARGEST, _LARGEST) * weights).sum(axis=1))
    return np.concatenate(sums)
