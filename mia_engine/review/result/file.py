"""What a result says of the model's file. No value of a record is ever stored here."""

from typing import Literal

from mia_engine.review.result.part import Count, Interval, Part, Share


class PartRead(Part):
    """One part of the file, and what it `holds` of the training rows.

    `why` says why it was not `read`. It keeps this many `values` of the records, and for
    `members_named` of the members, one of those is a value that no other audited record has.
    For `members_copied` of those, that value is their whole row.
    """

    name: str
    read: bool
    holds: str
    why: str = ""
    values: Count = 0
    members_named: Count = 0
    members_copied: Count = 0


class Coverage(Part):
    """The share of the listed members found, when the attacker's list has only some members."""

    listed: Share
    fpr: Share
    tpr: Share | None
    tpr_interval: Interval | None


class Fit(Part):
    """Whether the file's sums are those of the train file.

    `unexplained` is what the members leave of the sums, where 0 is exact and 1 is as much as other
    records would leave. `trained_on` is the number of training rows that the file shows.
    """

    fits: Literal["yes", "partly", "no", "unknown"]
    unexplained: float | None = None
    trained_on: Count | None = None


class SecretFound(Part):
    """For how many `members` a column is `right` by the file, and `guessed` without it."""

    column: str
    members: Count
    right: Share
    right_interval: Interval
    guessed: Share
    guessed_interval: Interval
    note: str = ""


class _Attacked(Part):
    """The attacker held the file and a list of this many `members` and `non_members`.

    `settings` are those that the file omits and the equations showed, and `notes` say what was
    assumed, sampled or left out.
    """

    members: Count = 0
    non_members: Count = 0
    coverage: list[Coverage] = []
    fit: Fit | None = None
    secret: SecretFound | None = None
    settings: dict[str, str] = {}
    notes: list[str] = []


class PartLearnt(Part):
    """Those fields of a `PartRead` that one attack learnt."""

    why: str = ""
    values: Count = 0
    members_named: Count = 0
    members_copied: Count = 0


class Learnt(_Attacked):
    """What one attack learnt of the file, and of its `parts` by name."""

    parts: dict[str, PartLearnt] = {}


class FileRead(_Attacked):
    """Every part of the file, and all that the attacks learnt of it."""

    parts: list[PartRead]

    @property
    def unread(self) -> list[PartRead]:
        return [one for one in self.parts if not one.read]

    @property
    def most_telling(self) -> PartRead | None:
        """The part whose values single out the most members."""
        return max(self.parts, key=lambda one: (one.members_named, one.values), default=None)
