"""The rows to score, with equal rows merged.

A matrix product rounds a row differently according to its position, so equal rows scored apart
would differ in the last bit. Records are listed members first, and a ranking would read that as a
leak. Scoring each distinct row once keeps ties tied, and is quicker too.
"""

from collections.abc import Iterator

import numpy as np

_BLOCK = 65_536
# 2^64 over the golden ratio, as in Knuth's multiplicative hashing.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Queries:
    """The distinct rows of a matrix, in an order that depends only on their values."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = np.asarray(rows, dtype=np.float64)
        # Sorting one hash a row is several times faster than sorting the rows. Among a million
        # rows, two share a hash about once in 30 million calls.
        hashes = np.zeros(len(rows), dtype=np.uint64)
        for column in self._rows.T:
            hashes ^= (column + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
            for _ in range(2):
                hashes ^= hashes >> np.uint64(32)
                hashes *= _MIXER
        distinct, self._which = np.unique(hashes, return_inverse=True)
        self._examples = np.empty(len(distinct), dtype=np.intp)
        self._examples[self._which] = np.arange(len(rows))

    def blocks(self) -> Iterator[np.ndarray]:
        """The distinct rows, few enough at a time to bound the memory that scoring takes."""
        for start in range(0, len(self._examples), _BLOCK):
            yield self._rows.take(self._examples[start : start + _BLOCK], axis=0)

    def spread(self, scores: list[np.ndarray]) -> np.ndarray:
        """One score for each original row, from the scores of the blocks."""
        return np.concatenate(scores)[self._which] if scores else np.empty(0)
