"""What a result says of a repaired model or a mended table. Usefulness is by measure."""

from typing import Literal

from mia_engine.review.result.part import Count, Interval, Part, Share
from mia_engine.review.result.table_measures import Copies


class Found(Part):
    """The share of some members that an attack finds, and its 95% interval."""

    value: Share
    interval: Interval


class GroupUse(Part):
    """How useful the model was and is for one group, on this many `non_members`."""

    column: str
    group: str
    non_members: Count
    before: dict[str, float]
    after: dict[str, float]


class Planted(Part):
    """So many canaries of one kind, in twins of the model. `found` is by rate of false alarms."""

    kind: Literal["mislabelled", "duplicated"]
    count: Count
    auc: Share
    found: dict[str, Found]


class Repair(Part):
    """The repaired model's `file`, and how it compares with the model that it replaces.

    The figures are of the records on which repairs are chosen, in an audit of those alone, and
    otherwise of the rest: so many `members` and `non_members`. `found` is by attack, and then by
    rate of false alarms. `change` has the interval of `after` less `before`. `missing` says why the
    owner's own training could not be repeated.

    A mended table's usefulness is of all the records, and has no intervals. It had `rows_before`,
    and its file lacks the columns that are `left_out` of the audit. `copies_before` are those that
    it held before its close rows were removed, if they were.
    """

    file: str
    sha256: str
    members: Count
    non_members: Count
    before: dict[str, float]
    after: dict[str, float]
    change: dict[str, tuple[float, float]]
    groups: list[GroupUse]
    found: dict[str, dict[str, Found]]
    canaries: list[Planted]
    missing: str = ""
    rows_before: Count | None = None
    copies_before: Copies | None = None
    left_out: list[str] = []
