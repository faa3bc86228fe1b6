"""A run as a document to file: one account of it, set as a PDF or as a web page."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any, Literal

from mia_engine.core.errors import InputError
from mia_engine.present.report import (
    affected,
    evidence,
    file,
    method,
    recited,
    record,
    repaired,
    scope,
    summary,
    table,
)
from mia_engine.present.report.blocks import Block, Document, Section
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.synthetic import carriers, copies, risks, usefulness
from mia_engine.runs.manager import Runs

Kind = Literal["pdf", "html"]
_KINDS: dict[str, Kind] = {".pdf": "pdf", ".html": "html", ".htm": "html"}

Writers = dict[str, Callable[[ReportSource], Iterator[Block]]]
_CLOSING: Writers = {
    "The limits of this test": method.limits,
    "Annex: what was tested, and what was not": scope.annex,
    "What this report withholds": record.withheld,
    "Terms": method.terms,
    "To repeat this audit": method.repeating,
    "The review and its signatures": record.review,
}
_OF_A_MODEL: Writers = {
    "For the impact assessment": record.impact,
    "The repair: before and after": repaired.before_and_after,
    "What the attacker is assumed to know": evidence.knowledge,
    "What the attacks found": evidence.findings,
    "What its file gives away": file.given_away,
    "What the model recites": recited.recited,
    "Groups": affected.groups,
    "The most exposed records": affected.records,
    "Each person’s own risk": affected.own_risk,
    "Defences": repaired.trials,
    "The model’s history": record.history,
    "Attacks tried, and not tried": method.attacks,
    "Further findings": evidence.further,
    **_CLOSING,
}
_OF_A_TABLE: Writers = {
    "What was audited": table.files,
    "For the impact assessment": record.impact,
    "The mend: before and after": repaired.before_and_after,
    "What the attacks found": evidence.findings,
    risks.TITLE: table.three_risks,
    copies.TITLE: table.copied,
    carriers.TITLE: table.carried,
    usefulness.TITLE: table.useful,
    "Groups": affected.groups,
    "The most exposed records": affected.records,
    "Mends": repaired.trials,
    "The table’s history": record.history,
    "The method": method.of_a_table,
    **_CLOSING,
}


def kind_of(path: Path) -> Kind:
    if path.suffix.lower() not in _KINDS:
        raise InputError(f"A report's name must end in .pdf or .html, and '{path.name}' does not.")
    return _KINDS[path.suffix.lower()]


def render(
    run: str,
    kind: Kind,
    overrides: Mapping[str, Any] | None = None,
    *,
    show_records: bool = False,
    runs: Runs | None = None,
) -> bytes:
    """The run under its stored review. `overrides` change keys of that, for this report alone.

    The report is made to be passed on. `show_records` makes the data holder's copy instead, which
    is marked as such, and has the most exposed records and every count.
    """
    from mia_engine.present.report.pdf import as_pdf
    from mia_engine.present.report.web import as_html

    source = ReportSource(runs or Runs(), run, overrides or {}, show_records=show_records)
    return {"pdf": as_pdf, "html": as_html}[kind](_compose(source))


def _compose(source: ReportSource) -> Document:
    """The report's sections, in order. One that has nothing to say is left out."""
    writers = _OF_A_TABLE if source.of_a_table else _OF_A_MODEL
    sections = [Section(title, list(write(source))) for title, write in writers.items()]
    today = date.today()
    return Document(
        kind=source.words["summary"]["kind"],
        title=shortened(source.review.title or source.model_title or source.spec.title, 200),
        byline=f"Report of {today.day} {today:%B %Y}",
        run=source.run.id,
        marking=source.words["holder"]["marking"] if source.show_records else "",
        summary=summary.summary(source),
        sections=[one for one in sections if one.blocks],
    )
