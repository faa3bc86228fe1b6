"""All that a report is written from."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from mia_engine.drafts import validated
from mia_engine.errors import InputError
from mia_engine.home import dashboard_folder
from mia_engine.report import Review
from mia_engine.review.defences import Trial
from mia_engine.review.settings import ToleranceSettings
from mia_engine.review.tolerance import standing
from mia_engine.runs.archive.portable import portable_result
from mia_engine.runs.folder import RunFolder
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run
from mia_engine.spec import Spec

Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    """A report is passed on, so its `result` and `spec` hold no local paths."""

    run: Run
    folder: RunFolder
    result: Json
    spec: Spec
    review: Review
    tolerance: Json | None
    trials: list[Trial]

    @classmethod
    def of(cls, run: str, review: Review) -> Self:
        if not 0 < review.prior < 1:
            raise InputError("The prior must lie between 0 and 1.")
        runs = Runs()
        state, folder = runs.get(run), runs.folder(run)
        result = portable_result(folder.result())
        spec = Spec.from_draft(result["spec"])
        limit = _limit(*review.tolerance) if review.tolerance else spec.tolerance
        tolerance = standing(result, limit.tpr, limit.fpr) if limit.tpr else None
        return cls(state, folder, result, spec, review, tolerance, runs.defences_of(run))

    @property
    def level(self) -> str:
        return str(self.result["verdict"]["level"])


def _limit(tpr: float, fpr: float) -> ToleranceSettings:
    problems: list[str] = []
    limit = validated("tolerance", ToleranceSettings, {"tpr": tpr, "fpr": fpr}, problems)
    if problems:
        raise InputError("\n".join(problems))
    return limit


def asset(name: str) -> Path:
    return dashboard_folder() / "assets" / "report" / name


@cache
def words() -> Json:
    """The passages that are the same in every report."""
    return tomllib.loads(asset("words.toml").read_text(encoding="utf-8"))


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"
