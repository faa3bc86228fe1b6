"""What a report is made of. Every string is plain text, which no format may read as markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from mia_engine.present.figures.style import Chart

_LONGEST_FIGURE = 24


@dataclass(frozen=True)
class Text:
    """`style` is body, lead, heading, caption, caution or code."""

    text: str
    style: str = "body"
    kind: str = "text"


@dataclass(frozen=True)
class Points:
    """Paragraphs that each begin with a few words in bold."""

    points: Sequence[tuple[str, str]]
    kind: str = "points"


@dataclass(frozen=True)
class Facts:
    facts: Sequence[tuple[str, str]]
    kind: str = "facts"


@dataclass(frozen=True)
class Span:
    """A value, its interval, and a level to compare it with, each on a scale from 0 to 1."""

    value: float
    low: float
    high: float
    guide: float
    marked: bool = False


@dataclass(frozen=True)
class Table:
    """`spans`, if any, are drawn beside the rows, under the heading `scale`."""

    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether each column holds prose, and so may wrap.
    prose: Sequence[bool]
    spans: Sequence[Span | None] = ()
    scale: str = ""
    kind: str = "table"

    @classmethod
    def of(
        cls, rows: Sequence[Mapping[str, str]], spans: Sequence[Span | None] = (), scale: str = ""
    ) -> Self:
        head = list(dict.fromkeys(key for row in rows for key in row))
        cells = [[row.get(key, "") for key in head] for row in rows]
        prose = [max(map(len, column)) > _LONGEST_FIGURE for column in zip(*cells, strict=True)]
        return cls(head, cells, prose if any(prose) else [True, *prose[1:]], spans, scale)


@dataclass(frozen=True)
class Plot:
    """Charts side by side, the same as on the screen."""

    caption: str
    charts: Sequence[Chart]
    kind: str = "plot"


Block = Text | Points | Facts | Table | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class KeyFigure:
    """`span` draws the figure against guessing, and `limit` is the tolerance on that scale."""

    value: str
    meaning: str
    span: Span | None = None
    limit: float | None = None


@dataclass(frozen=True)
class Summary:
    """Page one. Its answer is the standing against the tolerance, or without one the verdict.

    `tone` is that of its card. `in_brief` has the decision, the release, the attacker and what
    was not tested. `points` say the rest, each after a few words in bold.
    """

    purpose: str
    tested: Sequence[tuple[str, str]]
    tone: str
    question: str
    headline: str
    answer: str
    figure: KeyFigure
    points: Sequence[tuple[str, str]]
    in_brief: Sequence[tuple[str, str]]
    warnings: Sequence[str]
    steps: Sequence[str]
    small_print: str


@dataclass(frozen=True)
class Document:
    """Its `kind` stands above the title. A `marking`, if there is one, heads every page."""

    kind: str
    title: str
    byline: str
    run: str
    marking: str
    summary: Summary
    sections: Sequence[Section]
