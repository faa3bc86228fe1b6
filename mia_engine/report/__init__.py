"""A run as a document to file: one account of it, set as a PDF or as a web page."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Review:
    """What the reviewer adds.

    `tolerance` is a share of members found and a rate of false alarms; None takes the run's own.
    `prior` is the share of an attacker's suspects who really are members.
    """

    title: str = ""
    purpose: str = ""
    notes: str = ""
    tolerance: tuple[float, float] | None = None
    prior: float = 0.5
    show_records: bool = False


def render(run: str, kind: Literal["pdf", "html"], review: Review) -> bytes:
    from mia_engine.report.case import Case
    from mia_engine.report.contents import compose
    from mia_engine.report.pdf import as_pdf
    from mia_engine.report.web import as_html

    return {"pdf": as_pdf, "html": as_html}[kind](compose(Case.of(run, review)))
