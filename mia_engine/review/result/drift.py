"""How the two groups differ, and what is left of an attack once that is allowed for."""

from statistics import NormalDist
from typing import Annotated, Literal

from pydantic import Field

from mia_engine.data.settings import Drawn
from mia_engine.review.result.part import Count, Interval, Part, Share

_LEAST_OVERLAP = 0.2


class Drift(Part):
    """The check on a split that we did not draw. It is `checked` if the records have columns.

    The groups `differ` if a blind baseline fired, before matching or after it. `overlap` is the
    share of membership that the records leave unexplained. Each of the `split_columns` gives
    membership away alone; matching has such columns `set_aside`. The rows are `bunched`
    if they seem to share people whom no column names.
    """

    drawn: Drawn
    checked: bool
    differ: bool
    overlap: Share
    split_columns: list[str] = []
    set_aside: list[str] = []
    columns_before_matching: list[str] = []
    bunched: bool = False

    @property
    def barely_overlap(self) -> bool:
        return self.differ and (self.overlap < _LEAST_OVERLAP or bool(self.split_columns))

    @property
    def is_unknowable(self) -> bool:
        """Whether the groups are from different times, with nothing to show what changed."""
        return self.drawn == "by-time" and not self.checked

    @property
    def is_trusted(self) -> bool:
        """Whether the groups are said to be random, and nothing contradicts that."""
        return self.drawn == "random" and not self.differ

    @property
    def rules_out_a_finding(self) -> bool:
        return self.barely_overlap or self.is_unknowable


class Hidden(Part):
    """Sizes of a difference that the records do not show.

    Each is the share that it explains of what is left of both the scores and membership.
    """

    allowed_for: Share
    undoes: Share


class Remainder(Part):
    """One adjusted test. `excess` is the members' lead in rank, or in their share of the top.

    `correlation` is the same lead as a partial correlation between score and membership, and
    `hidden` is how much of that a difference which the records do not show might give.
    `p_value_hidden` tests for more than that. A cross-fitted attack is tested in two `parts`.
    """

    excess: float
    interval: Interval
    p_value: Share
    p_value_hidden: Share
    correlation: float
    correlation_error: Annotated[float, Field(gt=0)]
    hidden: Annotated[float, Field(ge=0)]
    parts: Literal[1, 2]

    def undone_by(self, alpha: float) -> float:
        """The least hidden correlation at which this test fails at level `alpha`."""
        errors = -NormalDist().inv_cdf(alpha / self.parts)
        return max(0.0, self.correlation - errors * self.correlation_error)


class Adjusted(Part):
    """An attack's figures with the records' looks and difficulty allowed for.

    For the rates, each non-member is weighted by its odds of being a member, which leaves
    `effective_non_members` of them.
    """

    tests: dict[str, Remainder]
    tpr_at_fpr: dict[str, Share | None]
    tpr_at_fpr_interval: dict[str, Interval | None]
    effective_non_members: Count
