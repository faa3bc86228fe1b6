"""Could chance explain the members' copies? Three tests, of which the lowest counts, corrected.

Two need no model. They count the members among the copied rows: among all, and among the most
surprising. The third can show even one copy, by how isolated its record is among the real ones.
"""

import numpy as np
from scipy.special import bdtrc, logsumexp

from mia_engine.synthesis.copies.matching import Matches, Matching

# For exact copies, and again for near ones.
ALPHA = 0.02
_TESTS = 3
# The third test is dropped if it finds a copy in the control as unlikely as this.
_REFUTED = 0.05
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
    tests = (
        bdtrc(theirs.sum() - 1, len(theirs), share) if theirs.any() else 1.0,
        _leading(theirs, share),
        _by_isolation(matching, made, real, member, near=near),
    )
    return float(min(1.0, _TESTS * min(tests)))


def _against_non_members(
    matching: Matching,
    made: Matches,
    member: np.ndarray,
    person: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Whether each copy is a member's, the most surprising first, and the chance that one is.

    Each distinct row counts once, for a random holder, and each person once.
    """
    records = rng.permutation(len(member))
    records = records[_firsts(matching.row[records])]
    # Where one side has more rows a person, the chance lies between its shares of rows and people.
    share = max(member.mean(), member[records].mean(), member[_firsts(person)].mean())
    records = records[made.times[matching.row[records]] > 0]
    records = records[np.argsort(-made.surprise[matching.row[records]], kind="stable")]
    return member[records[_firsts(person[records])]], float(share)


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
    order = np.lexsort((rng.random(len(rows)), -surprise))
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


def _by_isolation(
    matching: Matching, made: Matches, real: Matches, member: np.ndarray, *, near: bool
) -> float:
    """How many copies as surprising as the members' most surprising one chance would make.

    One of the real rows comes as close to a record as its next row does, and e^-surprise of such
    rows come as close as the copy. That takes the cells in which they differ to be independent, so
    it is believed only if it explains every copy of a non-member, and of one record by another.
    """
    is_members = np.bincount(matching.row, member) > 0
    ratio = len(matching.synthetic) / matching.holders.sum()

    def expected(matches: Matches, among: np.ndarray, ratio: float) -> float:
        if not (found := among & (matches.times > 0)).any():
            return np.inf
        top = matches.surprise[found].max()
        if near:
            # A row can come near in many ways, so only half of its surprise is counted.
            return float(ratio * among.sum() * np.exp(-top / 2))
        return float(ratio * np.exp(-matches.surprise[among & (matches.surprise >= top)]).sum())

    control = min(expected(made, ~is_members, ratio), expected(real, np.ones_like(is_members), 1))
    return 1.0 if control < _REFUTED else min(1.0, expected(made, is_members, ratio))


def _firsts(codes: np.ndarray) -> np.ndarray:
    """The place of each code's first occurrence, in order."""
    return np.sort(np.unique(codes, return_index=True)[1])
