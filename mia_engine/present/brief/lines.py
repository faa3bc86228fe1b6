"""The card's sentences: how much is found, by whom, and whatever else decides the answer."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from mia_engine.attacks.attack import Knowledge
from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with
from mia_engine.metrics.significance import TOP_SHARES
from mia_engine.present import answer
from mia_engine.present.brief.doubts import in_short
from mia_engine.present.size import most_exposed_group, releases_its_rows
from mia_engine.review import notes
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.figures import QUOTED_RATES, Counted, Figure
from mia_engine.review.findings import Out
from mia_engine.review.ladder import level_of
from mia_engine.review.own_bound import own_rule
from mia_engine.review.result import Result
from mia_engine.review.result.groups import Group, Picked
from mia_engine.review.shortage import why_no_figure, why_no_figure_of_people

_ATTACKER = {
    Knowledge.LABELS: "who sees only its labels",
    Knowledge.ANSWERS: "who sees only its answers",
    Knowledge.EXAMPLES: "with its answers and similar data",
    Knowledge.RECIPE: "who knows how it was trained",
    Knowledge.FILE: "who holds its file",
    Knowledge.INSIDE: "with a hand in its training",
}
_OF_A_TABLE = {
    Knowledge.ANSWERS: "who has the table",
    Knowledge.EXAMPLES: "who has the table and guesses its generator",
    Knowledge.RECIPE: "who has the table and its generator",
}
_LONGEST_GROUP = 40
_WHOLE_ROWS = ("copies-members", "file-copies-rows")


class Rank(IntEnum):
    """Which lines get room first."""

    WHAT = 0
    DECIDES = 1
    FIGURE = 2
    MATTERS = 3
    ASIDE = 4


class Line(NamedTuple):
    """A sentence or two, and a `shorter` form for a card that has no room for them."""

    text: str
    rank: Rank = Rank.MATTERS
    shorter: str = ""


def lines_of(found: Assessment) -> list[Line]:
    """In the order in which they are read."""
    lines = [*_on_subject(found.result), *_on_tolerance(found)]
    if figure := found.figure:
        lines += [*_on_usual_measure(found, figure), Line(on_figure(found), Rank.FIGURE)]
        if figure.kind in ("found", "at-most") and not (found.tolerance or figure.group):
            lines.append(Line(f"Guessing picks out {percent(figure.chance)}.", Rank.ASIDE))
    lines += [*_on_groups(found), *_on_own_risk(found), *_on_doubt(found), *_on_parts(found)]
    if figure and figure.kind in ("found", "at-most") and not figure.group:
        lines.append(Line(notes.on_roughness(found.result, figure), Rank.ASIDE))
    if found.outcome is Outcome.PASS and not found.tolerance:
        lines.append(Line("A stronger attack might find more.", Rank.ASIDE))
    return [one for one in lines if one.text]


def on_figure(found: Assessment) -> str:
    """How much is found, and by which attacker."""
    if not (figure := found.figure):
        return ""
    if figure.kind == "recited":
        return "No attack picks single texts out clearly."
    words, estimate = found.result.spec.subject.words, figure.estimate
    who, share = _attacker(found, figure), percent_with(estimate.value, estimate.interval)
    whom = words.people if figure.of_people else words.records
    if figure.group:
        whom = f"members of {_named(figure.group)}"
    if figure.kind == "auc":
        return f"A coin tells {whom} from others 50% of the time, and an attacker {who} {share}."
    if figure.kind in TOP_SHARES:
        top = percent(TOP_SHARES[figure.kind])
        return f"Of the {top} whom an attacker {who} is surest about, {share} are {whom}."
    if figure.kind == "at-most":
        share = f"at most {percent(estimate.high)}"
    # The tolerance, just before, has given the rate.
    rate = "" if found.review.tolerance.tpr else f", at {percent(figure.chance)} false alarms"
    return f"An attacker {who} picks out {share} of the {whom}{rate}."


def _on_usual_measure(found: Assessment, figure: Figure) -> Iterator[Line]:
    """The share picked out, ahead of an AUC, which alone would be taken for a larger share."""
    if figure.kind != "auc" or figure.group or figure.of_people or found.tolerance:
        return
    rate = QUOTED_RATES[-1]
    best = Counted.every_attack(found.counted.result, rate).strongest()
    if best and best.estimate.value >= rate:
        share = percent_with(best.estimate.value, best.estimate.interval)
        whom = found.result.spec.subject.words.records
        title, alarms = ATTACKS[str(best.attack)].title, percent(rate)
        picked = f"The best attack ({title}) picks out {share} of the {whom}"
        yield Line(f"{picked}, at {alarms} false alarms. Guessing picks out {alarms}.", Rank.ASIDE)


def _attacker(found: Assessment, figure: Figure) -> str:
    """The one behind this figure. A bound on all the attacks is for the one who knows the most."""
    result = found.result
    names = [figure.attack] if figure.attack else result.working
    knows = max((level_of(result, name) for name in names), key=list(Knowledge).index)
    return (_OF_A_TABLE if result.spec.data.synthesises else _ATTACKER)[knows]


def _named(group: str) -> str:
    return f"one group ({group})" if len(group) <= _LONGEST_GROUP else "one group"


def _on_subject(result: Result) -> Iterator[Line]:
    """Say so if the figures are not of the user's own model or table."""
    spec, words = result.spec, result.spec.subject.words
    if spec.fix.is_set and spec.fix.records == "choosing":
        yield Line(f"This is a trial {words.fix}, on a third of the records.", Rank.WHAT)
    elif spec.fix.is_set:
        yield Line(f"This is a {words.fixed} {words.thing}.", Rank.WHAT)
    elif spec.defence.retrain or (result.target and result.target.resplit_of):
        yield Line(f"This is a stand-in for your {words.thing}.", Rank.WHAT)


