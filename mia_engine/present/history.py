"""The runs of one named model or table, version by version."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from mia_engine.core.errors import InputError
from mia_engine.core.wording import percent
from mia_engine.present.answer import answer_cells
from mia_engine.present.figures import style
from mia_engine.present.figures.comparison import score_title
from mia_engine.present.figures.style import Chart
from mia_engine.present.tables import Rows, found_cell, score_text
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.change import Change
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate
from mia_engine.runs.choices import rate_for
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import State
from mia_engine.runs.versions import compare_versions
from mia_engine.spec.review import Review

_CHANGES = {Outcome.FAIL: "worse", Outcome.PASS: "passes", Outcome.OPEN: "undecided"}
_STAGES = ("dev", "alpha", "beta", "pre", "rc")
_NUMBERED = re.compile(
    rf"\D*(?P<numbers>\d+([._-]\d+)*)([ ._-]?(?P<stage>{'|'.join(_STAGES)})[ ._-]?(?P<count>\d*))?"
)


@dataclass(frozen=True)
class Version:
    """A run under its own review, its `change` from the version before, and when it was audited."""

    assessment: Assessment
    change: Change | None
    audited: float

    @property
    def result(self) -> Result:
        return self.assessment.result

    @property
    def review(self) -> Review:
        return self.assessment.review

    @property
    def name(self) -> str:
        return self.review.model_version or f"none given ({self._day})"

    @property
    def phrase(self) -> str:
        """Its name within a sentence."""
        version = self.review.model_version
        return f"version {version}" if version else f"the audit of {self._day}"

    @property
    def _day(self) -> str:
        return time.strftime("%d %b %Y", time.localtime(self.audited)).removeprefix("0")


def model_names(runs: Runs) -> list[str]:
    names = (str(runs.glance(run).values.get("model_name", "")) for run in runs.listed())
    return sorted({name.casefold(): name for name in names if name}.values(), key=str.casefold)


def history_of(runs: Runs, model: str) -> list[Version]:
    """A model's finished runs, the oldest version first."""
    found = []
    for run in reversed(runs.listed() if model else []):
        named = str(runs.glance(run).values.get("model_name", "")).casefold() == model.casefold()
        if named and run.state == State.FINISHED:
            with suppress(InputError):
                found.append((run, runs.review(run.id).assess()))
    found = [found[at] for at in in_version_order([one.review.model_version for _, one in found])]
    return [
        Version(
            one, compare_versions(runs, found[at - 1][0].id, run.id) if at else None, run.created
        )
        for at, (run, one) in enumerate(found)
    ]


def in_version_order(versions: Sequence[str]) -> list[int]:
    """The places of these versions, which are given in the order of their audits, from the oldest.

    Numbers go by their size: 1.9, 1.10, 2.0-rc1, 2.0. A run with no version, or with one such as
    "March", follows all that were audited before it.
    """
    ranks: list[tuple[tuple[int, ...], tuple[int, int]]] = []
    for version in versions:
        if not (found := _NUMBERED.fullmatch(version.casefold())):
            ranks.append(max(ranks, default=((), (0, 0))))
            continue
        numbers = tuple(map(int, re.findall(r"\d+", found["numbers"])))
        stage = _STAGES.index(found["stage"]) if found["stage"] else len(_STAGES)
        ranks.append((numbers, (stage, int(found["count"] or 0))))
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def history_rate(versions: list[Version]) -> float:
    """The latest review's rate of false alarms, or the next that every version can measure."""
    return rate_for(versions[-1].review, *(one.result for one in versions))


def _found(versions: list[Version], fpr: float) -> list[Estimate | None]:
    """Each one's headline figure at this rate, from the attacks that count under its review."""
    each = (one.assessment for one in versions)
    figures = (one.counted.at(fpr).largest() if one.is_reliable else None for one in each)
    return [one.estimate if one else None for one in figures]


def _since(change: Change | None) -> str:
    if change is None:
        return ""
    if change.difference is None:
        return "cannot be compared"
    return "better" if change.direction == "better" else _CHANGES[change.outcome]


def history_rows(versions: list[Version], fpr: float) -> Rows:
    rows, every = [], [one.assessment for one in versions]
    for one in versions:
        result, score = one.result, one.result.facts.test_score
        found = found_cell(one.assessment.counted.at(fpr))
        rows.append(
            {
                "Version": one.name,
                **answer_cells(one.assessment, every),
                "Members found": found if one.assessment.is_reliable else "in doubt",
                "Since the last": _since(one.change),
                score_title(versions[-1].result): (
                    "" if score is None else score_text(result, score)
                ),
                "Decision": one.review.decision,
            }
        )
    return rows


def history_charts(versions: list[Version], fpr: float) -> list[Chart]:
    """Leakage by version, and accuracy where it is known."""
    found = _found(versions, fpr)
    data = pd.DataFrame(
        [
            (one.name, one.result.run, *(figure or [None] * 3), one.result.facts.test_score)
            for one, figure in zip(versions, found, strict=True)
        ],
        columns=["version", "run", "found", "low", "high", "test_score"],
    ).astype(dict.fromkeys(("found", "low", "high", "test_score"), float))
    places = list(data.index)
    across = style.axis(
        "Version",
        range=[-0.4, len(data) - 0.6],
        tickvals=places,
        ticktext=[style.text(name) for name in data["version"]],
    )

    def line(column: str, colour: str) -> dict[str, object]:
        look = {"line": {"color": colour, "width": 2.6}, "marker": {"size": 9}}
        return {"x": places, "y": data[column], "mode": "lines+markers", "showlegend": False} | look

    bars = {"error_y": style.error_bars(data["found"], data[["low", "high"]], style.ACCENT)}
    leakage = style.figure(
        [line("found", style.ACCENT) | bars],
        height=320,
        xaxis=across,
        yaxis=style.share_axis(
            f"Members found at {percent(fpr)} false alarms", 0, data["high"].max()
        ),
    )
    how = "Each version’s strongest attack, under its own review. Bars are 95% intervals."
    if len({frozenset(one.assessment.counted.working) for one in versions}) > 1:
        how += " They faced different attacks, so go by “Since the last”, which allows for that."
    charts = [Chart("Leakage by version", leakage, how, data)]
    last, scores = versions[-1].result, data["test_score"]
    if scores.notna().any():
        title = score_title(last)
        is_share = last.facts.score.form.endswith("%")
        upward = (
            style.share_axis(title, scores.min(), scores.max()) if is_share else style.axis(title)
        )
        figure = style.figure(
            [line("test_score", style.NON_MEMBER)], height=320, xaxis=across, yaxis=upward
        )
        how = (
            "Of pairs of columns, to the members’."
            if last.synthetic
            else "Measured on the non-members."
        )
        charts.append(Chart(f"{title} by version", figure, how, data))
    return charts
