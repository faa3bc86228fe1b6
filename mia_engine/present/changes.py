"""A change in words: from one step of a trail to the next, or from one version to the next."""

from typing import Any, Literal

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with, points
from mia_engine.present.naming import changes_between, value_word
from mia_engine.present.tables import score_name, score_text
from mia_engine.present.trials import again_in_words
from mia_engine.review.assessment import Assessment, Outcome, assess
from mia_engine.review.change import RETRAINING, Change
from mia_engine.review.result import Result
from mia_engine.runs.choices import Choice, compare_at_a_measured_rate, rate_for
from mia_engine.spec.spec import Spec

# A curve is this step's, or the earlier step's: beside its successor, or while that is awaited.
Age = Literal["now", "ghost", "awaited"]
EARLIER = "Pale: the earlier step"
_HEADLINES = {
    Outcome.FAIL: "The new one leaks more",
    Outcome.PASS: "The new one passes",
    Outcome.OPEN: "Undecided",
}
_ANSWERS = {
    Outcome.FAIL: "Yes, it leaks more",
    Outcome.PASS: "No, it passes",
    Outcome.OPEN: "Undecided: it may be",
}
HOW_COMPARED = (
    "The figure is that of the strongest attack that both ran. Its 95% interval is corrected for "
    "the choice among them, and allows for the luck of making a version again. That is assumed to "
    f"move a figure by about {percent(RETRAINING)}, as from 40% to "
    f"{percent(0.4 * (1 + RETRAINING))}."
)


def rescored_attacks(old: Spec, new: Spec) -> list[str]:
    """The attacks whose own settings changed, if nothing else did."""
    sections = list(dict.fromkeys(one.section for _, one in changes_between(old, new)))
    return sections if all(one in ATTACKS for one in sections) else []


def watched_attack(earlier: Assessment, later: Assessment) -> str | None:
    """The attack that a move is judged by: the one whose settings moved, or else the strongest.

    The ghost and the change line both follow it. It does not depend on which of the later step's
    attacks have arrived, unless it fails there.
    """
    before, after = earlier.result, later.result
    if not before.working:
        return None
    found = earlier.counted.at(rate_for(later.review, before)).records
    led = sorted(found, key=lambda name: (found[name].low > 0, found[name].value), reverse=True)
    wanted = [*rescored_attacks(before.spec, after.spec), *led, *before.working]
    in_both = before.working.keys() & {*after.working, *after.pending}
    return next((name for name in wanted if name in in_both), None)


def curves_to_draw(earlier: Assessment | None, later: Assessment) -> list[tuple[str, Age]]:
    """The curves of a step's plots, the hindmost first. A ghost comes only with its attack."""
    after = later.result
    if earlier is None:
        return [(name, "now") for name in after.working]
    watched = watched_attack(earlier, later)
    drawn: list[tuple[str, Age]] = (
        [(watched, "ghost")] if watched and watched in after.working else []
    )
    for name in dict.fromkeys([*earlier.result.working, *after.working]):
        if name in after.working:
            drawn.append((name, "now"))
        elif name in after.pending:
            drawn.append((name, "awaited"))
    return drawn


def step_line(earlier: Assessment, later: Assessment) -> tuple[str, str]:
    """What was moved, and what came of it."""
    before, after = earlier.result, later.result
    moved = "; ".join(
        f"{now.label} {value_word(was)} → {value_word(now)}"
        for was, now in changes_between(before.spec, after.spec)
    )
    came = [_members_found(earlier, later)]
    if not rescored_attacks(before.spec, after.spec) and (score := _score_change(before, after)):
        came.append(score)
    return moved, ", ".join(came)


def _members_found(earlier: Assessment, later: Assessment) -> str:
    """What the watched attack found before and finds now, and any attack that finds far more."""
    name, after = watched_attack(earlier, later), later.result
    if name in after.pending or (name is None and after.pending):
        return "measuring…"
    if name is None:
        return "no attack gave a figure in both steps"
    title = ATTACKS[name].title
    if name not in later.counted.attacks:
        return f"{title} does not count for the attacker that you chose"
    quoted = later.review.at_rate(_quoted_rate(earlier, later))
    change = compare_at_a_measured_rate(earlier, assess(later.stored, quoted), [name])
    if not (change.old and change.new and change.difference):
        return f"{title} scored too few non-members to say how many members it finds"
    low, high = change.difference.interval
    doubt = " (within noise)" if low <= 0 <= high else ""
    if not (change.comparable or after.pending or earlier.result.pending):
        doubt = " (one of the two is inconclusive)"
    by = f" by {title}" if len(after.spec.attacks) > 1 else ""
    words = (
        f"members found{by} {percent(change.old.value)} → {percent(change.new.value)}{doubt} "
        f"at {percent(change.fpr)} false alarms"
    )
    best = later.counted.at(change.fpr).strongest() if change.comparable else None
    if best and best.estimate.value > change.new.high:
        words += f", but {ATTACKS[str(best.attack)].title} finds {percent(best.estimate.value)}"
    return words


