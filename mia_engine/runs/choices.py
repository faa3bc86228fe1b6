"""A run that was chosen among several settings, and the fresh audit that confirms it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from mia_engine.review.assessment import Assessment, Outcome, assess
from mia_engine.review.change import Change, compare
from mia_engine.review.result import Result
from mia_engine.runs.manager import Runs
from mia_engine.runs.store import Run, State
from mia_engine.spec.review import Review


@dataclass(frozen=True)
class Choice:
    """A run is one of `tried` settings. `check` is its audit with another seed, if any."""

    tried: int
    outcome: Literal["unconfirmed", "going", "confirmed", "not borne out", "unsettled"]
    check: Run | None = None
    change: Change | None = None


def choice_of(runs: Runs, run: Run, own: Assessment) -> Choice | None:
    if (tried := runs.settings_tried(run)) < 2:
        return None
    check = runs.confirmation_of(run.id)
    if check is None or check.state != State.FINISHED:
        return Choice(tried, "going" if check and check.state.active else "unconfirmed", check)
    fresh = assess(runs.folder(check.id).result(), own.review)
    change = compare_at_a_measured_rate(own, fresh)
    if change.direction == "worse" or (fresh.level, fresh.standing) != (own.level, own.standing):
        return Choice(tried, "not borne out", check, change)
    # Two audits that agree on having no answer confirm nothing.
    is_open = Outcome.OPEN in (own.outcome, fresh.outcome)
    return Choice(tried, "unsettled" if is_open else "confirmed", check, change)


def compare_at_a_measured_rate(
    old: Assessment, new: Assessment, only: Collection[str] | None = None
) -> Change:
    """Compare two audits of one trail under the newer one's review, at a rate that both have."""
    measured = [one.result for one in (old, new) if one.result.working]
    review = new.review.at_rate(rate_for(new.review, *measured))
    return compare(assess(old.stored, review), assess(new.stored, review), only=only)


def rate_for(review: Review, *results: Result) -> float:
    """The review's rate of false alarms or, where that cannot be measured, the next that can."""
    rates = [one for one in (0.001, 0.01) if one >= review.tolerance.fpr]
    return next((one for one in rates if all(each.members_found(one) for each in results)), 0.1)
