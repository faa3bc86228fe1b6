"""All that a report is written from."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from mia_engine.core.home import dashboard_folder
from mia_engine.present.history import Version, history_of
from mia_engine.present.protected import with_protected
from mia_engine.present.reviewed import limit_of
from mia_engine.review.assessment import Assessment, assess
from mia_engine.review.detection import DetectionLimit
from mia_engine.review.result import Result
from mia_engine.runs.archive.portable import portable_result
from mia_engine.runs.choices import Choice, choice_of
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.reviews import ReviewLog
from mia_engine.runs.store import Run
from mia_engine.runs.trials import Trial
from mia_engine.spec.review import Review
from mia_engine.spec.spec import Spec


@dataclass(frozen=True)
class ReportSource:
    """A run and its review. A report is passed on, so `result` and `spec` hold no local paths.

    `overridden` are the review's keys that differ from the stored ones, for this report alone.
    """

    run: Run
    folder: RunFolder
    result: Result
    spec: Spec
    review: Review
    log: ReviewLog
    overridden: list[str]
    show_records: bool
    assessment: Assessment
    limit: DetectionLimit | None
    group_notes: list[str]
    choice: Choice | None
    trials: list[Trial]
    history: list[Version]

    @classmethod
    def of(cls, runs: Runs, run: str, overrides: Mapping[str, Any], *, show_records: bool) -> Self:
        state, folder, stored = runs.get(run), runs.folder(run), runs.review(run)
        result, review = portable_result(folder.result()), stored.read(overrides)
        kept, found = stored.read().by_key(), assess(result, review)
        shown, group_notes = with_protected(folder, result, review.groups.columns)
        return cls(
            run=state,
            folder=folder,
            result=shown,
            spec=replace(result.spec, tolerance=review.tolerance),
            review=review,
            log=stored.log(),
            overridden=[key for key, value in review.by_key().items() if value != kept[key]],
            show_records=show_records,
            assessment=found,
            limit=limit_of(folder, result),
            group_notes=group_notes,
            choice=choice_of(runs, state, found),
            trials=runs.defences_of(run),
            history=[
                replace(one, assessment=found) if one.result.run == run else one
                for one in history_of(runs, review.model_name)
            ],
        )

    @property
    def level(self) -> str:
        return self.assessment.level


def asset(name: str) -> Path:
    return dashboard_folder() / "assets" / "report" / name


@cache
def words() -> dict[str, Any]:
    """The passages that are the same in every report."""
    return tomllib.loads(asset("words.toml").read_text(encoding="utf-8"))


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"
