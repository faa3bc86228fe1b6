"""What every view of the Results page is drawn from."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from mia_engine.review.assessment import Assessment
from mia_engine.review.result import Result
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.reviews import StoredReview
from mia_engine.runs.store import Run
from mia_engine.spec.review import Review
from mia_engine.spec.spec import Spec


@dataclass(frozen=True)
class OpenRun:
    """The run on screen, among the visitor's `runs`."""

    runs: Runs
    run: Run
    folder: RunFolder
    assessment: Assessment

    @classmethod
    def of(cls, runs: Runs, run: str) -> Self:
        # The state comes first, so that a finished run's result is never half of one.
        state, stored = runs.get(run), runs.review(run)
        return cls(runs, state, stored.folder, _assessed(stored))

    @property
    def result(self) -> Result:
        """The result as released: attacks on a file that is kept are left out."""
        return self.assessment.result

    @property
    def stored(self) -> Result:
        """All the evidence, whatever the release."""
        return self.assessment.stored

    @property
    def review(self) -> Review:
        return self.assessment.review

    @property
    def spec(self) -> Spec:
        return self.result.spec

    @property
    def is_of_a_table(self) -> bool:
        return self.spec.data.synthesises

    @property
    def is_repaired(self) -> bool:
        return self.spec.fix.is_set

    @property
    def can_be_launched_again(self) -> bool:
        """As a new run. That holds for an imported one too, if its data is in the catalogue."""
        return self.can_run_again or (bool(self.spec.dataset) and not self.is_repaired)

    @property
    def can_run_again(self) -> bool:
        """Whether it holds its model and records. The catalogue's can always be had again.

        A repaired model is changed only by another search, from the audit of its original.
        """
        if self.is_repaired:
            return False
        is_there = self.folder.has_raw_data or self.spec.dataset
        return bool(is_there) and self.spec.subject.can_run_again and not self.result.imported


def version_of(file: Path) -> tuple[int, ...]:
    """What tells one writing of a run's file from the next. They are replaced, never altered."""
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _assessed(review: StoredReview) -> Assessment:
    """A run under its review, which is read and judged again only if a file has changed."""
    files = (review.path, review.folder.path / "result.json", review.folder.path / "spec.toml")
    return _assessed_once(review, tuple(map(version_of, files)))


@lru_cache(maxsize=32)
def _assessed_once(review: StoredReview, versions: object) -> Assessment:
    return review.assess()
