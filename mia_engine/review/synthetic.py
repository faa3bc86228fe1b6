"""What must be said beside the audit of a synthetic table, and which attacker it has played."""

from collections.abc import Iterator

from scipy.special import bdtr, ndtri

from mia_engine.attacks.synthetic import DISTANCE
from mia_engine.core.wording import number
from mia_engine.review.checks import warning
from mia_engine.review.choice import stretched
from mia_engine.review.findings import Finding
from mia_engine.review.proof import Proof
from mia_engine.review.result import Caution, Result, Strength
from mia_engine.review.result.attacks import Estimate
from mia_engine.review.result.synthetic import Match

# The level of each test of whether the two groups are the wrong way round.
_BACKWARDS = 0.001
GIVE_GENERATE = "In Python, give audit_synthetic your own generator as generate"
WITH_NO_ROWS_HELD_BACK = (
    "Hold some real rows back, make the table again without them, and give them as the "
    "non-members. Or, in Python, give audit_synthetic your own generator as generate."
)


def table_warnings(result: Result) -> Iterator[Caution]:
    """On the generator that was guessed, or a `generate` whose tables are unlike the user's."""
    if not (table := result.synthetic) or not (found := table.match):
        return
    if found.by == "generate":
        if not found.good:
            yield warning(
                "generator-mismatch",
                f"The tables from generate are unlike this one. {on_match(found)}",
                result.spec.subject.shadow_remedy(),
            )
    elif table.source == "stand-in":
        yield warning(
            "guessed-stand-in",
            "No real rows were held back, so the attacks ran on a table by a guessed generator, "
            f"which cannot clear yours. {on_guess(found)}",
            WITH_NO_ROWS_HELD_BACK,
        )
    else:
        yield warning(
            "guessed-generator",
            f"The shadow tables’ generator is a guess. {on_guess(found)} An attacker who knows the "
            "real one may find more.",
            f"{GIVE_GENERATE}.",
        )


def on_guess(found: Match) -> str:
    named = " and ".join(found.generators)
    return f"The best of {found.tried} tried was: {named}. {on_match(found)}"


def on_match(found: Match) -> str:
    how = "good" if found.good else "poor"
    return f"The match is {how}: {number(found.value)}, where 0 is none and 1 is exact."


def strength_of_shadows(result: Result) -> Strength:
    """The attacker whom a table's shadows have played. Unlike ones are as good as none."""
    found = result.synthetic.match if result.synthetic else None
    if found and not found.good:
        return "answers"
    return "recipe" if result.spec.subject.shadows_follow_recipe else "other-shadows"


def findings_of_table(result: Result) -> Iterator[Finding]:
    if result.synthetic and _points_at_the_others(result):
        yield Finding(
            "nearer-the-others",
            "The table follows the non-members more closely than the members.",
            "Check that the two groups are not the wrong way round. If rows near the members were "
            "removed from it, the gaps give them away.",
        )
    if (copies := result.copies) and copies.beyond_chance:
        remedy = (
            "Mend the table, or make it with a generator that follows single rows less closely."
        )
        yield Finding(
            "copies-members",
            "The table holds exact or near copies of members’ rows, beyond what chance explains.",
            "Try a mend that removes its close rows too." if result.spec.mend.is_set else remedy,
        )
    # Beside a leak that is shown, this says nothing more.
    if copies and copies.may_be_altered and not Proof(result).shows_a_leak:
        yield Finding(
            "altered-copies",
            "The records that most seem to have an altered copy in the table are members, beyond "
            "what chance explains.",
            "Check whether the generator can repeat a real row with small changes.",
        )


def _points_at_the_others(result: Result) -> bool:
    """Whether an attack does surely worse than guessing, or non-members have the most copies."""
    share = result.facts.members / result.facts.records
    # A mend that removes the members' copies leaves the others', and its shadows do the same.
    copies = (result.repair and result.repair.copies_before) or result.copies
    if copies and copies.non_members:
        for one in (copies.exact, copies.near):
            if bdtr(one.members, one.members + one.non_members, share) < _BACKWARDS:
                return True
    wider = ndtri(_BACKWARDS) / ndtri(0.025)
    return any(
        stretched(Estimate(test.value, *test.interval), wider).high
        < (0.5 if name == "auc" else share)
        for key, attack in result.working.items()
        for name, test in attack.tests.items()
        # For the same reason, the very nearest rows are then the non-members'.
        if name == "auc" or not (key == DISTANCE.name and result.spec.mend.close)
    )


def on_stand_in(result: Result) -> str:
    """Say so if the figures are of another table than the user's."""
    table = result.synthetic
    if not table or table.source != "stand-in" or not table.match:
        return ""
    by = "your generator" if table.match.by == "generate" else "a guess at your generator"
    return (
        f"This measured a table that {by} made from {result.facts.trained_on:,} of the "
        f"{result.facts.resplit_of:,} real rows, and not your table itself."
    )
