"""What would settle a standing whose figure may lie on either side of the tolerance."""

from mia_engine.core.wording import is_rough, round_to_two_digits
from mia_engine.metrics.summary import REPORTED_RATES
from mia_engine.review.choice import growth_needed
from mia_engine.review.figures import Figure
from mia_engine.review.result import Result
from mia_engine.review.shortage import (
    fewest_to_bound,
    is_unbounded,
    non_members_behind,
    or_at_a_higher_rate,
)
from mia_engine.shadows.settings import MOST_GUESSED_FROM

# Non-members are scarce if the members are this many times as many.
_LOPSIDED = 3
# A figure is near a tolerance if it is within this share of it.
_NEAR = 0.2


def to_settle(result: Result, figure: Figure, tpr: float) -> tuple[int | None, str]:
    """How many records would decide it, if any number would, and the remedy in words."""
    assert figure.attack
    value, low, high = figure.estimate
    factor = growth_needed(value - low if value > tpr else high - value, value - tpr)
    if factor is None:
        return None, _why_no_number_would(result, figure, tpr)
    sample = result.working[figure.attack].sample
    records = (sample or result.facts).records
    needed = int(round_to_two_digits(records * factor))
    guessed = result.warns_of("guessed-recipe") and result.spec.on_shadows(figure.attack)
    if sample or (guessed and needed > MOST_GUESSED_FROM):
        return needed, (
            f"Settling it takes about {needed:,} records, and shadows by a guess use at most "
            f"{MOST_GUESSED_FROM:,}. Give the model's recipe, or your own shadows, as well."
        )
    count, fpr = non_members_behind(result, figure)[0], figure.chance
    is_short = value > tpr and is_unbounded(figure.estimate, fpr, count)
    if is_short and count * factor < fewest_to_bound(fpr):
        enough = int(round_to_two_digits(records * fewest_to_bound(fpr) / count))
        return enough, _more_non_members(result, figure)
    more = f"About {needed:,} records, in place of {records:,}"
    if figure.of_people and (people := result.people):
        of_people = int(round_to_two_digits(people.judged * factor))
        more = f"About {of_people:,} people, in place of {people.judged:,}"
    if _may_be_held_by_a_tie(result, figure, tpr):
        return needed, f"{more}, may settle it, unless tied scores keep the interval wide."
    is_lopsided = result.facts.members >= _LOPSIDED * result.facts.non_members
    return needed, f"{more}, should settle it.{' Add non-members first.' * is_lopsided}"


def past_a_tie(fpr: float) -> str:
    """The remedy where tied scores leave a standing open, which no number of records mends."""
    if fpr < max(REPORTED_RATES):
        return "Judge it at a higher rate of false alarms."
    return "Lessen the leak, since an attacker could break the tie by lot."


def _why_no_number_would(result: Result, figure: Figure, tpr: float) -> str:
    """The interval is over ten times as wide as the gap. Either of the two may be to blame."""
    if abs(figure.estimate.value - tpr) > _NEAR * tpr:
        if _may_be_held_by_a_tie(result, figure, tpr):
            return f"Ties keep the interval wide. {past_a_tie(figure.chance)}"
        if is_rough(figure.chance, non_members_behind(result, figure)[0]):
            return _more_non_members(result, figure)
        return "It would take over 100 times as many records to settle it."
    return (
        "That is too near the tolerance for more records to settle it. Lessen the leak, or "
        "reconsider the tolerance."
    )


def _more_non_members(result: Result, figure: Figure) -> str:
    count = non_members_behind(result, figure)[0]
    kind = "people who are not members" if figure.of_people else "non-members"
    if not figure.of_people and result.drift and result.drift.differ:
        kind = "non-members who resemble the members"
    remedy = f"Audit at least {fewest_to_bound(figure.chance):,} {kind}, in place of {count:,}"
    return or_at_a_higher_rate(remedy, figure.chance)


def _may_be_held_by_a_tie(result: Result, figure: Figure, tpr: float) -> bool:
    """Ties raise only the upper bound, which allows for an attacker who splits them by lot."""
    assert figure.attack
    attacks = result.people.attacks if figure.of_people and result.people else result.working
    is_tied = str(figure.chance) in attacks[figure.attack].tie_stops_at
    return is_tied and figure.estimate.value <= tpr
