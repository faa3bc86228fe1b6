"""A run's review, stored beside it as the log of its changes. The run itself never changes."""

import getpass
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Self

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, Field, JsonValue

from mia_engine.core.errors import InputError
from mia_engine.core.home import atomic_write, file_lock
from mia_engine.review.assessment import Assessment, assess
from mia_engine.runs.folder import RunFolder
from mia_engine.spec.review import DATES, Review, key_of

REVIEW = "review.json"
_FORMAT = 1
_POLICY = ("tolerance.", "groups.", "release", "prior", "min_cell", "measure")


class Change(BaseModel, frozen=True):
    at: AwareDatetime
    by: Annotated[str, Field(max_length=320)]
    key: str
    value: JsonValue


class ReviewLog(BaseModel, frozen=True):
    """A review's `changes`, and the settings that were `tried` on the way to its run.

    `chosen_from` is how many had been tried when the run was kept among them.
    """

    format: Annotated[int, Field(ge=1)] = _FORMAT
    changes: list[Change] = []
    chosen_from: Annotated[int, Field(ge=0, le=10**6)] = 0
    tried: list[Annotated[str, Field(max_length=64)]] = []

    @property
    def values(self) -> dict[str, Any]:
        return {one.key: one.value for one in self.changes}

    @property
    def policy(self) -> "ReviewLog":
        """The part that says how a run is judged, and so goes to the runs made from it."""
        return self.only(*_POLICY)

    def only(self, *keys: str) -> "ReviewLog":
        return ReviewLog(changes=[one for one in self.changes if one.key.startswith(keys)])

    def since(self, moment: float) -> "ReviewLog":
        return ReviewLog(changes=[one for one in self.changes if one.at.timestamp() > moment])

    @property
    def keeps_a_step(self) -> bool:
        """Whether it holds more than a step is handed: it was kept, named or decided on."""
        return bool(self.chosen_from) or self.changes != self.policy.changes

    @property
    def is_readable(self) -> bool:
        return self.format <= _FORMAT

    def joined(self, other: Self) -> "ReviewLog":
        """Two copies of one review, each of which may have gone on: the later change wins."""
        changes = [*self.changes, *(one for one in other.changes if one not in self.changes)]
        return ReviewLog(
            changes=sorted(changes, key=lambda one: one.at),
            chosen_from=max(self.chosen_from, other.chosen_from),
            tried=sorted({*self.tried, *other.tried}),
        )


@dataclass(frozen=True)
class StoredReview:
    """A run has one. In the demo it has one for each visitor, each under a `name` of its own."""

    folder: RunFolder
    name: str = REVIEW

    @property
    def path(self) -> Path:
        return self.folder.path / self.name

    def log(self) -> ReviewLog:
        run = self.folder.path.name
        try:
            log = ReviewLog.model_validate_json(self.path.read_bytes())
        except FileNotFoundError:
            return ReviewLog()
        except ValueError as error:
            raise InputError(
                f"The review of run {run} is damaged. Mend or remove {self.path}."
            ) from error
        if not log.is_readable:
            raise InputError(f"The review of run {run} is of a newer version. Upgrade to open it.")
        return log

    def glance(self) -> ReviewLog:
        """For a list of runs, which one damaged review must not take down."""
        with suppress(InputError):
            return self.log()
        return ReviewLog()

    def read(self, overrides: Mapping[str, Any] | None = None) -> Review:
        """The review as it stands. `overrides` are dotted keys that hold for this reading alone."""
        review = self._with(overrides or {})
        if set(DATES) & set(map(key_of, overrides or {})):
            review.check_dates()
        return review

    def assess(self, overrides: Mapping[str, Any] | None = None) -> Assessment:
        """The run under this review."""
        return assess(self.folder.result(), self.read(overrides))

    def change(self, changes: Mapping[str, Any], by: str = "") -> Review:
        """Store all of these dotted keys or, if one is wrong, none."""
        changes = {key_of(key): value for key, value in changes.items()}
        with self._lock():
            log, earlier, decision = self.log(), self.read(), self._with(changes).decision
            if decision != earlier.decision:
                changes.setdefault("decided_on", earlier.date_for(decision))
            before, after = earlier.by_key(), self.read(changes).by_key()
            now, by = datetime.now(UTC), by or _login()
            # A prior of one half is the reviewer's own only once they have said so.
            unsaid = {"prior"} - set(log.values)
            new = [
                Change(at=now, by=by, key=key, value=after[key])
                for key in changes
                if after[key] != before[key] or key in unsaid
            ]
            self._store(ReviewLog(changes=new))
            return self.read()

    def add(self, more: ReviewLog) -> None:
        with self._lock():
            self._store(more)

    def _with(self, changes: Mapping[str, Any]) -> Review:
        return Review.of(self.folder.draft(), [*self.log().values.items(), *changes.items()])

    def _store(self, more: ReviewLog) -> None:
        log = self.log()
        if (joined := log.joined(more)) != log:
            with atomic_write(self.path) as file:
                file.write(joined.model_dump_json(indent=1).encode())

    def _lock(self) -> FileLock:
        return file_lock(self.folder.path.parents[1] / "review.lock")


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
