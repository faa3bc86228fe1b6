"""AUCs and shares for many groups at once, in time that is linear in the records.

Every array has an entry for each group. An `inflation` is how many records count as one, since
they are of one person: it has a row for the non-members, and then one for the members.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import betaincinv, expit, gammaincc, logit, ndtr, ndtri

from mia_engine.metrics.curve import unit_ranks

_TINY = 1e-12


def sizes_by_group(codes: np.ndarray, count: int, member: np.ndarray) -> np.ndarray:
    """The non-members in each group, and below them the members."""
    return np.stack([np.bincount(codes[side], minlength=count) for side in (~member, member)])


def inflation_by_group(
    codes: np.ndarray, count: int, member: np.ndarray, person: np.ndarray | None
) -> np.ndarray:
    """Kish's design effect, were each person's records all alike. The truth is never above it."""
    inflation = np.ones((2, count))
    if person is None:
        return inflation
    for at, side in enumerate((~member, member)):
        pairs = person[side].astype(np.int64) * count + codes[side]
        pairs, rows = np.unique(pairs, return_counts=True)
        squares, total = (np.bincount(pairs % count, rows**power, count) for power in (2, 1))
        inflation[at] = np.maximum(1, squares / np.maximum(1, total))
    return inflation


@dataclass(frozen=True)
class RankSums:
    """What Mann–Whitney's test and DeLong's interval need to know of each group.

    `wins` counts the pairs in which the member scores higher, and a tie as half. `squares` and
    `cubes` sum the powers of the centred ranks. Each `spread` sums the squared numbers of the other
    side that a record stands below, or above.
    """

    non_members: np.ndarray
    members: np.ndarray
    wins: np.ndarray
    squares: np.ndarray
    cubes: np.ndarray
    largest_tie: np.ndarray
    non_member_spread: np.ndarray
    member_spread: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, count: int, member: np.ndarray, scores: np.ndarray) -> Self:
        """The records must come in rising order of their scores."""
        order = np.argsort(codes, kind="stable")
        codes, scores = codes[order], scores[order]
        changes = (codes[1:] != codes[:-1]) | (scores[1:] != scores[:-1])
        starts = np.flatnonzero(np.append(True, changes))
        group = codes[starts].astype(np.intp)
        tied = np.diff(starts, append=len(codes)).astype(float)
        inside = np.add.reduceat(member[order], starts, dtype=float)
        outside = tied - inside

        def total(values: np.ndarray) -> np.ndarray:
            return np.bincount(group, values, count)

        def below(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
            return np.cumsum(values) - values / 2 - (np.cumsum(totals) - totals)[group]

        m, n = total(inside), total(outside)
        members_below, others_below = below(inside, m), below(outside, n)
        centred = members_below + others_below - (m + n)[group] / 2
        squares, wins = tied * centred**2, inside * others_below
        largest = np.zeros(count)
        np.maximum.at(largest, group, tied)
        return cls(
            n,
            m,
            total(wins),
            total(squares),
            total(squares * centred),
            largest,
            total(outside * (m[group] - members_below) ** 2),
            total(wins * others_below),
        )

    @classmethod
    def joined(cls, each: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(one, f.name) for one in each]) for f in fields(cls)))

    @property
    def auc(self) -> np.ndarray:
        pairs = self.members * self.non_members
        return np.where(pairs > 0, self.wins / np.maximum(1, pairs), 0.5)

    def p_value(self, inflation: np.ndarray) -> np.ndarray:
        """The one-sided p-value of each AUC.

        Ties and uneven sides skew the rank sum, and a correction for many groups reads far into
        its tail. So a gamma with the exact skew is used wherever its tail is heavier.
        """
        m, n = np.maximum(2, self.members), np.maximum(2, self.non_members)
        total = m + n
        deviation = np.sqrt(m * n / total / (total - 1) * self.squares) + _TINY
        third = m * n * (n - m) / total / (total - 1) / (total - 2) * self.cubes
        wider = np.sqrt((inflation[0] * m + inflation[1] * n) / total)
        # Half of the longest step that the rank sum can take.
        step = (self.largest_tie + np.minimum(self.largest_tie, total - self.largest_tie)) / 4
        z = ((self.auc - 0.5) * m * n - step * wider**2) / deviation / wider
        shape = 4 / np.maximum(1e-3, wider * third / deviation**3) ** 2
        skewed = gammaincc(shape, np.maximum(0, shape + z * np.sqrt(shape)))
        return np.maximum(ndtr(-z), skewed)

    def auc_interval(self, inflation: np.ndarray, alpha: float) -> np.ndarray:
        """DeLong's interval on the logit scale, as in `intervals.auc_interval`."""
        auc, m, n = self.auc, np.maximum(2, self.members), np.maximum(2, self.non_members)
        variance = inflation[0] * (self.non_member_spread / m**2 / n - auc**2) / (n - 1)
        variance += inflation[1] * (self.member_spread / n**2 / m - auc**2) / (m - 1)
        inner = np.clip(auc, _TINY, 1 - _TINY)
        margin = ndtri(1 - alpha / 2) * np.sqrt(np.maximum(0, variance)) / (inner * (1 - inner))
        unseen = 1 - (alpha / 2) ** (1 / np.minimum(n / inflation[0], m / inflation[1]))
        return np.where(
            variance < 1e-15,
            [auc * (1 - unseen), auc + (1 - auc) * unseen],
            expit([logit(inner) - margin, logit(inner) + margin]),
        )


