"""Tracing members through a student's sums, which are over made-up rows and not over them.

The attacker makes up rows from all of the candidates in the same way. A member pulls the student's
sums from the attacker's toward those of the rows that have their cells (Homer et al., 2008). The
pull is weighed against the sums' covariance, so that many leaves which say one thing count once.
Only the leaves' counts are used: with their weights and values too, the attack finds fewer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.seeds import stream
from mia_engine.models.file.made_up import MadeUp, Reading
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.quietly import quietly
from mia_engine.models.file.sums import Candidates, UnreadError

TRACED = (
    "The attacker made up rows from the candidates as the repair does. It was told how many of the "
    "student's own reached each leaf, even if the file omits that."
)
# A set is so many rows that are made up around one candidate, as many as a member lends cells to.
_SIBLINGS = 8
# How many sets a candidate gets to measure the sums, at the least, and in each half of its score.
_SETS_TO_MEASURE, _SETS_TO_SCORE = 2, 4
_SETS_AT_ONCE = 2000
# The covariance comes from this many sets, and is inverted in blocks of at most this many sums.
_MOST_SETS, _BLOCK = 24_000, 2500
_RIDGE = 0.02
_LEAST_SHARED = 0.05


@dataclass(frozen=True)
class _Sums:
    """Numbers the sums that some training row adds to. `place` has each node's number, or -1."""

    starts: np.ndarray
    place: np.ndarray

    @classmethod
    def of(cls, student: MadeUp) -> "_Sums":
        starts = np.cumsum([0, *student.nodes])
        used = np.zeros(starts[-1], bool)
        for reading in _trained(student):
            used[reading.leaves + starts[:-1]] = True
        return cls(starts[:-1], np.where(used, np.cumsum(used) - 1, -1))

    def added(self, reading: Reading, size: int) -> np.ndarray:
        """The mean that each `size` rows in turn add to each sum."""
        sets, width = len(reading.leaves) // size, int(self.place.max()) + 2
        # A leaf that no training row reached comes last, and is left out.
        leaves = (self.place % width)[reading.leaves + self.starts]
        cells = leaves + (np.arange(sets) * width).repeat(size)[:, None]
        counts = np.bincount(cells.ravel(), minlength=sets * width).reshape(sets, width)
        moments = reading.moments.reshape(sets, size, -1).sum(axis=1)
        return np.hstack([moments, counts[:, :-1]]) / size

    def weighed(self, reading: Reading, weights: np.ndarray) -> np.ndarray:
        """Each row's additions, times these weights, added up."""
        of_moments, of_leaves = np.split(weights, [reading.moments.shape[1]])
        by_node = np.append(of_leaves, 0)[self.place]
        return by_node[reading.leaves + self.starts].sum(axis=1) + reading.moments @ of_moments


def traced_parts(
    evidence: Evidence, parts: Sequence[FilePart], listed: np.ndarray
) -> tuple[np.ndarray | None, dict[str, str]]:
    """The candidates' log-odds, if a part gave any, and why each is unread, or "" if it is read."""
    records, found, why = evidence.records, [], {}
    candidates = Candidates(records.inputs.take(listed), records.labels_of(listed))

    def trace(part: FilePart) -> np.ndarray:
        assert part.made_up is not None
        student = part.made_up(part.feed(candidates))
        return traced(student, len(listed), stream(evidence.seed, "made-up rows"))

    for part in parts:
        evidence.progress.report(0.2, "Tracing members through the made-up rows")
        try:
            found.append(quietly("Its sums could not be read", trace, part))
            why[part.name] = ""
        except UnreadError as error:
            why[part.name] = str(error)
    return np.sum(found, axis=0) if found else None, why


def traced(student: MadeUp, candidates: int, rng: np.random.Generator) -> np.ndarray:
    """What the student's sums add to each candidate's log-odds of being a member."""
    sums = _Sums.of(student)
    each = (len(one.leaves) * sums.added(one, len(one.leaves))[0] for one in _trained(student))
    found = sum(each, np.zeros(1)) / student.rows
    expected, weights = _weights(student, sums, found, candidates, rng)
    halves = np.zeros((2, candidates))
    for scores in [*halves] * _SETS_TO_SCORE:
        for first, second in _pairs(candidates, rng):
            pull = sums.weighed(student.mixed(first, second, rng), weights) - expected @ weights
            scores += np.bincount(np.append(first, second), np.tile(pull, 2), candidates)
    halves /= 2 * _SIBLINGS * _SETS_TO_SCORE
    scores = halves.mean(axis=0)
    # Part of a score is the luck of the attacker's own rows, which the halves do not share.
    shared = max(_LEAST_SHARED, np.cov(halves)[0, 1] / (scores.var() or 1.0))
    return (scores - scores.mean()) * shared


def _weights(
    student: MadeUp, sums: _Sums, found: np.ndarray, candidates: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The sums that all of the candidates would give, and the weight of each in a score."""
    blocks = np.array_split(np.arange(len(found)), -(-len(found) // _BLOCK))
    squares = [np.zeros((len(one), len(one))) for one in blocks]
    total, sets, squared = np.zeros(len(found)), 0, 0
    for _ in range(max(_SETS_TO_MEASURE, min(8, _MOST_SETS // candidates))):
        for first, second in _pairs(candidates, rng):
            left = sums.added(student.mixed(first, second, rng), _SIBLINGS) - found
            total, sets = total + left.sum(axis=0), sets + len(left)
            if squared < _MOST_SETS:
                squared += len(left)
                for block, square in zip(blocks, squares, strict=True):
                    part = left[:, block[0] : block[-1] + 1].astype(np.float32)
                    square += part.T @ part
    surplus, weights = -total / sets, np.zeros(len(found))
    for block, square in zip(blocks, squares, strict=True):
        square[np.diag_indices_from(square)] *= 1 + _RIDGE
        spread = np.sqrt(np.diag(square) / squared) + 1e-12
        correlation = square / squared / np.outer(spread, spread)
        np.fill_diagonal(correlation, 1)
        solved = linalg.cho_solve(linalg.cho_factor(correlation), surplus[block] / spread)
        weights[block] = solved / spread / np.sqrt(len(blocks))
    return found - surplus, weights


def _trained(student: MadeUp) -> Iterator[Reading]:
    size = _SETS_AT_ONCE * _SIBLINGS
    return (student.trained(slice(start, start + size)) for start in range(0, student.rows, size))


def _pairs(candidates: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One set for each candidate, some at a time. Each is as often the other's partner."""
    first, size = rng.permutation(candidates).repeat(_SIBLINGS), _SETS_AT_ONCE * _SIBLINGS
    second = rng.permutation(first)
    for start in range(0, len(first), size):
        yield first[start : start + size], second[start : start + size]
