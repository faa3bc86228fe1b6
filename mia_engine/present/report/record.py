"""The parts that make a report a record: its scope, the model's history, and the review."""

from collections.abc import Iterator

from mia_engine.core.wording import percent
from mia_engine.present.changes import HOW_COMPARED
from mia_engine.present.file_secret import on_secret
from mia_engine.present.history import history_charts, history_rate, history_rows
from mia_engine.present.report.blocks import Block, Facts, Plot, Table, Text
from mia_engine.present.report.source import ReportSource, words
from mia_engine.present.report.summary import LONGEST_CONDITIONS, LONGEST_PURPOSE
from mia_engine.present.reviewed import decision_facts, label_and_word, log_rows
from mia_engine.review.result import Result

_MOST_LOGGED = 40


def scope(source: ReportSource) -> Iterator[Block]:
    say, findings = words()["scope"], _findings(source.result)
    yield Text(say["lead"])
    yield Table.of(
        [
            {
                "Kind of attack": name,
                "What it asks": one["asks"],
                "Tested": "Yes" if name in findings else "No",
                "Finding": findings.get(name, one["untested"]),
            }
            for name, one in say["kinds"].items()
        ]
    )
    yield Text(say["source"], "caption")


def _findings(result: Result) -> dict[str, str]:
    found = {}
    if result.working:
        said = {"leak": "A leak", "no-evidence": "No evidence", "inconclusive": "Inconclusive"}
        found["Membership inference"] = f"{said[result.verdict.level]}. See page one."
    if guessed := result.attribute:
        shown = "is" if guessed.advantage_interval[0] > 0 else "was not shown to be"
        found["Attribute inference"] = (
            f"For one column only. {guessed.column} {shown} guessed better for members than for "
            "others. See “Further findings”."
        )
    if result.file and (secret := result.file.secret):
        of_file = f"{on_secret(secret)} See “What its file gives away”."
        found["Attribute inference"] = (
            f"{found.get('Attribute inference', 'For one column only.')} {of_file}"
        )
    if result.extraction:
        shown = "recites" if result.verdict.recited else "was not shown to recite"
        found["Regurgitation"] = f"It {shown} training texts. See “What the model recites”."
    return found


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
    own, say = source.review, words()["review"]
    if len(own.purpose) > LONGEST_PURPOSE:
        yield Text("Purpose, in full", "heading")
        yield Text(own.purpose)
    if rows := log_rows(source.log):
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
