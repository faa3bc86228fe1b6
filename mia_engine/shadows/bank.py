"""A set of shadow models: who was in which, and their signals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mia_engine.data.records import AnsweredRecords
from mia_engine.metrics.curve import unit_ranks
from mia_engine.models.target import Target
from mia_engine.signals.defence import DefenceSettings
from mia_engine.signals.measures import ScoredSignals, scored_signals

# How many shadows are compared with the target.
COMPARED = 16


@dataclass(frozen=True)
class Shadows:
    """`member` has a row for each of the `models`, and a column for each audited record.

    Shadows by a guessed recipe have `blended` for their φ, and `models` by the likeliest recipe.
    """

    member: np.ndarray
    models: Sequence[Target]
    labels: np.ndarray | None
    training_size: int
    blended: np.ndarray | None = None

    @property
    def are_guessed(self) -> bool:
        return self.blended is not None

    def signals(self, shadow: int) -> ScoredSignals:
        """One shadow's signals. They are read one at a time, since together they can be large."""
        outputs = self.models[shadow].outputs(slice(self.member.shape[1]))
        return scored_signals(outputs, self.labels)

    @cached_property
    def phi(self) -> np.ndarray:
        if self.blended is not None:
            return self.blended
        return np.array([self.signals(at).phi for at in range(len(self.member))])

    @cached_property
    def scores(self) -> np.ndarray:
        """A row for each of the first shadows: its score on its members, and on the others."""
        compared = [(self.signals(at), inside) for at, inside in enumerate(self.member[:COMPARED])]
        return np.array([(one.score(inside), one.score(~inside)) for one, inside in compared])


def on_scale_of(target: np.ndarray, shadows: np.ndarray) -> np.ndarray:
    """Give each shadow's values the target's distribution, keeping their order.

    That takes out any difference in calibration or rounding, and never looks at membership.
    """
    ordered, last = np.sort(target), len(target) - 1
    return np.array(
        [ordered[np.minimum(last, unit_ranks(row) * len(row)).astype(int)] for row in shadows]
    )


def given_shadows(records: AnsweredRecords, defence: DefenceSettings) -> Shadows:
    """The shadows whose outputs the user brought."""
    member = np.array([inside for inside, _ in records.shadows])
    models = [Target.of_outputs(outputs, defence) for _, outputs in records.shadows]
    size = round(member.sum(axis=1).mean())
    return Shadows(member[:, : records.audited], models, records.labels, size)
