"""The membership game, against a kernel machine that reads handwriting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mia_engine.core.wording import number, number_with, percent
from mia_engine.metrics.threshold import Accusations
from mia_engine.present.figures import style
from mia_engine.present.lessons.digits import digits, of_true_class, one_hot, similarity
from mia_engine.present.lessons.view import View, figure

MEMBERS = 300
MEMBER = np.arange(2 * MEMBERS) < MEMBERS
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_SHARPNESS = 0.3
_EDGES = np.linspace(0, 1, 21)
# Another threshold is pointed out if its advantage is higher by this much.
_WORTH_MOVING = 0.05


@dataclass(frozen=True)
class Card:
    """One turn of the game."""

    image: np.ndarray
    label: int
    confidence: float
    member: bool


@cache
def _spectrum() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    images, labels = digits()
    kernel = similarity(images[: 2 * MEMBERS], images[:MEMBERS], _SHARPNESS)
    values, vectors = np.linalg.eigh(kernel[:MEMBERS])
    return values, kernel @ vectors, vectors.T @ one_hot(labels[:MEMBERS])


@cache
def answers(rounds: int) -> tuple[np.ndarray, np.ndarray]:
    """Each record's confidence in its true digit, and whether the model reads it right."""
    values, projected, targets = _spectrum()
    # Gradient descent on squared error has this closed form, so any round costs the same.
    learned = 1 - (1 - values / values.max()) ** rounds
    votes = np.maximum(projected @ (targets * (learned / values)[:, None]), 1e-9)
    labels = digits()[1][: 2 * MEMBERS]
    return of_true_class(votes, labels) / votes.sum(1), votes.argmax(1) == labels


def deal(rounds: int, game: int, turn: int) -> Card:
    """Deal a member or a non-member by a fair coin, so past cards say nothing of the next."""
    at = np.random.default_rng([game, turn]).integers(2 * MEMBERS)
    images, labels = digits()
    return Card(images[at], int(labels[at]), float(answers(rounds)[0][at]), bool(MEMBER[at]))


def score(rounds: int, game: int, guesses: Sequence[bool]) -> dict[str, str]:
    """The player's figures. There is no advantage until both kinds of card have come up."""
    member = np.array([deal(rounds, game, turn).member for turn in range(len(guesses))], bool)
    made = Accusations.of(member, np.array(guesses, bool))
    facts = {
        "caught": f"{made.caught} of {made.members}",
        "accused": f"{made.wrongly_accused} of {made.non_members}",
        "advantage": "–",
    }
    if made.members and made.non_members:
        facts["advantage"] = number_with(made.advantage, made.advantage_interval())
    return facts


def measure(rounds: int, threshold: float) -> Accusations:
    return Accusations.of(MEMBER, answers(rounds)[0] >= threshold)


def view(rounds: int, threshold: float) -> View:
    confidence, right = answers(rounds)
    made = measure(rounds, threshold)
    others = {one: measure(rounds, one).advantage for one in THRESHOLDS}
    best = max(others, key=others.__getitem__)
    findings = ["beats_guessing" if made.advantage_interval()[0] > 0 else "guessing"]
    if others[best] - made.advantage > _WORTH_MOVING:
        findings.append("misplaced")
    middles = (_EDGES[1:] + _EDGES[:-1]) / 2
    groups = (("Non-members", ~MEMBER, style.NON_MEMBER), ("Members", MEMBER, style.MEMBER))
    counts = {name: np.histogram(confidence[group], _EDGES)[0] for name, group, _ in groups}
    bars = [style.bars(middles, counts[name], name, colour) for name, _, colour in groups]
    accused = style.shade(threshold, 1, style.faded(style.ACCENT, 0.12))
    return View(
        figure(
            bars,
            style.axis("The model's confidence in the true digit", tickformat=".0%", range=[0, 1]),
            style.axis("Records"),
            shapes=[accused, style.upright(threshold)],
            bargap=0.15,
        ),
        {"confidence": middles, **counts},
        {
            "members": str(MEMBERS),
            "tpr": percent(made.tpr),
            "fpr": percent(made.fpr),
            "advantage": number_with(made.advantage, made.advantage_interval()),
            "plain_advantage": number(made.advantage),
            "accuracy": percent(right[~MEMBER].mean()),
            "best_threshold": percent(best),
            "best_advantage": number(others[best]),
        },
        findings,
    )
