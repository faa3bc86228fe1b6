"""A change in words: from one step of a trail to the next, or from one version to the next."""

from typing import Any

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.core.wording import percent, percent_with, points
from mia_engine.present.naming import changes_between, value_word
from mia_engine.present.tables import score_name, score_text
from mia_engine.present.trials import again_in_words
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.change import RETRAINING, Change
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.result import Result
from mia_engine.runs.choices import Choice, compare_at_a_measured_rate
from mia_engine.spec.spec import Spec

_HEADLINES = {
    Outcome.FAIL: "The new one leaks more",
    Outcome.PASS: "The new one passes",
    Outcome.OPEN: "Undecided",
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


def step_line(earlier: Assessment, later: Assessment) -> tuple[str, str]:
    """What was moved, and what came of it."""
    before, after = earlier.result, later.result
    old, new = before.spec, after.spec
    moved = "; ".join(
        f"{now.label} {value_word(was)} → {value_word(now)}"
        for was, now in changes_between(old, new)
    )
    left_out = ON_THE_FILE if later.review.keeps_the_file else frozenset[str]()
    only = [name for name in rescored_attacks(old, new) if name not in left_out] or None
    change, came = compare_at_a_measured_rate(earlier, later, only), []
    if change.old and change.new:
        partly = only or len(change.attacks) < len(after.spec.attacks)
        titles = [ATTACKS[name].title for name in change.attacks]
        by = f" by {titles[0]}" if partly and len(titles) == 1 else ""
        so_far = " so far" if not only and (after.pending or before.pending) else ""
        low, high = change.difference.interval if change.difference else (0, 0)
        doubt = " (within noise)" if low <= 0 <= high else ""
        if not change.comparable:
            doubt = "" if so_far else " (one of the two is inconclusive)"
        came.append(
            f"members found{by}{so_far} {percent(change.old.value)} → {percent(change.new.value)}"
            f"{doubt} at {percent(change.fpr)} false alarms"
        )
    elif after.pending:
        came.append("measuring…")
    else:
        came.append("too few records to say how many members are found")
    if not only and (score := _score_change(before, after)):
        came.append(score)
    return moved, ", ".join(came)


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
    headline = "The new one leaks less" if change.direction == "better" else None
    return headline or _HEADLINES[change.outcome], " ".join(sentences)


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
