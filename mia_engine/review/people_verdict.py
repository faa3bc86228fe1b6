"""The verdict for whole people. Its tests are corrected together with those of the records."""

from mia_engine.data.people import ENOUGH_PEOPLE
from mia_engine.review.figures import QUOTED_RATES, Counted, Figure, clearest, highest
from mia_engine.review.notes import on_figure
from mia_engine.review.proof import Proof
from mia_engine.review.result import Result
from mia_engine.review.result.people import People, PeopleVerdict


def people_verdict(result: Result) -> PeopleVerdict:
    """The audit's own verdict comes first. It is `leak` if either people or records show one."""
    if not (people := result.people_with_rows):
        same = "Each person has one row, so the same holds."
        return PeopleVerdict(level=result.verdict.level, summary=same)
    if proven := Proof(result).of_people:
        figure = clearest(result, proven, of_people=True)
        return PeopleVerdict(level="leak", summary=on_figure(result, figure), attack=figure.attack)
    if doubt := _doubt(result, people):
        return PeopleVerdict(level="inconclusive", summary=doubt)
    each = (Counted.every_attack(result, rate) for rate in QUOTED_RATES)
    counted = next(one for one in each if one.people)
    bound = Figure("at-most", None, highest(counted.people.values()), counted.fpr, of_people=True)
    return PeopleVerdict(level="no-evidence", summary=on_figure(result, bound))


def _doubt(result: Result, people: People) -> str:
    level = result.verdict.level
    if min(people.members, people.non_members) < ENOUGH_PEOPLE:
        return f"It takes {ENOUGH_PEOPLE} people wholly on each side to rule a leak of people out."
    if people.rows_differ:
        return (
            "People have more rows on one side than on the other, which alone could tell their "
            "scores apart, so only their records are judged."
        )
    if result.drift and result.drift.differ:
        return "The two groups differ, and that is allowed for only in the tests of their records."
    if level == "leak":
        return (
            "The tests of whole people show nothing clearly, but a record that is picked out "
            "gives its person away."
        )
    if level == "inconclusive" or not people.attacks:
        return "What leaves the records in doubt leaves the people in doubt too."
    return ""