def _quoted_rate(earlier: Assessment, later: Assessment) -> float:
    """The rate of false alarms of the card just read, so that the line goes on from its figure.

    A tolerance sets its own rate.
    """
    limit = later.review.tolerance
    figures = (one.figure for one in (earlier, later) if not (limit.tpr or one.result.pending))
    quoted = (one.chance for one in figures if one and one.kind == "found" and not one.group)
    return max(limit.fpr, next(quoted, 0))


def _score_change(before: Result, after: Result) -> str:
    was, now = (one.target.test_score if one.target else None for one in (before, after))
    if was is None or now is None:
        return ""
    if after.facts.task != "classification":
        return f"{score_name(after)} {score_text(before, was)} → {score_text(after, now)}"
    size = points(now - was)
    if size == "0":
        return "accuracy unchanged"
    return f"accuracy {size} {'point' if size[1:] == '1' else 'points'}"


def change_words(change: Change, old: Result, new: Result) -> tuple[str, str]:
    """A headline and a summary for two versions."""
    if not (change.old and change.new and (found := change.difference)):
        return "The two cannot be compared", change.why
    if not change.comparable:
        return _HEADLINES[change.outcome], change.why
    was, now = (percent_with(one.value, one.interval) for one in (change.old, change.new))
    sentences = [
        change.why,
        f"At {percent(change.fpr)} false alarms, the members found go from {was} to {now}: "
        f"{points(found.value)} points ({points(found.low)} to {points(found.high)}).",
    ]
    headline = "The new one leaks less" if change.direction == "better" else None
    return headline or _HEADLINES[change.outcome], " ".join(sentences + _caveats(change, old, new))


def short_answer(change: Change) -> str:
    """Whether the new version is worse, in a few words."""
    if change.difference is None:
        return "These two cannot be compared"
    return "No, it leaks less" if change.direction == "better" else _ANSWERS[change.outcome]


def change_figures(change: Change) -> dict[str, str]:
    """The members found in each version and the difference, if they can be relied on."""
    if not (change.comparable and change.old and change.new and (found := change.difference)):
        return {}
    return {
        "Found in the old version": percent_with(change.old.value, change.old.interval),
        "Found in the new version": percent_with(change.new.value, change.new.interval),
        "Change, in points": f"{points(found.value)} ({points(found.low)} to {points(found.high)})",
    }


def change_caveats(change: Change, old: Result, new: Result) -> list[str]:
    """What `change_figures` are, and whatever makes them less than a full comparison."""
    what = f"The share of members found at {percent(change.fpr)} false alarms, with 95% intervals."
    return [what, *_caveats(change, old, new)]


def _caveats(change: Change, old: Result, new: Result) -> list[str]:
    sentences = []
    if apart := [one for one in old.attacks | new.attacks if one not in change.attacks]:
        titles = ", ".join(ATTACKS[name].title for name in apart)
        sentences.append(f"Not compared, for want of a figure that counts in both: {titles}.")
    if any(
        str(change.fpr) in one.working[name].tie_stops_at
        for one in (old, new)
        for name in change.attacks
    ):
        sentences.append("Tied scores cut some figures short, which may hide a change.")
    if old.facts.records != new.facts.records:
        sentences.append(
            f"They were measured on other records: {old.facts.records:,} and {new.facts.records:,}."
        )
    return sentences


def change_json(change: Change, old: Result, new: Result) -> dict[str, Any]:
    """What `mia compare --json` prints."""
    found = change.difference
    sides = {
        key: {"run": result.run, "found": one and one.value, "interval": one and one.interval}
        for key, result, one in (("old", old, change.old), ("new", new, change.new))
    }
    return {
        "change": change.direction,
        "outcome": change.outcome.name.lower(),
        "comparable": change.comparable,
        "summary": ". ".join(change_words(change, old, new)),
        "fpr": change.fpr,
        "margin": change.margin,
        "attacks": list(change.attacks),
        **sides,
        "difference": found and found.value,
        "interval": found and found.interval,
    }


def choice_sentence(choice: Choice, result: Result) -> str:
    """What must be said of a run that was picked from several."""
    picked = f"These settings were picked from {choice.tried} that were tried"
    again = again_in_words(result)
    if choice.check is None or choice.change is None:
        return (
            f"{picked}, and the best of many looks better than it is. They have not been "
            f"confirmed {again}."
        )
    found = ""
    if new := choice.change.new:
        found = (
            f", which finds {percent_with(new.value, new.interval)} of the members at "
            f"{percent(choice.change.fpr)} false alarms"
        )
    if choice.outcome == "confirmed":
        return f"{picked}, and then confirmed {again} by run {choice.check.id}{found}."
    if choice.outcome == "unsettled":
        return (
            f"{picked}. Run {choice.check.id}, {again}, has no answer either, so confirms nothing."
        )
    return f"{picked}, and were not borne out {again}. Go by run {choice.check.id}{found}."
