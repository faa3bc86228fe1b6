"""What the sums in a file say of a secret. Of each member's candidates, exactly one is in them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import log_expit, logit

from mia_engine.attacks.equations.secret.belief import LEAST_CHANCE, Belief
from mia_engine.attacks.equations.secret.listing import Listing
from mia_engine.attacks.equations.solver import solve
from mia_engine.models.file.leaves import sums_by_leaf
from mia_engine.models.file.parts import FilePart
from mia_engine.models.file.sums import Batch, Choice, Replay

MOST_CANDIDATES = 6000
_FEWEST_MEMBERS = 30
# No value is taken to be less likely than another by more than this log-likelihood.
_SUREST = 30.0


def those_to_solve(listing: Listing, rng: np.random.Generator) -> np.ndarray:
    """Places among the members: all of them, or as many as can be solved for at once."""
    most = max(_FEWEST_MEMBERS, MOST_CANDIDATES // len(listing.donors))
    return np.sort(rng.permutation(len(listing.members))[:most])


def from_sums(
    part: FilePart,
    choice: Choice,
    listing: Listing,
    asked: np.ndarray,
    belief: Belief,
    rng: np.random.Generator,
) -> Belief:
    """The `belief` about the members who are `asked`, after solving this part's sums."""
    assert part.sums is not None
    count, width = len(asked), len(listing.donors)
    known = np.delete(listing.members, asked)
    rows = np.append(np.repeat(listing.members[asked], width), known)
    donors = np.append(np.tile(listing.donors, count), known)
    replay = part.sums(part.feed(listing.candidates(rows, donors)))
    chances = np.exp(belief.logs[:, listing.values]) * listing.shares + LEAST_CHANCE
    chances /= chances.sum(axis=1, keepdims=True)
    one_each = Batch(
        np.repeat(np.arange(count), width),
        np.ones((count * width, 1)),
        np.ones((count, 1)),
        0.0,
        ("count",),
    )
    solution = solve(
        _without_known(replay, count * width, count, len(known)),
        count,
        choice=choice,
        chances=chances.ravel(),
        known=one_each,
    )
    logs = log_expit(logit(chances) + solution.log_odds.reshape(count, width))
    evidence = listing.by_value(logs - np.log(chances))
    belief = belief.given((evidence - evidence.max(axis=1, keepdims=True)).clip(-_SUREST))
    if listing.is_exact or listing.secret.numbers is None:
        return belief
    # A number between two stand-ins shows as a mix of them, which least squares allows.
    mixed = solution.first.best.reshape(count, width)
    return belief.given_clues(mixed @ np.nan_to_num(listing.secret.numbers[listing.donors]), rng)


def _without_known(replay: Replay, candidates: int, asked: int, known: int) -> Replay:
    """The sums over the first `candidates`, once the `known` members after them are taken out.

    A part that saw only a share of the members is treated as one whose trees each did.
    """
    share = replay.share

    def batches(choice: Choice) -> Iterator[Batch]:
        for one in replay.batches(choice):
            terms = one.terms * share
            sampling = (np.asarray(one.sampling) + 1) / share - 1
            summed = partial(sums_by_leaf, one.leaf[candidates:], count=len(one.totals))
            taken, squares = summed(terms[candidates:]), summed(terms[candidates:] ** 2)
            noise = squares * (np.diagonal(sampling) if sampling.ndim else sampling)
            yield Batch(
                one.leaf[:candidates],
                terms[:candidates],
                one.totals - taken,
                np.sqrt(np.square(one.rounding) + noise),
                one.kinds,
                sampling,
            )

    unlisted = max(0.0, replay.trained_on - share * (asked + known)) if replay.trained_on else 0.0
    return replace(replay, batches=batches, share=1.0, trained_on=asked + unlisted)
