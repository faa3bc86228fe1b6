"""What an attack declares, what it is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

import numpy as np

from mia_engine.metrics.curve import unit_ranks
from mia_engine.settings import Settings

if TYPE_CHECKING:
    from mia_engine.attacks.evidence import Evidence


class Need(Enum):
    """What an attack cannot do without. The value says why it is greyed out."""

    OUTPUTS = "It needs the model's outputs, and the file has only a loss."
    CLASSIFIER = "It needs a classifier, and this model predicts a number."
    GRADIENTS = "It needs input gradients, which only our own mlp and cnn have."
    COLLUSION = "It needs an mlp or a cnn that is trained here, since it changes the training."
    QUERIES = "It asks the model about altered rows of a table, so it needs the model and a table."
    SHADOWS = "It needs shadow models: a recipe to train them by, or your own shadows' outputs."
    OWN_SHADOWS = "It trains shadow models of its own, so it needs a recipe for the model."
    NETWORK = "Its indicator queries stored weights, which only a neural network (mlp or cnn) has."
    POOL = "It needs records set aside for the attacker. With your own split, set data.subjects."


def obstacle(needs: set[Need], met: set[Need]) -> str | None:
    return next((need.value for need in Need if need in needs - met), None)


class Knowledge(Enum):
    """What the attacker is assumed to have, besides the suspect's record. The least comes first."""

    ANSWERS = "Only the model's answers"
    EXAMPLES = "The answers, and some known members and non-members"
    RECIPE = "The answers, similar data, and how the model was trained"
    INSIDE = "A hand in the training itself"


@dataclass(frozen=True)
class Size:
    """What an attack's time depends on. `model_seconds` is the training of one model."""

    records: int
    members: int
    classes: int
    shadows: int
    model_seconds: float
    workers: int


@dataclass(frozen=True)
class Scores:
    """A score for each audited record; higher means "member".

    A cross-fitted attack gives each record's `half`, and one with a rule of its own gives those
    whom it has `accused`, with `rule_half` if only that rule is cross-fitted. `figures` join the
    result's JSON; `details` (JSON values) and `arrays` are kept for the attack's own views.
    """

    values: np.ndarray
    half: np.ndarray | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    accused: np.ndarray | None = None
    rule_half: np.ndarray | None = None


@dataclass(frozen=True)
class Attack:
    """An entry of the catalogue. `needs` and `seconds` take the attack's settings."""

    name: str
    title: str
    summary: str
    settings: type[Settings]
    run: Callable[[Evidence, Any], Scores]
    needs: Callable[[Any], set[Need]] = lambda _: set()
    # A rough guess at the wall time, without the shadows that attacks share.
    seconds: Callable[[Any, Size], float] = lambda _, size: 0.2 + 2e-6 * size.records
    knows: Knowledge = Knowledge.RECIPE


def ranked_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Put scores that come from different classifiers on one scale."""
    ranks = np.empty(len(values))
    for group in np.unique(groups):
        ranks[groups == group] = unit_ranks(values[groups == group])
    return ranks
