"""What a result says of the columns that carry a synthetic table's leak. It names no value."""

from typing import Literal

from mia_engine.review.result.part import Count, Part, Share
from mia_engine.review.result.repair import Found
from mia_engine.synthesis.mend.settings import Kind, MendSettings


class Leak(Part):
    """What the quick attacks make of one form of the table, and how useful that is.

    `found` is None where the records are too few to measure it. `pairs` is as in `Fidelity`.
    """

    auc: Share
    found: Found | None
    pairs: Share


class Changed(Leak):
    """The same, once one column is changed. `to` is as in the spec's `mend`."""

    kind: Kind
    to: str


class RareValues(Part):
    """The shares of the `found` members and of the `non_members` whose value in a column is in the
    synthetic table, though at most so many `people` have it."""

    people: Count
    found: Share
    non_members: Share


class Carrier(Part):
    """One column, and what each change to it alone would do."""

    column: str
    holds: Literal["numbers", "dates", "categories"]
    changes: list[Changed]
    rare: RareValues | None = None


class Rung(Leak):
    """A mend that is worth trying. Its figures are of the records on which mends are chosen."""

    drop: list[str]
    round: list[str]
    pool: list[str]

    @property
    def mend(self) -> MendSettings:
        return MendSettings(drop=tuple(self.drop), round=tuple(self.round), pool=tuple(self.pool))


class Carriers(Part):
    """The `columns` that matter most, the first most of all, beside the table `as_it_is`.

    Members are found at the rate `fpr`, with no shadows, among so many `records`: all of them, or
    else a sample. The `ladder` goes from a mild mend to a strong one.
    """

    fpr: Share
    records: Count
    as_it_is: Leak
    columns: list[Carrier]
    ladder: list[Rung] = []
