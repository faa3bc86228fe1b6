"""What a reviewer says and decides about a run. None of it changes the run's own figures."""

from collections.abc import Iterable, Mapping
from datetime import date
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from mia_engine.core.errors import InputError
from mia_engine.core.settings import Settings, setting, unknown
from mia_engine.spec.drafts import Draft, from_keys, merged, validated
from mia_engine.spec.sections import GroupSettings, ToleranceSettings

RELEASES = {
    "unstated": "Not stated",
    "internal": "Used in house only",
    "served": "Its answers are served to others",
    "published": "Its file is shared or published",
}
DATES = ("decided_on", "next_review")
_SECTIONS: dict[str, type[Settings]] = {"tolerance": ToleranceSettings, "groups": GroupSettings}
_LONGEST = dict.fromkeys(("purpose", "recipients"), 1000) | {"notes": 10_000}
_LONGEST |= dict.fromkeys(("conditions", "measures", "remaining_risk"), 2000)
_LONGEST_OTHERWISE = 200
_USUAL_TOLERANCE = 0.05


class Review(Settings):
    """`tolerance` and `groups` start as the run's own."""

    title: str = setting("", "The run's name, and the report's title.")
    purpose: str = setting("", "What the model and this review are for.", form="lines")
    owner: str = setting("", "Who answers for the model.")
    model_name: str = setting("", "Runs with the same one form the model's history.")
    model_version: str = setting("", "Which version of the model this run audited.")
    data_kinds: str = setting(
        "", "The kinds of personal data that it was trained on.", label="Kinds of data"
    )
    release: Literal["unstated", "internal", "served", "published"] = setting(
        "unstated",
        "How the model will be released. If it is internal or served, attacks that need its file "
        "do not count. If it is published, all of its file must be read, and the tolerance must "
        "hold against an attacker who knows the recipe that the file shows.",
    )
    measure: Literal["auto", "auc", "log-loss", "calibration", "accuracy", "r2", "likeness"] = (
        setting(
            "auto",
            "What repairs, mends and defences are ranked by. With auto: the AUC for classes, "
            "R² for a number, and likeness for a synthetic table.",
            label="Usefulness is measured by",
        )
    )
    dpia: str = setting(
        "", "The reference of its data protection impact assessment.", label="DPIA reference"
    )
    recipients: str = setting("", "Who is given the model, or its answers.", form="lines")
    measures: str = setting(
        "", "What has been done to lower the risk.", form="lines", label="Measures taken"
    )
    remaining_risk: str = setting(
        "", "The risk to people that is left after those measures, in your words.", form="lines"
    )
    min_cell: int = setting(
        10,
        "A report names no group of fewer people than this, and gives no such count. The holder's "
        "copy has them.",
        stops=(1, 3, 5, 10, 11, 15, 20, 25, 30, 50, 100),
        high=10_000,
        label="Smallest count in a report",
    )
    prior: float = setting(
        0.5,
        "The share of an attacker's suspects who really are members.",
        stops=(0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9),
        low=1e-6,
        high=0.999,
        form="share",
        label="Members among the suspects",
    )
    decision: str = setting(
        "",
        "What was decided, in your own words.",
        examples=("Approved", "Approved with conditions", "Deferred", "Rejected"),
    )
    conditions: str = setting("", "What must hold for the decision to stand.", form="lines")
    decided_by: str = setting("", "Who made the decision.")
    decided_on: str = setting("", "When, as 2030-01-31. A new decision is dated today.")
    next_review: str = setting("", "When the model is due for its next review.")
    notes: str = setting("", "Anything else that the file should hold.", form="lines")
    tolerance: ToleranceSettings = Field(default_factory=ToleranceSettings)
    groups: GroupSettings = Field(default_factory=GroupSettings)

    @field_validator("*")
    @classmethod
    def _trimmed(cls, value: Any, info: Any) -> Any:
        most = _LONGEST.get(info.field_name, _LONGEST_OTHERWISE)
        if isinstance(value, str) and len(value) > most:
            raise ValueError(f"it must have at most {most:,} characters")
        return value.strip() if isinstance(value, str) else value

    @field_validator(*DATES)
    @classmethod
    def _a_date(cls, typed: str) -> str:
        return _iso_date(typed.strip()) if typed.strip() else ""

    @classmethod
    def of(cls, spec: Draft, changes: Iterable[tuple[str, Any]]) -> Self:
        """A run's own settings, with each of these dotted keys changed in turn."""
        typed = [(key_of(key), value) for key, value in changes]
        draft = merged({name: spec.get(name, {}) for name in _SECTIONS}, from_keys(typed))
        problems: list[str] = []
        parts = {
            one: validated(one, kind, draft.pop(one), problems) for one, kind in _SECTIONS.items()
        }
        review = validated("", cls, draft, problems)
        if problems:
            raise InputError("\n".join(problems))
        return review.model_copy(update=parts)

    def by_key(self) -> dict[str, Any]:
        """Every value, as JSON, under its dotted key."""
        own = self.model_dump(mode="json")
        parts = {f"{one}.{key}": value for one in _SECTIONS for key, value in own.pop(one).items()}
        return own | parts

    def date_for(self, decision: str) -> str:
        """The date that goes with a new decision: today, unless one was entered ahead of it."""
        entered = "" if self.decision else self.decided_on
        return (entered or date.today().isoformat()) if decision else ""

    def check_dates(self) -> None:
        """Refuse a next review before the decision. Reading a review never asks this."""
        if self.next_review and self.next_review < self.decided_on:
            raise InputError(
                f"The next review, on {self.next_review}, would come before the decision, on "
                f"{self.decided_on}."
            )

    def policy(self, tpr: float | None = None) -> ToleranceSettings:
        """What defences are tried against: this tolerance or the usual one, for this release."""
        tpr = tpr or self.tolerance.tpr or _USUAL_TOLERANCE
        return self.tolerance.model_copy(update={"tpr": tpr, "attacker": self.attacker})

    def for_trials(self, tolerance: ToleranceSettings) -> Self:
        """This review with the tolerance that defences or repairs are tried against."""
        if self.release == "published":
            # The trials are given the release too, and who attacks its file follows from that.
            tolerance = tolerance.model_copy(update={"attacker": self.tolerance.attacker})
        return self.model_copy(update={"tolerance": tolerance})

    def at_rate(self, fpr: float) -> Self:
        """This review at another rate of false alarms, at which its tolerance says nothing."""
        limit = self.tolerance.model_copy(update={"tpr": 0, "own_share": 0, "fpr": fpr})
        return self if fpr == self.tolerance.fpr else self.model_copy(update={"tolerance": limit})

    @property
    def attacker(self) -> Literal["any", "answers", "recipe"]:
        """Whom the tolerance must hold against. Whoever has a model's file can read its recipe."""
        return "recipe" if self.release == "published" else self.tolerance.attacker

    @property
    def keeps_the_file(self) -> bool:
        """Whether nobody outside is given the model's file."""
        return self.release in ("internal", "served")

    @property
    def model_title(self) -> str:
        """The model's name with its version, if it has a name."""
        version = f", version {self.model_version}" if self.model_version else ""
        return self.model_name and self.model_name + version

    @property
    def has_prior(self) -> bool:
        """Whether the reviewer chose the prior."""
        return "prior" in self.model_fields_set


