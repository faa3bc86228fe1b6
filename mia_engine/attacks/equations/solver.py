"""Solving one model's sums for who is in them. Nothing here sees who really is."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from mia_engine.attacks.equations.budget import first_trees, way_to_solve
from mia_engine.attacks.equations.least_squares import Said
from mia_engine.attacks.equations.omitted import likeliest, omitted_settings
from mia_engine.attacks.equations.prior import Prior
from mia_engine.attacks.equations.propagation import rounds
from mia_engine.attacks.equations.system import Leaves, Noise, System
from mia_engine.attacks.equations.trial import Trial
from mia_engine.models.file.sums import Batch, Choice, Replay, UnreadError

_MOST_HELD_OUT = 200
# Where the equations contradict each other, these shares of the members are taken to be unlisted.
_LOST = (0, 0.005, 0.05, 0.5)
# How much more the equations may scatter than their noise allows.
_SCATTER = 3
# The rounds end once what is held out fits this many times worse than at its best.
_WORSE = 1.5
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Solution:
    """`log_odds` are what the file adds to each candidate's odds of being a member.

    They come from the first `trees` batches, under this `choice` of the settings that the file
    omits. `unexplained` is what they leave of the equations that were held out, as a share of what
    the prior leaves. Unless it is `settled`, the equations contradict each other whatever is
    allowed for. `first` is the first round's least squares.
    """

    log_odds: np.ndarray
    first: Said
    choice: Choice
    trees: int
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
    prior = Prior.of(replay, len(first.leaf), members, unlisted)
    if choice is None:
        choice = omitted_settings(replay, prior)
    tried = []
    for lost in _LOST:
        if lost and lost * prior.share < prior.missing:
            continue
        try:
            equations = _equations(replay, choice, prior.less(lost), quickly=quickly)
            solving = _rounds(*equations, choice, prior.less(lost), chances, known)
            tried.append(next(solving))
        except np.linalg.LinAlgError:
            continue
        if tried[-1].settled:
            return _until_worse(tried[-1], islice(solving, most_rounds and most_rounds - 1))
        del equations, solving  # They are large, and the next try makes its own.
    if not tried:
        raise UnreadError("Its equations could not be solved.")
    return tried[-1]


def _until_worse(first: Solution, later: Iterator[Solution]) -> Solution:
    kept, least = first, first.unexplained
    for one in later:
        if not one.unexplained <= _WORSE * least + _NEGLIGIBLE:
            break
        kept, least = one, min(least, one.unexplained)
    return kept


def _rounds(
    system: System,
    held: System,
    trees: int,
    choice: Choice,
    prior: Prior,
    chances: np.ndarray | None,
    known: Batch | None,
) -> Iterator[Solution]:
    records = system.terms.shape[1]
    if known:
        system = System.joined([system, Leaves.of(known).independent(Prior(0), Noise(1e-6))])
    chances = np.full(records, prior.share) if chances is None else chances.clip(1e-4, 1 - 1e-4)
    step, most, iterated = way_to_solve(system)

    def left(chances: np.ndarray) -> float:
        squares = held.left_by(chances + prior.missing) ** 2
        return float((squares / (held.noise + prior.variance)).sum()) + 1e-9

    first, settled = None, False
    for evidence, found in islice(rounds(step, prior, chances), most):
        if first is None:
            first, settled = found, _is_settled(system, found, prior)
        unexplained = left(expit(logit(chances) + evidence)) / left(chances)
        yield Solution(evidence, first, choice, trees, unexplained, settled, iterated)


def _equations(
    replay: Replay, choice: Choice, prior: Prior, *, quickly: bool
) -> tuple[System, System, int]:
    """The equations to solve, those that are held out, and how many trees they come from."""
    noise = Trial.of(replay, choice, prior).noise()
    each = (Leaves.of(one).independent(prior, noise) for one in replay.batches(choice))
    trees = first_trees(each, quickly=quickly)
    system = System.joined(trees)
    equations, records = system.terms.shape
    if not equations:
        raise UnreadError("None of its sums could be matched to these records.")
    # The more equations there are, the less the listed records can stand in for the unlisted.
    system = system.with_more_noise(prior.blur * np.clip((equations / records / 4) ** 2, 0.03, 1))
    held = np.random.default_rng(0).permutation(equations) < min(_MOST_HELD_OUT, equations // 25)
    # Where every total is 0, as in an ONNX export, only the number of members sets the scale.
    total = Batch(
        np.zeros(records, int),
        np.ones((records, 1)),
        np.array([[prior.mean * records]]),
        np.sqrt(prior.variance * records),
        ("count",),
    )
    solved = System.joined([system.take(~held), Leaves.of(total).independent(Prior(0), Noise())])
    return solved, system.take(held), len(trees)


def _is_settled(system: System, found: Said, prior: Prior) -> bool:
    """Whether the equations, and what they say of the records, scatter as their noise allows."""
    of_equations = np.mean(system.left_by(found.best) ** 2 / system.noise)
    of_records = np.mean((found.said - prior.mean) ** 2 / (found.doubt + prior.variance))
    return bool(max(of_equations, of_records) < _SCATTER)
