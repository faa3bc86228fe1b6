"""What a batch of repairs or defences adds to the review of the model that it set out from.

The model's own standing never changes: it is still the model that was audited.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mia_engine.core.errors import InputError
from mia_engine.pipeline.defences import UNDEFENDED
from mia_engine.pipeline.repair.candidates import TooFewRecordsError, repaired_specs
from mia_engine.present.answer import TONES, Card
from mia_engine.present.repair import price, repair_of
from mia_engine.present.shareable import for_a_summary
from mia_engine.present.trials import is_open, recommendation, words_of
from mia_engine.review.assessment import Assessment, Outcome
from mia_engine.review.repair import MAKE_IT_AGAIN
from mia_engine.review.tolerance import rule_of
from mia_engine.runs.manager import Runs
from mia_engine.runs.trials import Trial, are_repairs, confirmed, outcome_of
from mia_engine.spec.review import Review

_MORE_RECORDS = "Do not release it as it is. Use more records, or reconsider the tolerance."


@dataclass(frozen=True)
class FollowUp:
    """The `card` of these `trials`. A `next_step` takes the place of the assessment's own.

    A search that `is_stuck` cannot be carried on.
    """

    trials: Sequence[Trial]
    card: Card
    next_step: str = ""
    is_stuck: bool = False

    @property
    def batch(self) -> str:
        return str(self.trials[0].run.batch)


def follow_up(runs: Runs, found: Assessment, *, shared: bool = False) -> FollowUp | None:
    """From the newest batch, unless an earlier search has a repaired model to hand over.

    A model that passes as it is needs none, once its trials have ended. A `shared` one gives no
    small count.
    """
    if not (trials := runs.defences_of(found.result.run)):
        return None
    if any(one.run.state.active for one in trials):
        going = of_trials(trials, found.review)
        return replace(going, next_step="") if found.outcome is Outcome.PASS else going
    if found.outcome is Outcome.PASS:
        return None
    trials = runs.trials_to_report(found.result.run)
    if short := short_of_records(found, trials):
        return short
    if card := outdated(runs, found, trials):
        return FollowUp(trials, card)
    trials = as_shared(runs, trials) if shared else trials
    tried, chosen = of_trials(trials, found.review), confirmed(trials)
    if chosen and chosen.is_a_repair and not holds_its_file(runs, chosen):
        card = tried.card._replace(
            tone="open", summary=f"{tried.card.summary} Its file is not here."
        )
        return FollowUp(trials, card, "Release the copy that you saved, if you have one.")
    return tried


def as_shared(runs: Runs, trials: Sequence[Trial]) -> list[Trial]:
    return [
        replace(one, assessment=for_a_summary(runs.folder(one.run.id), one.assessment))
        for one in trials
    ]


def holds_its_file(runs: Runs, repaired: Trial) -> bool:
    """It does not once its run was imported, or its raw data was removed."""
    return (runs.folder(repaired.run.id).repaired / repair_of(repaired.result).file).exists()


def short_of_records(found: Assessment, trials: Sequence[Trial]) -> FollowUp | None:
    """What to say of an open search whose tolerance has become too tight for these records."""
    is_going = any(one.run.state.active for one in trials)
    if is_going or not are_repairs(trials) or confirmed(trials) or not is_open(trials):
        return None
    result, tolerance = found.stored, trials[0].assessment.review.tolerance
    try:
        repaired_specs(result.spec, result, tolerance, found.review)
    except TooFewRecordsError as error:
        fix, whose = words_of(trials).fix, whose_tolerance(trials, found.review)
        headline = f"The records are too few to confirm a {fix} within {whose} tolerance"
        card = Card("open", fix.capitalize(), "", headline, error.answer)
        return FollowUp(trials, card, _MORE_RECORDS, is_stuck=True)
    except InputError:
        pass
    return None


def outdated(runs: Runs, found: Assessment, trials: Sequence[Trial]) -> Card | None:
    """The card of a search with no model to hand over, if the review now calls for a new one."""
    if not are_repairs(trials) or confirmed(trials):
        return None
    result, tolerance = found.stored, trials[0].assessment.review.tolerance
    try:
        specs = repaired_specs(result.spec, result, tolerance, found.review)
    except InputError:
        return None
    if runs.search_for(result.run, specs) == trials[0].run.batch:
        return None
    fix, whose = words_of(trials).fix, whose_tolerance(trials, found.review)
    headline = f"No {fix} so far is confirmed within {whose} tolerance"
    summary = "The review has changed since they were tried, so a new search may do better."
    return Card("open", fix.capitalize(), "", headline, summary)


def of_trials(trials: Sequence[Trial], review: Review) -> FollowUp:
    """What these trials mean under the original's `review`, as it is now."""
    repairs, chosen, words = are_repairs(trials), confirmed(trials), words_of(trials)
    is_own = _held_to(trials) == _rule(review, trials)
    headline, summary = recommendation(trials, whose_tolerance(trials, review))
    tone, step = TONES[outcome_of(trials)], ""
    if any(one.run.state.active for one in trials):
        tone, step = "", "Wait for the trials to end."
        summary = f"{_ended(trials)} They go on without this page."
    elif not is_own:
        tone, summary = "open", f"The trials were held to {_held_to(trials)}."
        summary += " That is not your tolerance." if review.tolerance.is_set else ""
    elif chosen and repairs and (held := chosen.assessment.tolerance):
        summary = f"{chosen.run.note}. {held.summary} {price(chosen.assessment)}"
        fixed = f"{words.fixed} {words.thing}"
        step = f"Release the {fixed} in place of this one, and record that decision."
    elif chosen and chosen.run.note == UNDEFENDED:
        tone, step = "open", "The two audits of this model disagree, so audit more records."
    elif chosen:
        headline, summary = "A defence is within your tolerance", f"{headline}. {summary}"
        step = "Apply that defence, and audit the model again."
    elif repairs and is_open(trials):
        tone, summary, step = "open", _ended(trials), f"Carry on with the search for a {words.fix}."
    elif not any(one.judged for one in trials):
        tone, step = "open", f"Mend what stopped the trials, and audit the {words.thing} again."
    elif trials[0].result.spec.data.synthesises:
        summary = summary.removesuffix(MAKE_IT_AGAIN).strip()
        step = f"Do not release it as it is. {MAKE_IT_AGAIN}"
    elif repairs:
        step = _MORE_RECORDS
    label = words.fix.capitalize() if repairs else "Defences"
    return FollowUp(trials, Card(tone, label, "", headline, summary), step)


def whose_tolerance(trials: Sequence[Trial], review: Review) -> str:
    """A batch may have been given a tolerance of its own, or the usual one for want of any."""
    return "your" if _held_to(trials) == _rule(review, trials) else "the trials’"


def _held_to(trials: Sequence[Trial]) -> str:
    """A confirmation has a review of its own, in which its tolerance may have been loosened."""
    return _rule((confirmed(trials) or trials[0]).assessment.review, trials)


def _rule(review: Review, trials: Sequence[Trial]) -> str:
    words = trials[0].assessment.stored.spec.subject.words
    return rule_of(review.policy(), words) if review.tolerance.is_set else ""


def _ended(trials: Sequence[Trial]) -> str:
    return f"{sum(one.judged for one in trials)} of {len(trials)} audits have ended."