def placements(member: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each record, how many of the other side it is rightly ranked against. A tie is half."""
    below = unit_ranks(scores) * len(scores)
    for side in (member, ~member):
        below[side] -= unit_ranks(scores[side]) * side.sum()
    return np.where(member, below, member.sum() - below)


def auc_outside(
    inside: RankSums, placed: np.ndarray, member: np.ndarray, placed_inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The AUC of all records outside each group, and its variance from either side.

    `placed` are the records' `placements`, and `placed_inside` is their sum in each group.
    """
    members, others = member.sum(), (~member).sum()
    m, n = np.maximum(1, members - inside.members), np.maximum(1, others - inside.non_members)
    auc = (placed[member].sum() - placed_inside + inside.wins) / (m * n)
    spreads = (placed[~member] / members).var(), (placed[member] / others).var()
    return auc, np.stack([spreads[0] / n, spreads[1] / m])


def least_share(
    picked: np.ndarray, sizes: np.ndarray, inflation: np.ndarray, tail: np.ndarray | float
) -> np.ndarray:
    """Clopper and Pearson's lower bound on the share picked out, which is wrong with `tail`."""
    hits, misses = picked / inflation, (sizes - picked) / inflation
    return np.where(hits > 0, betaincinv(np.maximum(_TINY, hits), misses + 1, tail), 0)


def excess_interval(
    picked: np.ndarray, sizes: np.ndarray, inflation: np.ndarray, tail: np.ndarray | float
) -> np.ndarray:
    """The share of members picked out less that of non-members, bounded with `tail` at each end.

    This is `intervals.difference_interval`, on the counts that `sizes_by_group` gives.
    """
    share = picked / np.maximum(1, sizes)
    low = least_share(picked, sizes, inflation, tail)
    high = 1 - least_share(sizes - picked, sizes, inflation, tail)
    down, up, excess = share - low, high - share, share[1] - share[0]
    return np.stack([excess - np.hypot(down[1], up[0]), excess + np.hypot(up[1], down[0])])


def fisher_p_values(picked: np.ndarray, sizes: np.ndarray, inflation: np.ndarray) -> np.ndarray:
    """The chance that so many of those picked out are members, if membership plays no part."""
    from scipy.stats import hypergeom

    hits, misses = np.round(picked / inflation), np.round((sizes - picked) / inflation)
    everyone, members = (hits + misses).sum(axis=0), hits[1] + misses[1]
    return np.asarray(hypergeom.sf(hits[1] - 1, everyone, hits.sum(axis=0), members))


def weighted_holm(p_values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Holm's correction, with each test given its share of the level. A share of 0 gives 1."""
    corrected = np.ones(len(p_values))
    tested = np.flatnonzero(weights)
    order = tested[np.argsort(p_values[tested] / weights[tested], kind="stable")]
    left = np.cumsum(weights[order][::-1])[::-1]
    corrected[order] = np.minimum(1, np.maximum.accumulate(p_values[order] / weights[order] * left))
    return corrected
