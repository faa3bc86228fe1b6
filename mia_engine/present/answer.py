"""An assessment as cards and as JSON, the same for the screen, terminal, notebook and report."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mia_engine.present import people, recitation
from mia_engine.present.size import Size, size_of
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.findings import Finding, Out
from mia_engine.review.result import ToleranceFinding
from mia_engine.review.verdict import HEADLINES

_STANDINGS = {
    "within": "Within {} tolerance",
    "beyond": "Beyond {} tolerance",
    "undecided": "Undecided against {} tolerance",
}
_ONLY_FOR = {
    "answers": ", for an attacker with no shadow models",
    "other-shadows": ", for an attacker without the true recipe",
}
_ONLY_FOR_OF_A_TABLE = {
    "answers": ", for an attacker with no shadow tables",
    "other-shadows": ", for an attacker without the true generator",
}
ATTACKERS = {
    "any": "One with shadow models",
    "answers": "One with no shadow models",
    "recipe": "One who knows the recipe",
}
TABLE_ATTACKERS = {
    "any": "One with shadow tables",
    "answers": "One with no shadow tables",
    "recipe": "One who has the generator",
}
ONCE_PUBLISHED = (
    "Since its file is published, one who holds the file and knows the recipe counts, whichever "
    "you choose here."
)
TONES = {Outcome.PASS: "clear", Outcome.FAIL: "bad", Outcome.OPEN: "open"}
# The tone and the headline of a leak. One whose size is not settled has the plain headline.
_LEAKS = {
    Size.FAINT: ("faint", "This {0.thing} leaks a little, as far as these attacks show"),
    Size.UNSETTLED: ("moderate", HEADLINES["leak"]),
    Size.MODERATE: ("moderate", "This {0.thing} leaks a fair amount about who it was {0.made}"),
    Size.LARGE: ("bad", "This {0.thing} leaks a lot about who it was {0.made}"),
}


class Card(NamedTuple):
    """One answer, which is a level or a standing.

    Its `tone` is clear or open, or for a leak faint, moderate or bad. Beyond a tolerance is bad.
    """

    tone: str
    question: str
    answer: str
    headline: str
    summary: str

    @property
    def is_a_leak(self) -> bool:
        return self.tone in ("faint", "moderate", "bad")

    @property
    def label(self) -> str:
        return ": ".join(filter(None, (self.question, self.answer.replace("-", " "))))


def cards(found: Assessment) -> list[Card]:
    """The standing, if a tolerance is set; the verdict; and those on people and recitation."""
    result, verdict = found.result, verdict_card(found)
    if found.tolerance and (remedy := found.tolerance.remedy):
        verdict = verdict._replace(summary=verdict.summary.removesuffix(remedy).strip())
    each = [standing_card(found), verdict]
    # A part is never greener than the whole.
    leak = verdict.tone if found.level == "leak" else "bad"
    tones = {"leak": leak, "no-evidence": "open" if found.verdict_outcome else "clear"}
    if (whole := people.people_finding(result)) and not result.verdict.of_people:
        tone = tones.get(whole.level, "open")
        each.append(Card(tone, "People", whole.level, people.HEADLINES[whole.level], whole.summary))
    if recital := recitation.finding(result):
        level, headline, summary = recital
        each.append(Card(tones.get(level, "open"), recitation.TITLE, "", headline, summary))
    return [one for one in each if one]


def verdict_card(found: Assessment) -> Card:
    summary, size = found.result.verdict.summary, size_of(found)
    unsized = TONES[found.verdict_outcome], HEADLINES[found.level]
    tone, headline = _LEAKS[size] if size else unsized
    headline = headline.format(found.result.spec.subject.words)
    if (doubt := why_no_pass(found)) and doubt.code == "file-unread":
        headline = "No evidence of a leak, but the file was not read in full"
        is_named = found.tolerance and doubt.sentence in found.tolerance.summary
        why, remedy = ("", "") if is_named else (doubt.sentence, doubt.remedy)
        summary = (
            f"A published model passes only if all of its file is read. {why} {summary} {remedy}"
        )
        summary = " ".join(summary.split())
    elif doubt:
        summary = f"That was by an earlier release's rules, and is no pass today. {doubt.reason}"
    return Card(tone, "Verdict", found.level, headline, summary)


def why_no_pass(found: Assessment) -> Finding | None:
    """Why a verdict of no evidence is not enough, for this release or by today's rules."""
    return found.against(Out.NO_EVIDENCE) if found.level == "no-evidence" else None


