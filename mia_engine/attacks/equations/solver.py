"""Solving one model's sums for who is in them. Nothing here sees who really is.

The sums become equations, of which a few are held out. Each round estimates every candidate from
the rest, and the rounds end when the held-out equations begin to fit worse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from mia_engine.attacks.equations.budget import first_trees, way_to_solve
from mia_engine.attacks.equations.least_squares import Estimates
from mia_engine.attacks.equations.omitted import likeliest, omitted_settings
from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.propagation import rounds
from mia_engine.attacks.equations.system import Noise, System
from mia_engine.attacks.equations.trial import Trial
from mia_engine.models.file.sums import Batch, Choice, Replay, UnreadError

NOT_SETTLED = "Its equations did not settle."
# One equation in so many is held out, up to a limit.
_HELD_OUT_ONE_IN, _MOST_HELD_OUT = 25, 200
# Where the equations contradict each other, these shares of the members are taken to be unlisted.
_LOST = (0.005, 0.05, 0.5)
# How much more the equations may scatter than their noise allows.
_SCATTER = 3
# The rounds end once what is held out fits this many times worse than at its best.
_WORSE = 1.5
_NEGLIGIBLE = 1e-4
# No candidate is taken to be surer than this before the sums are read.
_LEAST_CHANCE = 1e-4
# What the attacker is sure of still needs some slack.
_NOISE_OF_KNOWN = Noise(1e-6)


@dataclass(frozen=True)
class Solution:
    """What the sums say of each candidate.

    `log_odds` are what they add to its odds of being a member. Those come from the `equations`
    of the first `trees` batches, under this `choice` of the settings that the file omits.
    `unexplained` is what they leave of the equations that were held out, as a share of what the
    prior leaves. Unless it is `settled`, the equations contradict each other whatever is allowed
    for. `first` is the first round's least squares.
    """

    log_odds: np.ndarray
    first: Estimates
    choice: Choice
    trees: int
    equations: int
    unexplained: float
    settled: bool
    iterated: bool


def solve(
    replay: Replay,
    members: int,
    *,
    unlisted: int = 0,
    choice: Choice | None = None,
    chances: np.ndarray | None = None,
    known: Batch | None = None,
    most_rounds: int | None = None,
    quickly: bool = False,
) -> Solution:
    """Solve for a list of candidates that has this many `members`, and lacks `unlisted` more.

    `chances` are the candidates' own priors, if they differ. `known` holds sums that the attacker
    is sure of without the file. To solve `quickly`, fewer trees of a large model are used.
    """
    if (first := next(replay.batches(choice or likeliest(replay)), None)) is None:
        raise UnreadError("It has no trees.")
    stated = Prior.of(replay, len(first.leaf), members, unlisted)
    if choice is None:
        choice = omitted_settings(replay, stated)
    found = None
    for prior in _priors_to_try(stated):
        each = islice(_by_round(replay, choice, prior, chances, known, quickly), most_rounds)
        try:
            found = next(each)
        except np.linalg.LinAlgError:
            continue
        if found.settled:
            found = _until_worse(found, each)
            break
    if found is None:
        raise UnreadError("Its equations could not be solved.")
    if not np.isfinite(found.log_odds).all():
        raise UnreadError(NOT_SETTLED)
    return found


def _priors_to_try(stated: Prior) -> list[Prior]:
    """The stated prior, and then those under which more and more members are unlisted."""
    return [stated, *(stated.less(lost) for lost in _LOST if lost * stated.share >= stated.missing)]


def _until_worse(first: Solution, later: Iterator[Solution]) -> Solution:
    """The last round before one that fits the held-out equations clearly worse."""
    kept, least = first, first.unexplained
    try:
        for one in later:
            if not one.unexplained <= _WORSE * least + _NEGLIGIBLE:
                break
            kept, least = one, min(least, one.unexplained)
    except np.linalg.LinAlgError:
        raise UnreadError(NOT_SETTLED) from None
    return kept


def _by_round(
    replay: Replay,
    choice: Choice,
    prior: Prior,
    chances: np.ndarray | None,
    known: Batch | None,
    quickly: bool,
) -> Iterator[Solution]:
    """The solution after each round, under one prior."""
    system, trees = _equations(replay, choice, prior, quickly=quickly)
    system, held_out = _held_out(system)
    records = system.terms.shape[1]
    sure = [System.of(_number_of_members(prior, records), Prior(0), Noise())]
    if known:
        sure.append(System.of(known, Prior(0), _NOISE_OF_KNOWN))
    system = System.joined([system, *sure])
    if chances is None:
        chances = np.full(records, prior.share)
    else:
        chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    way, by_prior = way_to_solve(system), _misfit(held_out, chances, prior)
    first, settled = None, False
    for evidence, found in islice(rounds(way.step, prior, chances), way.rounds):
        if first is None:
            first, settled = found, _is_settled(system, found, prior)
        unexplained = _misfit(held_out, expit(logit(chances) + evidence), prior) / by_prior
        yield Solution(
            evidence, first, choice, trees, len(system), unexplained, settled, way.iterates
        )


def _equations(
    replay: Replay, choice: Choice, prior: Prior, *, quickly: bool
) -> tuple[System, int]:
    """The equations of as many trees as there is time for, and how many trees those are."""
    noise = Trial.of(replay, choice, prior).noise()
    each = (System.of(one, prior, noise) for one in replay.batches(choice))
    trees = first_trees(each, quickly=quickly)
    system = System.joined(trees)
    equations, records = system.terms.shape
    if not equations:
        raise UnreadError("None of its sums could be matched to these records.")
    # The more equations there are, the less the listed records can stand in for the unlisted.
    from_unlisted = prior.blur * np.clip((equations / records / 4) ** 2, 0.03, 1)
    return system.with_more_noise(from_unlisted), len(trees)


def _held_out(system: System) -> tuple[System, System]:
    """The equations to solve, and a few others to check each round by."""
    count = min(_MOST_HELD_OUT, len(system) // _HELD_OUT_ONE_IN)
    held = np.random.default_rng(0).permutation(len(system)) < count
    return system.take(~held), system.take(held)


def _number_of_members(prior: Prior, records: int) -> Batch:
    """The number of members as a sum. It sets the scale if all other totals are 0, as in ONNX."""
    return Batch(
        np.zeros(records, int),
        np.ones((records, 1)),
        np.array([[prior.mean * records]]),
        np.sqrt(prior.variance * records),
        ("count",),
    )


def _misfit(system: System, chances: np.ndarray, prior: Prior) -> float:
    """What candidates with these chances leave of the equations. It is never quite 0."""
    squares = system.left_by(chances + prior.missing) ** 2
    return float((squares / (system.noise + prior.variance)).sum()) + 1e-9


def _is_settled(system: System, found: Estimates, prior: Prior) -> bool:
    """Whether the equations, and what they say of the records, scatter as their noise allows."""
    of_equations = np.mean(system.left_by(found.best) ** 2 / system.noise)
    of_records = np.mean((found.estimate - prior.mean) ** 2 / (found.doubt + prior.variance))
    return bool(max(of_equations, of_records) < _SCATTER)