def _on_tolerance(found: Assessment) -> Iterator[Line]:
    limit = found.review.tolerance
    if limit.tpr:
        rule = f"at most {percent(limit.tpr)} of members found at {percent(limit.fpr)} false alarms"
        yield Line(f"You tolerate {rule}.", Rank.FIGURE)
    elif limit.own_share:
        yield Line(f"You tolerate {own_rule(limit)}.", Rank.FIGURE)


def _on_groups(found: Assessment) -> Iterator[Line]:
    def said(row: Group, picked: Picked) -> str:
        return f"In {_named(row.group)}, at least {percent(picked.at_least)} are picked out."

    if (limit := found.tolerance) and limit.group:
        yield Line(said(*found.counted.groups_beyond(limit.tpr)[0]), Rank.DECIDES)
    elif (group := most_exposed_group(found)) and not (found.figure and found.figure.group):
        yield Line(said(*group))


def _on_own_risk(found: Assessment) -> Iterator[Line]:
    """The bound on own risk, where it is the only one or decides the standing."""
    if not (standing := found.tolerance) or not standing.own_standing:
        return
    limit, risk = found.review.tolerance, found.result.own_risk
    decides = standing.own_standing == standing.standing and standing.standing != "within"
    if limit.tpr and not decides:
        return
    sides = (risk.people, risk.records) if risk and found.is_reliable else ()
    if not (each := [above for one in sides if one and (above := one.at(limit.own_auc))]):
        yield Line("Own risk could not be measured.", Rank.DECIDES)
        return
    worst = max(each, key=lambda one: one.share)
    bound = f", against your {percent(limit.own_share)}" if limit.tpr else ""
    share = percent_with(worst.share, worst.interval)
    yield Line(f"Own AUC is above {limit.own_auc:g} for {share}{bound}.", Rank.DECIDES)


def _on_doubt(found: Assessment) -> Iterator[Line]:
    """Why there is neither a pass nor a failure."""
    if found.outcome is not Outcome.OPEN:
        return
    limit, counted = found.review.tolerance, found.counted
    highs = [one.high for one in (*counted.records.values(), *counted.people.values())]
    if doubt := found.against(Out.WITHIN if found.tolerance else Out.NO_EVIDENCE):
        yield Line(in_short(doubt), Rank.DECIDES)
    elif not found.tolerance:
        yield Line("An earlier release judged it, by its own rules.", Rank.DECIDES)
    elif not limit.tpr:
        return
    elif not highs:
        yield Line(why_no_figure(counted).sentence, Rank.DECIDES)
    elif limit.tpr <= limit.fpr:
        yield Line("Guessing alone finds that much.", Rank.DECIDES)
    elif max(highs) > limit.tpr:
        yield Line(f"The true share may be as high as {percent(max(highs))}.", Rank.DECIDES)
    elif likely := counted.groups_likely_beyond(limit.tpr):
        yield Line(f"It is likely beyond that in {_named(likely[0][0].group)}.", Rank.DECIDES)
    elif found.result.people_with_rows and not counted.people:
        yield Line(why_no_figure_of_people(counted).sentence, Rank.DECIDES)


def _on_parts(found: Assessment) -> Iterator[Line]:
    """What is recited, whole people, and what the file or the table holds."""
    result, figure = found.result, found.figure
    for card in answer.cards(found)[2 if found.tolerance else 1 :]:
        if card.question == "People":
            is_said = card.answer == "leak" and figure and figure.of_people
            rank = Rank.MATTERS if card.answer == "leak" else Rank.ASIDE
            yield Line("" if is_said else f"{card.headline}.", rank)
        elif result.verdict.recited and result.extraction:
            texts = result.extraction.counts.members
            recites = f"It recites {texts.completed:,} of {texts.tested:,} training texts"
            yield Line(f"{recites} word for word.", Rank.DECIDES)
        else:
            yield Line(f"{card.headline}.", Rank.ASIDE if card.tone == "clear" else Rank.MATTERS)
    if releases_its_rows(found) and found.outcome is Outcome.FAIL:
        yield Line("Its file holds training rows outright.", Rank.DECIDES)
    if found.outcome is Outcome.FAIL:
        yield from (Line(in_short(one)) for one in found.findings if one.code in _WHOLE_ROWS)
    if result.verdict.if_released:
        yield Line(result.verdict.if_released, shorter="Its file would leak, if it were released.")
