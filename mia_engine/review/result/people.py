"""What the attacks found of whole people, where rows share them."""

from typing import Literal

from mia_engine.review.result.attacks import Measured
from mia_engine.review.result.part import Count, Part


class PeopleVerdict(Part):
    """`attack` is the one that the summary quotes."""

    level: Literal["leak", "no-evidence", "inconclusive"]
    summary: str
    attack: str | None = None


class People(Part):
    """`members` and `non_members` count the people whose rows all lie on that side.

    Only they are judged, each by the mean of their rows' scores. Those means are comparable unless
    the `rows_differ`: that is, people have more rows on one side than on the other.
    """

    column: str
    members: Count
    non_members: Count
    on_both_sides: Count
    rows_differ: bool
    attacks: dict[str, Measured] = {}
    verdict: PeopleVerdict | None = None

    @property
    def judged(self) -> int:
        return self.members + self.non_members

    @property
    def total(self) -> int:
        return self.judged + self.on_both_sides
