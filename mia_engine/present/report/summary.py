"""Page one, which must make sense to someone who reads no further."""

from mia_engine.core.masked import Masked
from mia_engine.core.wording import percent
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.present import answer, file_parts, model_file, resplit
from mia_engine.present.changes import choice_sentence
from mia_engine.present.groups import small_groups_line, standing_out
from mia_engine.present.report import repaired, scope, table
from mia_engine.present.report.blocks import KeyFigure, Span, Summary
from mia_engine.present.report.source import ReportSource, shortened
from mia_engine.present.report.subject import tested
from mia_engine.present.reviewed import decision_facts, limit_sentence
from mia_engine.present.trials import recommendation
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.notes import listed
from mia_engine.review.result.groups import Group
from mia_engine.review.verdict import caveats
from mia_engine.runs.store import State
from mia_engine.runs.trials import confirmed
from mia_engine.spec.review import RELEASES

LONGEST_CONDITIONS = 300
_LONGEST_PURPOSE, _LONGEST_BRIEF = 240, 160


def summary(source: ReportSource) -> Summary:
    found, result, say = source.assessment, source.result, source.words["summary"]
    standing = answer.standing_card(found, "the reviewer’s")
    verdict, *others = answer.cards(found)[1 if standing else 0 :]
    if standing:
        question = "Standing"
        # The verdict may quote another rate, so its figures stand under “What the attacks found”.
        is_open = found.verdict_outcome is Outcome.OPEN
        said = verdict.summary if is_open else caveats(result, result.verdict)
        points = [(f"{verdict.headline}.", "" if said in standing.summary else said)]
        points += [(f"{card.headline}.", "") for card in others]
    else:
        question, points = "Verdict", [(f"{card.headline}.", card.summary) for card in others]
        points.append(("No tolerance was set.", say["no_tolerance"]))
    card = standing or verdict
    if result.repair:
        points.append(
            (f"{result.spec.subject.words.fixed.capitalize()}.", repaired.in_brief(source))
        )
    if of_file := _of_file(source, " ".join([card.summary, *(text for _, text in points)])):
        points.append(("Its file.", of_file))
    points += table.in_brief(result)
    if at_risk := _at_risk(source):
        points.append(("Who is most at risk.", at_risk))
    if source.limit:
        points.append(("Detection limit.", limit_sentence(source.limit, result)))
    if source.choice and source.choice.outcome == "confirmed":
        points.append(("Confirmed.", choice_sentence(source.choice, result)))
    return Summary(
        purpose=shortened(source.review.purpose, _LONGEST_PURPOSE),
        tested=tested(source),
        tone=card.tone,
        question=question,
        headline=card.headline,
        answer=card.summary,
        figure=_key_figure(found, in_full=source.show_records),
        points=points,
        in_brief=_in_brief(source),
        warnings=_warnings(source),
        steps=_steps(source),
        small_print=" ".join(
            filter(None, (say["small_print"], standing and say["tolerance"], _on_copy(source)))
        ),
    )


def _on_copy(source: ReportSource) -> str:
    say, least = source.words["summary"], source.review.min_cell
    if source.show_records:
        return str(source.words["holder"]["small_print"])
    return str(say["withheld" if least > 1 else "unnamed"].format(least=least))


def _of_file(source: ReportSource, above: str) -> str:
    """What the file gives away, unless it is kept, and in any case what was not read."""
    found, result = source.assessment, source.result
    said = model_file.on_found(result) if found.is_reliable else ""
    if said and (attacker := model_file.on_attacker(result)) not in above:
        said += f" {attacker}"
    return f"{said} {file_parts.on_unread(result.file)}".strip()


def _most_at_risk(found: Assessment) -> tuple[str, list[Group]]:
    """The groups that page one names, and what it calls them."""
    if found.tolerance and found.tolerance.group:
        return "Groups beyond the tolerance", found.groups_beyond
    title, worst = standing_out(found.result)
    return title, [row for row in worst if row.is_flagged_by(found.counted.attacks)]


def _doubts_a_group(found: Assessment) -> bool:
    """Whether the verdict or the standing already names a group that it could not settle."""
    likely = found.counted.groups_likely_beyond(found.review.tolerance.tpr)
    in_standing = bool(likely) and found.standing == "undecided"
    return in_standing or any(one.code == "group-may-leak" for one in found.findings)


def _at_risk(source: ReportSource) -> str:
    found, result, say = source.assessment, source.result, source.words["summary"]
    title, worst = _most_at_risk(found)
    if worst:
        names = listed([shortened(row.group, 60) for row in worst], len(worst))
        return f"{title}: {names} (see “Groups”)."
    if not found.is_reliable or not result.groups or any(row.differs for row in result.groups.rows):
        return ""
    if _doubts_a_group(found):
        return ""
    compared = "no_group" if result.groups.rows else "no_columns"
    listed_too = source.show_records and source.level == "leak"
    return f"{say[compared]} {say['records'] if listed_too else ''}".strip()


def _in_brief(source: ReportSource) -> list[tuple[str, str]]:
    review, facts = source.review, decision_facts(source.review)
    made = [
        f"{word} {facts[key]}"
        for word, key in (("by", "Decided by"), ("on", "Decided on"))
        if key in facts
    ]
    decided = facts.get("Decision", "None is recorded yet")
    decided += f" ({' '.join(made)})" if made else ""
    release = source.words["summary"]["release"] if source.of_a_table else RELEASES[review.release]
    if review.recipients:
        release += f". Recipients: {shortened(review.recipients, _LONGEST_BRIEF)}"
    rows = {
        "Decision": decided
        + (f". Next review: {review.next_review}" if review.next_review else ""),
        "Conditions": shortened(review.conditions, LONGEST_CONDITIONS),
        "Remaining risk": shortened(review.remaining_risk, _LONGEST_BRIEF),
        "Release": release,
        "Attacker": scope.attacker(source),
        "Not tested": scope.not_tested(source),
    }
    return [(name, value) for name, value in rows.items() if value]