KEYS = tuple(Review().by_key())


def key_of(typed: str) -> str:
    key = typed.strip().lower().replace("-", "_")
    if key.startswith(("data.", "model.", "shadows.")) and key not in (
        "model.name",
        "model.version",
    ):
        raise InputError(f"'{key}' belongs to the audit, not its review. Audit it again with that.")
    if key not in KEYS:
        raise InputError(unknown("key", typed, KEYS))
    return key


def take_review(draft: Draft) -> tuple[Draft, dict[str, Any]]:
    """Part a launch's settings into those of its spec, and the checked keys of its review."""
    own = [key for key in KEYS if "." not in key]
    plain = (key for key, value in draft.items() if not isinstance(value, Mapping))
    # A near miss is taken too, so that its message suggests the right key.
    typed = [key for key in plain if key != "model" and get_close_matches(key, own, cutoff=0.75)]
    review = {key_of(key): draft[key] for key in typed}
    given = Review.of({}, review.items())
    decided_on = given.decided_on or Review().date_for(given.decision)
    given.model_copy(update={"decided_on": decided_on}).check_dates()
    return {key: value for key, value in draft.items() if key not in typed}, review


def _iso_date(typed: str) -> str:
    try:
        return date.fromisoformat(typed).isoformat()
    except ValueError:
        import pandas as pd

        from mia_engine.data.readers.dates import read_dates
        from mia_engine.data.readers.strings import TEXT

    found = read_dates(pd.Series([typed], dtype=TEXT))
    if found is None:
        raise ValueError("it must be a date, such as 2030-01-31")
    if found.ambiguous:
        raise ValueError("its day and month could be either way round. Write it as 2030-01-31")
    return f"{found.values.iloc[0]:%Y-%m-%d}"
