"""The report's sections, in order. One that has nothing to say is left out."""

from collections.abc import Iterator
from datetime import date

from mia_engine.report import affected, evidence, method
from mia_engine.report.blocks import Block, Document, Facts, Section, Text
from mia_engine.report.case import Case, shortened, words
from mia_engine.report.summary import LONGEST_PURPOSE, summary


def compose(case: Case) -> Document:
    writers = {
        "What the attacker is assumed to know": evidence.knowledge,
        "What the attacks found": evidence.findings,
        "Groups": affected.groups,
        "The most exposed records": affected.records,
        "Defences": method.defences,
        "Attacks tried, and not tried": method.attacks,
        "Further findings": evidence.further,
        "The limits of this test": method.limits,
        "Terms": _terms,
        "To repeat this audit": method.repeating,
        "The reviewer’s notes and signature": _notes,
    }
    sections = [Section(title, list(write(case))) for title, write in writers.items()]
    today = date.today()
    return Document(
        title=shortened(case.review.title, 200) or case.spec.title,
        byline=f"Report of {today.day} {today:%B %Y} · Run {case.run.id}",
        run=case.run.id,
        summary=summary(case),
        sections=[one for one in sections if one.blocks],
    )


def _terms(_: Case) -> Iterator[Block]:
    yield Facts(list(words()["terms"].items()))


def _notes(case: Case) -> Iterator[Block]:
    review = case.review
    if len(review.purpose) > LONGEST_PURPOSE:
        yield Text("Purpose, in full", "heading")
        yield Text(review.purpose.strip())
        yield Text("Notes", "heading")
    yield Text(review.notes.strip() or "The reviewer added no notes.")