def _own_risk_figure(found: Assessment) -> KeyFigure | None:
    """The share at high risk, where the standing is about nothing else."""
    limit, own = found.review.tolerance, found.result.own_risk
    spread = own and (own.people or own.records)
    if limit.tpr or not limit.own_share or not spread or not (above := spread.at(limit.own_auc)):
        return None
    level = f"an own AUC above {limit.own_auc:g}, where 0.5 is a coin and 1 is certain"
    return KeyFigure(percent(above.share), f"of people have {level}")


def _key_figure(found: Assessment, *, in_full: bool) -> KeyFigure:
    if not found.is_reliable:
        return KeyFigure("?", "No figure from this audit can be relied on")
    if own := _own_risk_figure(found):
        return own
    if not (figure := found.figure):
        return KeyFigure("?", f"Not measured at {percent(found.counted.fpr)} false alarms")
    value, span = percent(figure.estimate.value), Span(*figure.estimate, figure.chance)
    words = found.result.spec.subject.words
    one, many = f"a {words.record}", words.records
    if figure.of_people:
        one, many = f"a {words.person}", words.people
    where = " in one group" if figure.group else ""
    picked = f"are picked out at {percent(figure.chance)} false alarms"
    match figure.kind:
        case "found" if found.standing == "beyond" and found.result.facts.stores_rows:
            # Against the tolerance, a low figure would seem to contradict the standing.
            return KeyFigure(value, f"of {many}{where} {picked}, by its answers alone")
        case "found" if figure.group and not in_full:
            # With the group's size, the figure itself would give a count.
            least = figure.estimate.low
            span = Span(least, least, least, figure.chance)
            return KeyFigure(f"≥{percent(least)}", f"of {many}{where} {picked}", span)
        case "found":
            limit = found.review.tolerance.tpr or None
            return KeyFigure(value, f"of {many}{where} {picked}", span, limit)
        case "at-most":
            most = figure.estimate.high
            span = Span(most, 0, most, figure.chance)
            return KeyFigure(f"≤{percent(most)}", f"of {many}, at most, {picked}", span)
        case "recited" if (recital := found.result.extraction) and isinstance(
            recital.counts.members.completed, Masked
        ):
            return KeyFigure("Some", "training texts are recited word for word")
        case "recited":
            return KeyFigure(value, "of training texts are recited word for word", span)
        case "auc":
            return KeyFigure(value, f"of the time, {one}{where} is told from another", span)
    top = percent(TOP_SHARES[figure.kind])
    return KeyFigure(value, f"of the {top} that are most suspected are {many}", span)


def _warnings(source: ReportSource) -> list[str]:
    """The reasons for doubt. Their remedies are among the next steps."""
    result, found = source.result, []
    if source.run.state != State.FINISHED:
        found.append(
            f"This audit has not finished: it is marked “{source.run.state}”, with "
            f"{len(result.attacks)} of {len(source.spec.attacks)} attacks done."
        )
    kept = source.stored_assessment.tolerance
    if kept and any(key.startswith(("tolerance.", "release")) for key in source.overridden):
        found.append(
            source.words["summary"]["overridden"].format(rule=kept.rule, standing=kept.standing)
        )
    if source.choice and source.choice.outcome != "confirmed":
        found.append(choice_sentence(source.choice, result))
    found += [one.sentence for one, _ in answer.things_to_know(source.assessment)]
    if small := small_groups_line(result):
        found.append(shortened(small, 400))
    if result.imported:
        found.append(source.words["summary"]["imported"])
    return found


def _steps(source: ReportSource) -> list[str]:
    """The assessment's next step first, unless defences have been tried since."""
    found, say = source.assessment, source.words["steps"]
    fails = found.outcome is Outcome.FAIL
    steps = [_on_defences(source) if fails and source.trials else found.next_step]
    steps += [resplit.advice(found.result)] if resplit.would_help(found) else []
    steps += [say["restrict"]] if fails else []
    # For a table that is beyond its tolerance, the first step is already to mend it.
    said = ("copies-members",) if found.standing == "beyond" else ()
    steps += [one.remedy for one in found.findings if one.remedy and one.code not in said]
    if source.choice and source.choice.check is None:
        steps.append(say["confirm"])
    if _most_at_risk(found)[1]:
        steps.append(say["groups"])
    steps.append(say["repeat" if found.is_reliable else "again"])
    steps = list(dict.fromkeys(steps))
    # One remedy may be another with a further choice.
    return [one for one in steps if not any(it.startswith(f"{one[:-1]}, or ") for it in steps)]


def _on_defences(source: ReportSource) -> str:
    say, own = source.words["steps"], source.assessment.tolerance
    if not (held := confirmed(source.trials)):
        return str(say["defend_further"])
    if own and (tried := held.assessment.tolerance) and tried.rule != own.rule:
        return str(say["defend_again"])
    if held.is_a_repair:
        return str(say["adopt_repair"].format(run=held.run.id))
    if held.run.note == UNDEFENDED:
        return str(say["undefended"])
    return str(say["adopt"].format(defence=recommendation(source.trials)[0]))
