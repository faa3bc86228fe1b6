"""Could chance explain the members' copies? The lowest of three tests decides.

Two need no model. They count the members among the copied rows: among all of those, and among the
closest. The third can show even one copy, by how isolated its record is among the real ones. It is
an estimate, made to err on the high side.
"""

import numpy as np
from scipy.special import bdtrc, logsumexp

from mia_engine.synthesis.copies.matching import Matches, Matching

ALPHA = 0.02
# The two counts are each tested for exact copies and for near ones, and are corrected for that.
_COUNTS = 4
# The most isolated records, of which chance would copy only so many members in all.
_ISOLATED = 0.05
_LIKELIEST = 200
# How much of the way from their share by chance to all of the copies the members might go.
_BETS = np.array([0.1, 0.25, 0.5, 0.75, 0.99])


def p_value(
    matching: Matching,
    member: np.ndarray,
    person: np.ndarray | None,
    rng: np.random.Generator,
    *,
    near: bool,
) -> float:
    """One-sided, for the exact copies, or for those that are exact or `near`."""
    made, real = matching.by_synthetic[near], matching.by_each_other[near]
    person = np.arange(len(member)) if person is None else person
    if member.all():
        theirs, share = _against_each_other(matching, made, real, rng)
    else:
        theirs, share = _against_non_members(matching, made, member, person, rng)
    among_all = bdtrc(theirs.sum() - 1, len(theirs), share) if theirs.any() else 1.0
    alone = (_of_nearest if near else _of_isolated)(matching, member)
    return float(min(1.0, _COUNTS * among_all, _COUNTS * _leading(theirs, share), alone))


def p_of_likeliest(
    odds: np.ndarray,
    matching: Matching,
    member: np.ndarray,
    person: np.ndarray | None,
    rng: np.random.Generator,
) -> float:
    """Whether members lead the records with the best `odds` of an altered copy, however far down.

    A few well-altered copies are too few for a test of a fixed share of the records.
    """
    person = np.arange(len(member)) if person is None else person
    records, share = _one_for_each_row(matching, member, person, rng)
    records = records[np.argsort(-odds[records], kind="stable")]
    return _leading(member[records[_firsts(person[records])]][:_LIKELIEST], share)


def _one_for_each_row(
    matching: Matching, member: np.ndarray, person: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A random holder of each distinct row, in random order, and the chance of being a member."""
    records = rng.permutation(len(member))
    records = records[_firsts(matching.row[records])]
    # Where one side has more rows a person, the chance lies between its shares of rows and people.
    share = max(member.mean(), member[records].mean(), member[_firsts(person)].mean())
    return records, float(share)


def _against_non_members(
    matching: Matching,
    made: Matches,
    member: np.ndarray,
    person: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Whether each copy is a member's, the closest first, and the chance that one is.

    Each distinct row counts once, for a random holder, and each person once.
    """
    records, share = _one_for_each_row(matching, member, person, rng)
    records = records[made.times[matching.row[records]] > 0]
    rows = matching.row[records]
    records = records[_closest_first(made.ratio[rows], made.surprise[rows], rng)]
    return member[records[_firsts(person[records])]], share


def _against_each_other(
    matching: Matching, made: Matches, real: Matches, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Whether each copy is a synthetic row and not a real one, and the chance that one is.

    There are half as many pairs within the real rows as between them and as many synthetic ones.
    """
    by_real = np.flatnonzero(real.times > 0)
    by_table = np.flatnonzero((made.times > 0) & (real.times == 0))
    rows = np.concatenate([by_table, by_real])
    surprise = np.concatenate([made.surprise[by_table], real.surprise[by_real]])
    ratio = np.concatenate([made.ratio[by_table], real.ratio[by_real]])
    order = _closest_first(ratio, surprise, rng)
    order = order[_firsts(matching.owner[rows[order]])]
    made_rows = len(matching.synthetic)
    return order < len(by_table), made_rows / (made_rows + matching.holders.sum() / 2)


def _leading(theirs: np.ndarray, share: float) -> float:
    """Bet on the members, copy by copy. By Ville's inequality, chance seldom multiplies a stake."""
    if not theirs.any() or share >= 1:
        return 1.0
    wins, losses = np.cumsum(theirs), np.cumsum(~theirs)
    gains = np.outer(wins, np.log1p(_BETS * (1 / share - 1))) + np.outer(losses, np.log1p(-_BETS))
    return float(np.exp(-max(0.0, logsumexp(gains, axis=1).max() - np.log(len(_BETS)))))


def _of_isolated(matching: Matching, member: np.ndarray) -> float:
    """How many exact copies chance would make of members as isolated as the most isolated copied.

    One real row comes as close to a record as its next row does, and e^-isolation of such rows are
    equal to it. That takes the cells in which the two differ to be independent, so it is added
    again for each twin and each copy of a non-member. If one of those is isolated too, it is not
    believed at all, and the members' copies are only counted against them.
    """
    made, records = len(matching.synthetic), matching.holders.sum()
    is_members = np.bincount(matching.row, member) > 0
    order = np.argsort(-matching.isolation)
    totals = np.cumsum((is_members * np.exp(-matching.isolation))[order]) * made / records
    ranked = -matching.isolation[order]
    expected = totals[np.searchsorted(ranked, -matching.isolation, "right") - 1]
    isolated, copied = expected <= _ISOLATED, matching.by_synthetic[0].times > 0
    own = isolated & copied & is_members
    control = (copied & ~is_members) | (matching.holders > 1)
    if not own.any():
        return 1.0
    if not (isolated & control).any():
        return float(expected[own].min() * (1 + control.sum()))
    theirs, others = (len(np.unique(matching.owner[one])) for one in (own, isolated & control))
    share = member.mean() * made / (made + records / 2)
    return _COUNTS * float(bdtrc(theirs - 1, theirs + others, share))


def _of_nearest(matching: Matching, member: np.ndarray) -> float:
    """How many near copies chance would make that surprise as much as the members' best one.

    Each fall in their number by a factor of e is given twice the surprise that it takes in the
    control, for a row can come near in many ways, and columns depend on each other.
    """
    made, real = matching.by_synthetic[1].surprise, matching.by_each_other[1].surprise
    is_members = np.bincount(matching.row, member) > 0
    control = max(real.max(), made[~is_members].max(initial=-np.inf))
    scale = 2 * max(1.0, control / np.log(1 + len(real)))
    best = max(0.0, made[is_members].max())
    return float(len(matching.synthetic) * np.exp(-best / scale))


def _closest_first(ratio: np.ndarray, surprise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.lexsort((rng.random(len(ratio)), -surprise, ratio))


def _firsts(codes: np.ndarray) -> np.ndarray:
    """The place of each code's first occurrence, in order."""
    return np.sort(np.unique(codes, return_index=True)[1])
