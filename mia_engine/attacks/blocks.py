"""Dividing many records into blocks of similar ones, which predict each other best."""

import numpy as np

from mia_engine.data.encoded import Encoded, Preprocessor


def similar_blocks(encoded: Encoded, largest: int) -> list[np.ndarray]:
    """The records' places, in blocks of about one size. Each cut is across the widest spread."""
    if len(encoded) <= largest:
        return [np.arange(len(encoded))]
    from sklearn.utils.extmath import randomized_svd

    def split(rows: np.ndarray, count: int) -> list[np.ndarray]:
        if count == 1:
            return [rows]
        if encoded.values.shape[1]:
            sample = shown(rows[:: count // 2])
            widest = randomized_svd(sample - sample.mean(axis=0), 1, n_iter=2, random_state=0)[2][0]
            along = np.concatenate([shown(one) @ widest for one in np.array_split(rows, count)])
            rows = rows[np.argsort(along, kind="stable")]
        half = count // 2
        cut = len(rows) * half // count
        return split(rows[:cut], half) + split(rows[cut:], count - half)

    def shown(rows: np.ndarray) -> np.ndarray:
        return np.clip(preprocessor.transform(encoded.take(rows)), -3, 3)

    preprocessor = Preprocessor.fit(encoded)
    return split(np.arange(len(encoded)), -(-len(encoded) // largest))
