"""What an audit is really short of, when a figure is missing or its interval is too wide to use.

It is seldom "records". A rate of false alarms is measured on non-members alone, and no number of
records makes up for an attack that failed, or for scores that are tied.
"""

from typing import NamedTuple

from mia_engine.attacks.synthetic import DISTANCE
from mia_engine.core.wording import percent
from mia_engine.metrics.summary import REPORTED_RATES
from mia_engine.review.checks import ENOUGH_RECORDS
from mia_engine.review.figures import Counted, Figure, fewest_for
from mia_engine.review.result import Result
from mia_engine.review.result.attacks import Estimate

FEW_NON_MEMBERS = "too few non-members"
# With fewer false alarms expected than this, a sample may well hold none, so that the threshold
# could lie anywhere above it. The interval of any share that is found then starts at 0.
_ALARMS_TO_BOUND = 4
_FAR_ABOVE_GUESSING = 5


class Shortage(NamedTuple):
    """Why there is no figure: as a table's `cell`, and as a `sentence` with its `remedy`."""

    cell: str
    sentence: str
    remedy: str


def why_no_figure(counted: Counted) -> Shortage:
    """For attacks that give no share of members found at their rate of false alarms."""
    result, fpr = counted.result, counted.fpr
    each = [result.working[name] for name in counted.working]
    if not each:
        sentence = "No attack that counts for this attacker and release has given a result."
        simplest = DISTANCE.name if result.synthetic else "loss"
        cell = "not measured yet" if result.pending else "no attack gave a result"
        return Shortage(cell, sentence, f"Add one, such as {simplest}.")
    takes = f"Measuring it takes at least {fewest_for(fpr):,} non-members"
    if any(one.tpr_at(fpr) for one in each) or result.spec.data.match:
        return Shortage(
            "too few comparable non-members",
            f"{takes} who resemble the members, and fewer do.",
            or_at_a_higher_rate("Audit two groups that were drawn alike", fpr),
        )
    if all(one.sample for one in each) and result.facts.non_members >= fewest_for(fpr):
        return Shortage(
            "only a sample was scored",
            f"{takes}, and the attacks scored only a sample of them.",
            "Add an attack that scores them all, such as loss.",
        )
    return Shortage(
        FEW_NON_MEMBERS,
        f"{takes}, and there are {result.facts.non_members:,}.",
        or_at_a_higher_rate("Audit more non-members", fpr),
    )


def why_no_figure_of_people(counted: Counted) -> Shortage:
    """The same for whole people, where there is a figure for their records."""
    people, fpr = counted.result.people, counted.fpr
    if people and people.non_members >= fewest_for(fpr):
        sentence = "No attack that counts has scored whole people."
        return Shortage("not scored", sentence, "Add one that scores every record, such as loss.")
    return Shortage(
        "too few people",
        f"Whole people are too few to be judged at {percent(fpr)} false alarms.",
        or_at_a_higher_rate(f"Audit at least {fewest_for(fpr):,} people who are not members", fpr),
    )


def or_at_a_higher_rate(remedy: str, fpr: float) -> str:
    """End a remedy with the other way out, unless this is the highest rate that is measured."""
    other = ", or judge it at a higher rate of false alarms" if fpr < max(REPORTED_RATES) else ""
    return f"{remedy}{other}."


def too_few_to_rule_out(result: Result) -> str:
    """The reason of the finding `few-records`, naming what is short."""
    sides = {"members": result.facts.members, "non-members": result.facts.non_members}
    short = [name for name, count in sides.items() if count < ENOUGH_RECORDS]
    what = short[0] if len(short) == 1 else "records" if short or not result.people else "people"
    return f"There are too few {what} to rule a leak out."


def fewest_to_bound(fpr: float) -> int:
    """About how many non-members it takes for the interval of a share found to leave out 0."""
    return round(_ALARMS_TO_BOUND / fpr)


def is_unbounded(found: Estimate, fpr: float, non_members: int) -> bool:
    """Whether a share far above guessing has an interval from 0, for want of non-members."""
    is_large = found.value > _FAR_ABOVE_GUESSING * fpr
    return is_large and found.low == 0 and non_members < fewest_to_bound(fpr)


def non_members_behind(result: Result, figure: Figure) -> tuple[int, str]:
    """How many set this figure's threshold, and what to call them."""
    if figure.of_people and result.people:
        return result.people.non_members, "people outside it"
    attack = result.working[figure.attack] if figure.attack else None
    if attack and attack.adjusted and result.drift and result.drift.differ:
        return attack.adjusted.effective_non_members, "comparable non-members"
    if attack and attack.sample:
        return attack.sample.non_members, "non-members in its sample"
    return result.facts.non_members, "non-members"


def on_doubt_at_a_rate(counted: Counted, figure: Figure) -> str:
    """What to say beside a share whose interval does not leave out guessing."""
    found, fpr = figure.estimate, counted.fpr
    if found.low > fpr:
        return ""
    higher = (counted.at(rate).strongest() for rate in sorted(REPORTED_RATES) if rate > fpr)
    sure = next((one for one in higher if one and one.estimate.low > one.chance), None)
    count, kind = non_members_behind(counted.result, figure)
    if not (sure and is_unbounded(found, fpr, count)):
        return "At this rate, that may be no more than guessing."
    return (
        f"The interval starts at 0 only because {count:,} {kind} are too few for this rate. At "
        f"{percent(sure.chance)} false alarms, at least {percent(sure.estimate.low)} are found."
    )
