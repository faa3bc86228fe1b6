"""All that a report is written from."""

import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from mia_engine.core.errors import InputError
from mia_engine.core.home import dashboard_folder
from mia_engine.present.history import history_of
from mia_engine.present.protected import with_protected
from mia_engine.present.reviewed import limit_of
from mia_engine.present.shareable import Sharing
from mia_engine.review.assessment import Assessment, assess
from mia_engine.review.release import as_released
from mia_engine.review.result import Result
from mia_engine.runs.archive.portable import portable_result
from mia_engine.runs.choices import choice_of
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.repairs import original_of


class ReportSource:
    """A run and its review. A report is passed on, so `result` and `spec` hold no local paths.

    Every result that is quoted goes through `Sharing`, except in the holder's copy: `show_records`.
    `overridden` are the review's keys that differ from the stored ones, for this report alone.
    `words` are the fixed passages, as they read for a model or for a synthetic table.
    """

    def __init__(
        self, runs: Runs, run: str, overrides: Mapping[str, Any], *, show_records: bool
    ) -> None:
        self.run, self.folder, stored = runs.get(run), runs.folder(run), runs.review(run)
        result, review = portable_result(self.folder.result()), stored.read(overrides)
        kept = stored.read().by_key()
        self.review, self.log, self.show_records = review, stored.log(), show_records
        self.overridden = [key for key, value in review.by_key().items() if value != kept[key]]
        self.of_a_table = result.spec.data.synthesises
        self.words = _words_for_a_table() if self.of_a_table else words()
        shared = self._sharing(self.folder, result)
        self.assessment = assess(shared(result), review)
        self.stored_assessment = assess(result, stored.read())
        self.level = self.assessment.level
        released = as_released(result, review)
        protected, self.group_notes = with_protected(self.folder, released, review.groups.columns)
        self.result = shared(protected)
        self.spec = replace(result.spec, tolerance=review.tolerance)
        self.limit = limit_of(self.folder, released)
        self.choice = choice_of(runs, self.run, self.assessment)
        self.trials = [
            replace(one, assessment=self.shared(runs.folder(one.run.id), one.assessment))
            for one in runs.trials_to_report(run)
        ]
        found = original_of(runs, self.run, review) if result.repair else None
        self.original = found and self.shared(runs.folder(found.result.run), found)
        self.model_title = review.model_title or (_title_after(runs, found) if found else "")
        self.history = [
            replace(one, assessment=self.assessment) if one.result.run == run else one
            for one in history_of(runs, review.model_name)
        ]

    def shared(self, folder: RunFolder, found: Assessment) -> Assessment:
        """Another run's assessment, as this report may quote it."""
        return assess(self._sharing(folder, found.stored)(found.stored), found.review)

    def _sharing(self, folder: RunFolder, result: Result) -> Callable[[Result], Result]:
        if self.show_records:
            return lambda result: result
        return Sharing(folder, result, self.review.min_cell).of


def _title_after(runs: Runs, original: Assessment) -> str:
    """A repaired model goes by its original's name, though it is no version in that history."""
    with suppress(InputError):
        if name := runs.review(original.result.run).read().model_title:
            return f"{name}, {original.stored.spec.subject.words.fixed}"
    return ""


def asset(name: str) -> Path:
    return dashboard_folder() / "assets" / "report" / name


@cache
def words() -> dict[str, Any]:
    """The passages that are the same in every report."""
    return tomllib.loads(asset("words.toml").read_text(encoding="utf-8"))


@cache
def _words_for_a_table() -> dict[str, Any]:
    own = tomllib.loads(asset("table.toml").read_text(encoding="utf-8"))
    whole = {name: own[name] for name in ("limits", "terms")}
    return words() | {name: words().get(name, {}) | one for name, one in own.items()} | whole


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"
