"""A repaired model, before and after; and the defences or repairs that were tried on another."""

from collections.abc import Iterator

from mia_engine.core.wording import percent
from mia_engine.present import repair
from mia_engine.present.figures.trade_offs import defences_chart
from mia_engine.present.follow_up import short_of_records
from mia_engine.present.report.blocks import Block, Plot, Points, Span, Table, Text
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.synthetic import mend
from mia_engine.present.trials import (
    OWN_BASELINE,
    numbered_rows,
    on_left_out,
    reasons,
    recommendation,
    words_of,
)
from mia_engine.runs.trials import are_repairs

_LONGEST_REASON = 500


def in_brief(source: ReportSource) -> str:
    """For page one."""
    found = source.assessment
    _, leak, *_ = repair.before_and_after(source.original, found)
    was = f"The original gave up {leak['Before']} of its members. " if source.original else ""
    return f"{found.result.spec.fix.words}. {was}{repair.price(found)}"


def before_and_after(source: ReportSource) -> Iterator[Block]:
    found = source.assessment
    if not found.result.repair:
        return
    if changes := mend.change_rows(found.result):
        yield Table.of(changes)
    yield Text(repair.what_was_done(found.result))
    yield Table.of(repair.before_and_after(source.original, found))
    is_table = found.result.spec.data.synthesises
    how = mend.on_usefulness(found.result) if is_table else source.words["repair"]["judged"]
    yield Text(f"{how} {repair.on_confirming(found)}", "caption")
    yield Text(repair.on_its_test(found))
    if rows := repair.group_rows(found):
        yield Text("Usefulness by group", "heading")
        yield Table.of(rows)
        yield Text(repair.on_groups(found), "caption")


def trials(source: ReportSource) -> Iterator[Block]:
    say = source.words["defences"]
    if not source.trials:
        if not source.result.repair:
            yield Text(say["none"])
        return
    tried, own = source.trials[0].assessment.tolerance, source.assessment.tolerance
    is_own = tried and own and tried.rule == own.rule
    headline, sentence = recommendation(
        source.trials, "the reviewer’s" if is_own else "the trials’"
    )
    if short := short_of_records(source.stored_assessment, source.trials):
        headline, sentence = "The search cannot go on", short.card.summary
    judged = [one for one in source.trials if one.judged]
    if any(one.run.state.active for one in source.trials):
        yield Text(say["going"], "caution")
    else:
        yield Points([(f"{headline}.", f"{sentence} {mend.on_close_rows(source.trials)}".strip())])
    if judged:
        limit = judged[0].assessment.review.tolerance
        if any(one.leakage for one in judged):
            chart = defences_chart(judged, source.assessment)
            yield Plot(chart.how_to_read, [chart])
        spans = [
            Span(*one.leakage, limit.tpr or limit.fpr) if one.leakage else None for one in judged
        ]
        # A repair's name is long, and takes the room of the bars.
        yield Table.of(numbered_rows(judged), () if are_repairs(judged) else spans, "0 to 100%")
        guide = f"the tolerance that they were tried against, {percent(limit.tpr)}"
        how = source.words[words_of(judged).fix]["tried"] if are_repairs(judged) else say["tried"]
        caption = say["caption"].format(
            rate=percent(limit.fpr), guide=guide if limit.tpr else "guessing"
        )
        caption += f" {OWN_BASELINE if are_repairs(judged) else say['best']}"
        yield Text(f"{how} {caption} {on_left_out(source.result, judged)}", "caption")
    if why := reasons(judged):
        yield Points([(f"{name}.", shortened(one, _LONGEST_REASON)) for name, one in why])
    if rest := [f"{one.run.note} ({one.run.state})" for one in source.trials if not one.judged]:
        yield Text(f"Without a result: {'; '.join(rest)}.", "caption")
