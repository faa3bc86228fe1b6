"""The leak group by group."""

from collections.abc import Collection
from typing import Annotated, Self

from pydantic import Field, model_validator

from mia_engine.data.withheld import withheld_number
from mia_engine.review.result.part import Count, Interval, Part, Share


class Picked(Part):
    """How many of a group stand above an attack's overall threshold.

    `excess` is the share of its members less the share of its non-members, and its `interval` is
    corrected for all groups and attacks. A group with too few on one side has neither.
    `likely_lead` needs fewer non-members: it allows for chance among the members alone, and is
    given only where a test shows that they lead.
    """

    attack: str
    members: Count
    non_members: Count
    excess: Annotated[float, Field(ge=-1, le=1)] | None
    interval: Interval | None
    likely_lead: Share = 0.0

    @property
    def at_least(self) -> float:
        return self.interval[0] if self.interval else -1.0


class Group(Part):
    """The leak in one group of records. A `small` one has no AUC. `group` is safe to print.

    `picked` is keyed by the share of false alarms, and is for the attack that shows the most.
    Where shadow attacks ran too, `picked_from_answers` is the same for the others alone. Where an
    attack on the model's file took either place, `runners_up` has those that it displaced.
    """

    column: str
    group: str
    members: Count
    non_members: Count
    flagged: bool
    above_rest: bool
    small: bool
    auc: Share = 0.5
    auc_interval: Interval = (0.0, 1.0)
    p_value: Share = 1.0
    picked: dict[str, Picked] = {}
    picked_from_answers: dict[str, Picked] | None = None
    runners_up: dict[str, list[Picked]] = {}
    # The attacks that show its leak. Earlier releases did not say.
    flagged_by: list[str] = []
    # Whether, flagged, its members are easier to predict than its non-members without the model.
    differs: bool = False

    @model_validator(mode="after")
    def _measured(self) -> Self:
        if not self.small and not {"auc", "auc_interval", "p_value"} <= self.model_fields_set:
            raise ValueError("a figure is missing")
        return self

    @property
    def leaks(self) -> bool:
        return self.flagged and not self.differs

    @property
    def leaks_more(self) -> bool:
        return self.above_rest and not self.differs

    @property
    def withheld(self) -> bool:
        """Whether a number stands for its value. Another run's number may stand for another."""
        return withheld_number(self.group) is not None

    def picked_at(self, fpr: float, among: Collection[str] | None = None) -> Picked | None:
        """The strongest stored pick by one of the attacks `among`, or by any attack."""
        rate = str(fpr)
        stored = [self.picked.get(rate), (self.picked_from_answers or {}).get(rate)]
        stored += self.runners_up.get(rate, [])
        counted = [one for one in stored if one and (among is None or one.attack in among)]
        return max(counted, key=self._strength, default=None)

    def is_flagged_by(self, among: Collection[str]) -> bool:
        """Whether one of these attacks shows a leak in it. If that is not known, any may have."""
        return self.flagged and (not self.flagged_by or any(a in among for a in self.flagged_by))

    def _strength(self, picked: Picked) -> float:
        """What is proven comes before what is only seen."""
        if picked.at_least > 0:
            return 1 + picked.at_least
        return picked.members / max(1, self.members) - picked.non_members / max(1, self.non_members)


class NotTested(Part):
    column: str
    reason: str


class Groups(Part):
    """The AUCs in `rows` are those of `attack`. `asked` are the columns that the user named.

    `unlisted` counts, by column, the groups that were tested, showed nothing, and have no row.
    `of_sample` has the groups again, under the attacks that scored only a sample, and within it.
    A tolerance is held to those too.
    """

    attack: str
    rows: list[Group]
    not_tested: list[NotTested] = []
    asked: list[str] = []
    unlisted: dict[str, Count] = {}
    of_sample: list[Group] = []

    @property
    def is_complete(self) -> bool:
        """The first release left columns out without a word, and stored no `picked`."""
        return "not_tested" in self.model_fields_set
