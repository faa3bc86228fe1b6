"""What an attack declares, what it is given, and what it returns."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.settings import Settings
from mia_engine.data.records import Records
from mia_engine.metrics.curve import unit_ranks
from mia_engine.models.capability import KINDS, Capability


class Knowledge(Enum):
    """What the attacker is assumed to have, besides the suspect's record. The least comes first."""

    LABELS = "Only the model's labels"
    ANSWERS = "Only the model's answers"
    EXAMPLES = "The answers, and similar data, such as the other candidates"
    RECIPE = "The answers, the other candidates, and how the model was trained"
    FILE = "The model's file"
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
    """An entry of the catalogue. `own_needs` and `seconds` take the attack's settings."""

    name: str
    title: str
    summary: str
    settings: type[Settings]
    run: Callable[[Evidence, Any], Scores]
    own_needs: Callable[[Any], set[Capability]] = lambda _: set()
    # A rough guess at the wall time, without the shadows that attacks share.
    seconds: Callable[[Any, Size], float] = lambda _, size: 0.2 + 2e-6 * size.records
    knows: Knowledge = Knowledge.RECIPE
    # Its line in every figure. Attacks that are near in colour differ in their dashes.
    colour: str = "#8a8fa3"
    dash: str = "solid"
    # Its settings that the user must fill in, each with the message for when they have not.
    needs_input: Mapping[str, str] = field(default_factory=dict)
    # Raises an InputError if its settings do not suit the records, before any training.
    check: Callable[[Any, Records], object] = lambda _settings, _records: None
    # The model's settings that choosing it implies, where the model has them.
    model_changes: Mapping[str, Any] = field(default_factory=dict)
    # Its scores under each indicator that suits it, for a likelihood-ratio attack.
    indicators: Callable[[Evidence, Any], dict[str, Scores]] | None = None
    # Whether studies set it beside the shadow attacks, as the simplest that there is.
    baseline: bool = False
    # A slow attack adds little to a shadow attack, so it is left out when defences are tried.
    slow: bool = False
    # Its settings for a trial of a defence that hides the scores, if it was made for those.
    against_hidden_scores: Mapping[str, Any] | None = None
    # Whether it is the one to run for its rung of the ladder of access.
    leads: bool = False
    # Slow imports of its tasks, which a waiting dashboard does beforehand.
    imports: tuple[str, ...] = ()
    # Whether it gives a provisional figure from the first shadows.
    reads_early: bool = False
    # The settings that make it quick enough for that.
    early_settings: Mapping[str, Any] = field(default_factory=dict)
    # Whether it may learn from the membership of half of the records, to score the other half.
    cross_fitted: bool = False
    # Whether it searches many subsets of the records, and so has a plot of them.
    searches_subsets: bool = False
    # Whether it also works on a generative model, though it does not need one.
    suits_any_model: bool = False
    # Whether it also works on a synthetic table, though it does not need one.
    suits_tables: bool = False
    # What stands in place of its `summary` there.
    table_summary: str = ""
    # The attacks whose scores it finds in `Evidence.earlier`, where the audit has them.
    builds_on: tuple[str, ...] = ()

    def summary_for(self, *, of_a_table: bool) -> str:
        return (of_a_table and self.table_summary) or self.summary

    def is_of_the_kind(self, met: Set[Capability]) -> bool:
        """Whether it is meant for this kind: a model that predicts or generates, or a table."""
        return self.needs(self.settings()) & KINDS <= met

    def needs(self, settings: Any) -> set[Capability]:
        """Its `own_needs`, and a model that predicts a label unless it says otherwise."""
        own = self.own_needs(settings)
        if self.suits_tables or Capability.TABLE in own:
            return own
        any_model = self.suits_any_model or Capability.TOKENS in own
        return own | {Capability.ANY_MODEL} | (set() if any_model else {Capability.LABELS})


def ranked_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Put scores that come from different classifiers on one scale."""
    ranks = np.empty(len(values))
    for group in np.unique(groups):
        ranks[groups == group] = unit_ranks(values[groups == group])
    return ranks