def answer_cells(found: Assessment, table: Iterable[Assessment]) -> dict[str, str]:
    """A run's verdict in a table, and its standing if any run in that `table` has one."""
    verdict = found.level.replace("-", " ")
    if doubt := why_no_pass(found):
        verdict += " (file unread)" if doubt.code == "file-unread" else " (no pass today)"
    has_standing = any(one.standing for one in table)
    return {"Verdict": verdict} | (
        {"Standing": found.standing or "none set"} if has_standing else {}
    )


def standing_card(found: Assessment, whose: str = "your") -> Card | None:
    if not (limit := found.tolerance):
        return None
    where = (
        ", in one group"
        if limit.group
        else only_for(limit, of_a_table=found.result.spec.data.synthesises)
    )
    headline = _STANDINGS[limit.standing].format(whose) + where
    own = "You tolerate" if whose == "your" else f"{whose.capitalize()} own setting is"
    summary = f"{own} {limit.rule}. {limit.summary}"
    return Card(TONES[found.outcome], "Your policy", limit.standing, headline, summary)


def only_for(found: ToleranceFinding, *, of_a_table: bool = False) -> str:
    """The end of a sentence that names the weaker attacker whom `within` holds for, if any."""
    return (_ONLY_FOR_OF_A_TABLE if of_a_table else _ONLY_FOR).get(found.holds_for or "", "")


def things_to_know(found: Assessment) -> list[tuple[Finding, str]]:
    """Each finding, with as much of its message as the cards have not said."""
    said = " ".join(card.summary for card in cards(found))
    each = []
    for one in found.findings:
        remedy = "" if one.remedy in said else one.remedy
        if one.sentence not in said or remedy:
            each.append((one, f"{one.sentence} {remedy}".strip()))
    return each


def next_step_line(found: Assessment) -> str:
    """The next step, unless a card ends with it already."""
    said = any(found.next_step in card.summary for card in cards(found))
    return "" if said else found.next_step


def to_json(found: Assessment) -> dict[str, Any]:
    """What `--json` prints: the stored result, with its standing and its assessment."""
    printed = found.result.without("tolerance").without("if_kept").to_json()
    # The verdict follows the release, but every attack's figures stay.
    printed["attacks"] = found.stored.to_json()["attacks"]
    if found.tolerance:
        printed["tolerance"] = found.tolerance.to_json()
    printed["warnings"] = [one for one in printed["warnings"] if one["code"] != "weak-attacks"] + [
        {"code": one.code, "message": one.message, "remedy": one.remedy}
        for one in found.findings
        if one.code == "weak-attacks"
    ]
    return printed | {"assessment": assessment_json(found)}


def assessment_json(found: Assessment) -> dict[str, Any]:
    figure = found.figure and {
        "kind": found.figure.kind,
        "attack": found.figure.attack,
        "value": found.figure.estimate.value,
        "interval": list(found.figure.estimate.interval),
        "chance": found.figure.chance,
        "of_people": found.figure.of_people,
        "group": found.figure.group or None,
    }
    findings = [
        {
            "code": one.code,
            "message": one.message,
            "remedy": one.remedy,
            "rules_out": [str(what.name).lower().replace("_", "-") for what in one.rules_out],
        }
        for one in found.findings
    ]
    return {
        "outcome": found.outcome.name.lower(),
        "level": found.level,
        "standing": found.standing,
        "release": found.review.release,
        "attacks": list(found.counted.attacks),
        "figure": figure,
        "findings": findings,
        "next_step": found.next_step,
    }
