"""What a network's weights say of a secret: with which value each member looks most trained on."""

import numpy as np
from scipy.special import log_expit

from mia_engine.attacks.equations.networks import BLOCK, block_signals
from mia_engine.attacks.equations.secret.belief import Belief
from mia_engine.attacks.equations.secret.listing import Listing
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import UnreadError

_MOST_CANDIDATES = 100_000
# The blocks get smaller, so that together they take the time of this many full ones.
_FULL_BLOCKS = 16
_BY_CHANCE = 0.01


def from_network(
    part: FilePart, listing: Listing, belief: Belief, rng: np.random.Generator
) -> Belief:
    """The belief after reading this network.

    Raises an UnreadError if that would take too long, or it shows no trace of the members.
    """
    members, candidates = listing.members, len(listing.members) * len(listing.donors)
    if candidates > _MOST_CANDIDATES:
        raise UnreadError("With so many members and values, that would take too long.")
    if not _shows_members(part, listing, rng):
        raise UnreadError("Its weights do not tell the members from other records.")
    size = min(BLOCK, _FULL_BLOCKS * BLOCK**2 // candidates)
    blocks = np.array_split(members, -(-len(members) // size))

    def with_cell_of(donor: int) -> np.ndarray:
        tried = (listing.candidates(rows, donor) for rows in blocks)
        return np.hstack([block_signals(part, one)[0][:2] for one in tried])

    odds, scores = np.stack([with_cell_of(donor) for donor in listing.donors], axis=2)
    if not listing.records.task.regresses:
        fits = log_expit(scores)
    elif listing.secret.is_label:
        return belief.given_clues(scores[:, :1], rng).given(listing.by_value(odds))
    else:
        fits = -np.abs(scores) / (np.abs(scores).min(axis=1).mean() or 1.0)
    return belief.given(listing.by_value(fits)).given(listing.by_value(odds))


def _shows_members(part: FilePart, listing: Listing, rng: np.random.Generator) -> bool:
    """A network of other rows may also guess well, but gives away nobody's secret by that."""
    from scipy.stats import mannwhitneyu

    member = listing.records.member
    sides = (rng.permutation(np.flatnonzero(side))[: BLOCK // 2] for side in (member, ~member))
    rows = np.sort(np.concatenate(list(sides)))
    odds = block_signals(part, listing.candidates(rows, rows))[0][0]
    test = mannwhitneyu(odds[member[rows]], odds[~member[rows]], alternative="greater")
    return bool(test.pvalue < _BY_CHANCE)
