"""The parts that make a report a record: its purpose, the history, and the review."""

from collections.abc import Iterator

from mia_engine.core.wording import percent
from mia_engine.present.changes import HOW_COMPARED
from mia_engine.present.history import history_charts, history_rate, history_rows
from mia_engine.present.report.blocks import Block, Facts, Plot, Points, Table, Text
from mia_engine.present.report.source import ReportSource
from mia_engine.present.report.summary import LONGEST_CONDITIONS
from mia_engine.present.reviewed import decision_facts, label_and_word, log_rows

_MOST_LOGGED = 40


def impact(source: ReportSource) -> Iterator[Block]:
    """What a data protection impact assessment asks of this model, in the reviewer's words."""
    own, say = source.review, source.words["impact"]
    it = source.spec.subject.words
    repaired = (
        f"The {it.thing} was {it.fixed} (see “The {it.fix}”)." if source.result.repair else ""
    )
    facts = {
        "Purpose": own.purpose,
        "Kinds of data": own.data_kinds,
        "Recipients": own.recipients,
        "Measures taken": " ".join(filter(None, (own.measures, repaired))),
        "Remaining risk": own.remaining_risk,
        "Next review": own.next_review,
        "DPIA reference": own.dpia,
    }
    yield Facts([(name, value or "Not stated") for name, value in facts.items()])
    yield Text(say["basis"], "caption")


def withheld(source: ReportSource) -> Iterator[Block]:
    if source.show_records:
        return
    say, least = source.words["withheld"], source.review.min_cell
    points = say["always"] | (say["counts"] if least > 1 else {}) | say["rest"]
    yield Points([(lead, text.format(least=least)) for lead, text in points.items()])


def history(source: ReportSource) -> Iterator[Block]:
    versions = source.history
    if len(versions) < 2:
        return
    rate = history_rate(versions)
    charts = history_charts(versions, rate)
    yield Plot(charts[0].how_to_read, charts)
    yield Table.of(history_rows(versions, rate))
    yield Text(f"Members are found at {percent(rate)} false alarms. {HOW_COMPARED}", "caption")


def review(source: ReportSource) -> Iterator[Block]:
    own, say = source.review, source.words["review"]
    if rows := log_rows(source.log, source.spec.subject.words):
        yield Text("Changes to this review", "heading")
        yield Table.of(rows[-_MOST_LOGGED:])
        if len(rows) > _MOST_LOGGED:
            yield Text(say["cut"].format(count=len(rows) - _MOST_LOGGED), "caption")
    if source.overridden:
        values = own.by_key()
        labels = ", ".join(label_and_word(key, values[key])[0] for key in source.overridden)
        yield Text(say["overridden"].format(labels=labels), "caption")
    yield Text("Notes", "heading")
    yield Text(own.notes or "The reviewer added no notes.")
    if facts := decision_facts(own):
        yield Text("Decision", "heading")
        long = len(own.conditions) > LONGEST_CONDITIONS and facts.pop("Conditions")
        if long:
            yield Text(f"Conditions: {long}")
        if facts:
            yield Facts(list(facts.items()))
