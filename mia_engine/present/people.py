"""What an audit found of whole people, in the same words on every screen and on paper."""

from mia_engine.core.wording import is_rough, number_with, percent
from mia_engine.present.tables import Rows, share_cell
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Measured
from mia_engine.review.result.people import People, PeopleVerdict
from mia_engine.spec.words import OF_A_MODEL, Words

TITLE = "Whole people"
HEADLINES = {
    "leak": "Whole people can be picked out",
    "no-evidence": "No evidence that whole people can be picked out",
    "inconclusive": "No answer for whole people",
}
HOW_TO_READ = (
    "Each person is scored by the mean of their rows' scores, as by an attacker who has them all. "
    "People with rows on both sides are left out."
)


def people_finding(result: Result) -> PeopleVerdict | None:
    """The verdict for people, unless each has one row, when it would only repeat the other."""
    people = result.people_with_rows
    return people.verdict if people and result.working else None


def people_count(people: People, words: Words = OF_A_MODEL) -> str:
    inside = words.people.removeprefix("people ")
    both = f", and {people.on_both_sides:,} on both sides" if people.on_both_sides else ""
    return (
        f"{people.members:,} {inside} and {people.non_members:,} not in it{both}, "
        f"by the column {people.column}"
    )


def people_rows(result: Result) -> Rows:
    people = result.people
    if people is None or people_finding(result) is None:
        return []
    rates = (0.01, 0.1) if people.non_members >= 100 else (0.1,)

    def found(attack: Measured, rate: float) -> str:
        if (share := attack.tpr_at(rate)) is None:
            return "too few people"
        return share_cell(share) + (", rough" if is_rough(rate, people.non_members) else "")

    return [
        {
            "Attack": name,
            "AUC": number_with(one.auc, one.auc_interval),
            **{f"TPR at {percent(rate)} FPR": found(one, rate) for rate in rates},
            "Advantage": number_with(one.advantage, one.advantage_interval),
            "p-value": "<0.001" if one.p_value < 0.001 else f"{one.p_value:.3f}",
        }
        for name, one in people.attacks.items()
    ]
