"""Three measures of a synthetic table: its copies, its risks and its usefulness.

They name columns, and never a cell's value.
"""

from typing import Literal

from mia_engine.review.result.part import Count, Interval, Part, Share

_ALTERED_LEVEL = 0.03


class Matched(Part):
    """How many `members` and `non_members` have one kind of copy. The members' fill `rows`.

    `chance` is the share of members that the control says would have one anyway, and `excess` the
    share beyond that. The `p_value` also weighs how unusual each copied record is, so a few copies
    can be `beyond_chance` while the interval of their share still holds 0.
    """

    members: Count
    non_members: Count
    rows: Count
    chance: Share
    excess: float
    interval: Interval
    p_value: Share
    beyond_chance: bool


class Copies(Part):
    """The copies of so many `members` and `non_members`, among so many synthetic `rows`.

    The `near` copies include the `exact` ones. With no rows held back, the `control` is how often
    the real records match each other. Where near matches are common, that overstates their chance.
    """

    members: Count
    non_members: Count
    rows: Count
    control: Literal["non-members", "each-other"]
    exact: Matched
    near: Matched
    # Of whether the records that most seem to have an altered copy are members.
    altered_p_value: Share | None = None

    @property
    def beyond_chance(self) -> bool:
        """Whether the table holds more copies of members than chance explains."""
        return self.exact.beyond_chance or self.near.beyond_chance

    @property
    def may_be_altered(self) -> bool:
        """Whether it seems to hold copies that are altered too much to be counted as near ones."""
        lead = self.altered_p_value is not None and self.altered_p_value <= _ALTERED_LEVEL
        return lead and not self.beyond_chance


class Risk(Part):
    """How often so many `attacks` on members succeed, and so many `control_attacks` on non-members.

    `risk` is (members_rate − control_rate) / (1 − control_rate). It and its 95% interval are cut
    off at 0.
    """

    attacks: Count
    control_attacks: Count
    members_rate: Share
    control_rate: Share
    risk: Share
    interval: Interval

    @property
    def is_shown(self) -> bool:
        """Whether its interval rules out that members run no more risk than others."""
        return self.interval[0] > 0


class Inference(Risk):
    """The risk that one `column` is guessed from the others."""

    column: str


class Risks(Part):
    """Singling out (`univariate` and `multivariate`), `linkability` and `inference`.

    The table has so many `rows`. Singling out is tried among so many `records` of each group. If
    those are fewer than the `members`, it misses the members left out, and its risk is too low by
    about that ratio. The `halves` are the two sets of columns to be linked. `inference` starts with
    the column whose interval begins highest, and its intervals hold for all columns at once.
    `skipped` says why a risk is absent, under its field's name.
    """

    members: Count = 0
    records: Count
    rows: Count
    univariate: Risk | None = None
    multivariate: Risk | None = None
    linkability: Risk | None = None
    halves: tuple[list[str], list[str]] | None = None
    inference: list[Inference] = []
    skipped: dict[str, str] = {}

    @property
    def worst_inference(self) -> Inference | None:
        return self.inference[0] if self.inference else None


class Likeness(Part):
    """1 − the total variation from the members, in one or two `columns`.

    `real` is what as many fresh real rows would reach.
    """

    columns: list[str]
    synthetic: Share
    real: Share


class Prediction(Part):
    """How well the `label` is predicted for `tested` non-members, by a model that learnt from
    `synthetic_rows` of the table, and by one that learnt from `real_rows` of the members.
    """

    label: str
    measure: Literal["auc", "r2"]
    synthetic: float
    real: float
    synthetic_rows: Count
    real_rows: Count
    tested: Count


class Fidelity(Part):
    """How like so many `members` so many synthetic `rows` are, from 0 to 1.

    `margins` is the mean likeness of the `columns`, the furthest below `real` first. `pairs` is the
    mean over `pairs_compared` pairs of columns, each weighted by how strongly its real columns are
    related, or else the one column's. A column that is `absent` from the table has a likeness of 0,
    as have its pairs. `no_prediction` says why a label gave no `prediction`.
    """

    members: Count
    rows: Count
    margins: Share
    real_margins: Share
    pairs: Share
    real_pairs: Share
    pairs_compared: Count
    columns: list[Likeness]
    worst_pairs: list[Likeness]
    absent: list[str] = []
    prediction: Prediction | None = None
    no_prediction: str = ""
