"""The lessons in order: each joins its words, from assets/lessons/, to its computation."""

import tomllib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from mia_engine.core.home import dashboard_folder
from mia_engine.present.lessons import (
    averages,
    base_rates,
    colluding,
    exposure,
    file,
    fooling,
    game,
    overfitting,
    privacy,
    reciting,
    secret,
)
from mia_engine.present.lessons.view import View

VIEWS: dict[str, Callable[..., View]] = {
    "game": game.view,
    "overfitting": overfitting.view,
    "averages": averages.view,
    "exposure": exposure.view,
    "base-rates": base_rates.view,
    "fooling": fooling.view,
    "secret": secret.view,
    "colluding": colluding.view,
    "privacy": privacy.view,
    "reciting": reciting.view,
    "file": file.view,
}

Position = int | float | str


class _Text(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Control(_Text):
    """A slider, or a switch if its stops are words."""

    label: str
    help: str
    stops: tuple[Position, ...]
    start: Position
    percent: bool = False


class Prediction(_Text):
    """A question to answer before looking. Revealing the answer sets the controls to `moves`.

    Both it and `because` stay on screen while the sliders move, so they name their own positions.
    """

    question: str
    options: tuple[str, ...]
    answer: str
    moves: dict[str, Position]
    because: str


class Audit(_Text):
    """A real audit, which opens at this `view` of Results."""

    text: str
    view: str = "Overview"
    spec: dict[str, Any]


class Lesson(_Text):
    """A lesson's words. Those that hold only at some positions of its sliders are `findings`."""

    number: int
    name: str
    title: str
    question: str
    intro: str
    source: str
    chart_title: str
    how_to_read: str
    reading: str = ""
    findings: dict[str, str] = {}
    takeaway: str
    terms: tuple[str, ...]
    figures: dict[str, str]
    pictures: dict[str, str] = {}
    game: dict[str, str] = {}
    controls: dict[str, Control]
    predictions: tuple[Prediction, ...]
    audit: Audit

    def positions(self, moves: Mapping[str, Position] | None = None) -> dict[str, Position]:
        return {key: control.start for key, control in self.controls.items()} | dict(moves or {})

    def view(self, moves: Mapping[str, Position] | None = None) -> View:
        return VIEWS[self.name](**self.positions(moves))

    def read(self, view: View) -> str:
        """Say in words what the chart shows."""
        sentences = [self.reading, *(self.findings[one] for one in view.findings)]
        return " ".join(sentences).strip().format_map(view.facts)

    def explain(self, prediction: Prediction) -> str:
        """Say why the answer is right. A blank such as {start_rank} is a figure before the move."""
        before = {f"start_{name}": fact for name, fact in self.view().facts.items()}
        return prediction.because.format_map(self.view(prediction.moves).facts | before)


@cache
def course() -> tuple[Lesson, ...]:
    lessons = []
    for number, name in enumerate(VIEWS, 1):
        path = dashboard_folder() / "assets" / "lessons" / f"{number}-{name}.toml"
        text = tomllib.loads(path.read_text(encoding="utf-8"))
        lessons.append(Lesson(number=number, name=name, **text))
    return tuple(lessons)
