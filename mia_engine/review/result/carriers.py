"""What a result says of the columns that carry a synthetic table's leak. It names no value."""

from mia_engine.review.result.part import Count, Part, Share
from mia_engine.review.result.repair import Found
from mia_engine.synthesis.mend.settings import Kind, MendSettings


class Leak(Part):
    """The most that the attacks without shadows make of one form of the table, and its `likeness`.

    That is the mean over pairs of columns. `found` is None where the records are too few for it.
    """

    auc: Share
    found: Found | None
    likeness: Share


class Changed(Leak):
    """The same, once one column is changed. `to` is as in the spec's `mend`."""

    kind: Kind
    to: str


class RareValues(Part):
    """Who has a value of one column that is in the table, though at most so many `people` have it.

    These are shares: of the members who are `found`, and of the `non_members`.
    """

    people: Count
    found: Share
    non_members: Share


class Carrier(Part):
    """One column, and what each change to it alone would do."""

    column: str
    changes: list[Changed]
    rare: RareValues | None = None


class Rung(Part):
    """A mend that is worth trying, in the keys of the spec's `mend`."""

    drop: list[str]
    round: list[str]
    pool: list[str]
    close: Share = 0.0

    @property
    def mend(self) -> MendSettings:
        return MendSettings.model_validate(self.model_dump(include=set(Rung.model_fields)))


class Carriers(Part):
    """The `columns` that matter most, the first most of all, beside the table `as_it_is`.

    Members are found at the rate `fpr`. The `ladder` goes from a mild mend to a strong one.
    """

    fpr: Share
    as_it_is: Leak
    columns: list[Carrier]
    ladder: list[Rung] = []
