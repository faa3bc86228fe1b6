"""Solving one model's sums for who is in them. Nothing here sees who really is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from mia_engine.attacks.equations import least_squares
from mia_engine.attacks.equations.least_squares import SPARSE_COST, Said, Step
from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.propagation import rounds
from mia_engine.attacks.equations.system import Leaves, Noise, System
from mia_engine.attacks.equations.trial import Trial, omitted_settings
from mia_engine.models.file.sums import Batch, Choice, Replay, UnreadError

DEBUG = None
_FEW_RECORDS = 6_000
_FEW_EQUATIONS = 9_500
_MOST_ENTRIES = 30_000_000
_HELD_OUT = 200
_NOISY = 0.05


@dataclass(frozen=True)
class Solution:
    """`log_odds` are what the file adds to each candidate's odds of being a member.

    `first` is the first round's least squares. `unexplained` is what is left of the equations that
    were held out, as a share of what the prior leaves. They came from the first `trees` batches.
    """

    log_odds: np.ndarray
    first: Said
    choice: Choice
    prior: Prior
    unexplained: float
    trees: int
    iterated: bool = False


def solve(
    replay: Replay,
    members: int,
    *,
    unlisted: int = 0,
    choice: Choice | None = None,
    chances: np.ndarray | None = None,
    known: Batch | None = None,
    most_rounds: int = 8,
) -> Solution:
    """Solve for a list of candidates with this many `members`, which lacks `unlisted` more."""
    likeliest = {key: one[0] for key, one in replay.omitted.items()}
    records = len(next(replay.batches(choice or likeliest)).leaf)
    prior = Prior.of(replay, records, members, unlisted)
    if choice is None:
        choice = omitted_settings(replay, prior)
    noise = Trial.of(replay, choice, prior).noise()
    each, entries = [], 0
    for batch in replay.batches(choice):
        each.append(Leaves.of(batch).independent(prior.mean, noise))
        entries += each[-1].terms.nnz
        if (
            entries > _MOST_ENTRIES
            or sum(map(len, each)) > _FEW_EQUATIONS
            and each[-1].noise.mean() < _NOISY
        ):
            break
    system = System.joined(each)
    if not len(system):
        raise UnreadError("None of its sums could be matched to these records.")
    rng = np.random.default_rng(0)
    out = np.zeros(len(system), bool)
    out[rng.permutation(len(system))[: min(_HELD_OUT, len(system) // 20)]] = True
    held, system = system.take(out), system.take(~out)
    system = replace(system, noise=system.noise + (DEBUG or {}).get("floor", 1e-7) + (DEBUG or {}).get("ridge", 1) * prior.blur)
    if known:
        system = System.joined([system, Leaves.of(known).independent(prior.mean, Noise(1e-6))])
    chances = np.full(records, prior.share) if chances is None else chances.clip(1e-4, 1 - 1e-4)
    if records <= min(_FEW_RECORDS, 1.3 * len(system)):
        step = least_squares.by_records(system)
    elif len(system) <= _FEW_EQUATIONS + 500:
        step = least_squares.by_equations(system)
    else:
        step = least_squares.by_iteration(system, rng)
    if DEBUG and DEBUG.get("iter"):
        step = least_squares.by_iteration(system, rng)

    def left(guess):
        return (
            float(((held.totals - held.terms @ guess) ** 2 / (held.noise + prior.variance)).sum())
            + 1e-12
        )

    base, best, first = left(np.full(records, prior.mean)), None, None
    for evidence, found in islice(rounds(step, prior, chances), most_rounds):
        first, now = first or found, left(found.best) / base
        if DEBUG:
            DEBUG["show"](evidence, (now, left(prior.missing + expit(logit(chances) + evidence)) / base), len(system), noise)
        elif best and now > 1.1 * best[1]:
            break
        best = (evidence, min(now, best[1] if best else now))
    return Solution(best[0], first, choice, prior, best[1], len(each))
