"""The review's bound on the share of people whose own AUC is above a level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mia_engine.core.wording import percent, percent_with, round_to_two_digits
from mia_engine.review import unnamed
from mia_engine.review.figures import Counted
from mia_engine.review.findings import Finding, Out, ruling_out
from mia_engine.review.result import Result, Standing
from mia_engine.review.result.own_risk import FEWEST_FOR_OWN_RISK, Above
from mia_engine.shadows.settings import MOST_SHADOWS, ShadowSettings
from mia_engine.spec.review import Review
from mia_engine.spec.sections import ToleranceSettings

# Even where nobody is exposed, a share's interval reaches about this many people.
_UNSEEN_PEOPLE = 10
# With these, the shadows do not stand for the model, in either direction.
_UNLIKE_THE_MODEL = ("shadow-mismatch", "ranks-poorly")


class Said(NamedTuple):
    standing: Standing
    sentences: str
    remedy: str = ""


def own_rule(limit: ToleranceSettings) -> str:
    return f"at most {percent(limit.own_share)} of people with an own AUC above {limit.own_auc:g}"


def shadows_to_try(result: Result) -> int:
    """Four times as many shadows as were used, which halves the intervals. At least the usual."""
    used = result.own_risk.shadows if result.own_risk else 0
    if used < FEWEST_FOR_OWN_RISK:
        return max(ShadowSettings().count, 0 if result.own_risk else result.spec.shadows.count)
    return min(MOST_SHADOWS, 4 * used)


def how_to_get_shadows(result: Result, *, has_raw_data: bool = True) -> str:
    """The step that gives this run more shadows, or its first."""
    count, spec = shadows_to_try(result), result.spec
    if spec.data.synthesises:
        return "Bound the share of members found instead."
    if _is_still_to_come(result):
        return "Wait for it, or resume it."
    if not result.shadows.total and any(map(spec.on_shadows, result.not_run)):
        return "Mend that, and audit it again."
    if spec.data.shadows or (spec.data.predictions and not result.guess):
        return f"Audit it again with the outputs of {count} shadow models of your own."
    if result.imported or not (spec.subject.can_run_again and has_raw_data):
        attack = "" if result.shadows.total else "a shadow attack and "
        return f"Audit it again with {attack}shadows.count={count}."
    return (
        f"Measure it with {count} shadows, under “Who is at risk?” or with mia risk {result.run} "
        f"--shadows {count}."
    )


def _is_still_to_come(result: Result) -> bool:
    """Whether the run has yet to come to its own risk, which is measured before the groups."""
    return result.is_unfinished and not result.own_risk


def why_unmeasured(result: Result) -> str:
    """Why the result has no own risk, or nothing if it has."""
    if result.spec.data.synthesises:
        return "Own risk is not measured for a synthetic table."
    if found := result.own_risk:
        if found.records:
            return ""
        return (
            f"Own risk needs at least {FEWEST_FOR_OWN_RISK} shadow models, and this run has "
            f"{found.shadows}."
        )
    if _is_still_to_come(result):
        return "Own risk is measured once every attack has ended, and this run is not that far."
    for name, one in result.not_run.items():
        if result.spec.on_shadows(name) and not any(map(result.spec.on_shadows, result.working)):
            return f"Own risk is measured on shadow models, and {name} did not run. {one.reason}"
    if result.shadows.total:
        return "An earlier release made this run, and did not measure own risk."
    return "Own risk is measured on shadow models, and this run has none."


@dataclass(frozen=True)
class OwnBound:
    """A result against the bound, under the `findings` that bear on it.

    As with the tolerance on members found, it must hold for whole people and for single records.
    """

    counted: Counted
    review: Review
    findings: Sequence[Finding]
    reliable: bool

    def standing(self) -> Said:
        result, limit = self.counted.result, self.review.tolerance
        if not (each := self._shares()):
            why = why_unmeasured(result) or "Own risk was not measured at that level."
            return Said("undecided", why, how_to_get_shadows(result))
        said, ends = self._on_figures(each), [one.interval for one in each.values()]
        doubt = ruling_out(Out.WITHIN, self.findings)
        if max(low for low, _ in ends) > limit.own_share and self._stands_for_the_model():
            return Said("beyond", said)
        if doubt:
            shown = said if self.reliable else ""
            return Said("undecided", f"{shown} {doubt.brief or doubt.sentence}", doubt.remedy)
        if max(high for _, high in ends) > limit.own_share:
            return Said("undecided", said, self._to_settle())
        if gap := self._left_out():
            return Said("undecided", f"{said} {gap[0]}", gap[1])
        return Said("within", f"{said} That is for an attacker who reads only their own answers.")

    def _shares(self) -> dict[str, Above]:
        result, level = self.counted.result, self.review.tolerance.own_auc
        if not (found := result.own_risk) or not found.records:
            return {}
        unit = "single records" if result.people_with_rows else "people"
        each = {"people": found.people and found.people.at(level), unit: found.records.at(level)}
        return {name: one for name, one in each.items() if one}

    def _on_figures(self, each: dict[str, Above]) -> str:
        found, level = self.counted.result.own_risk, self.review.tolerance.own_auc
        assert found is not None
        shares = (
            f"{percent_with(one.share, one.interval)} of {name}" for name, one in each.items()
        )
        guessed = ", by a guess at the recipe" if found.source == "guess" else ""
        return f"An own AUC above {level:g} is found for {' and '.join(shares)}{guessed}."

    def _stands_for_the_model(self) -> bool:
        """A guessed recipe may leak where the model does not, so the model must be seen to."""
        result = self.counted.result
        guessed = result.own_risk and result.own_risk.source == "guess"
        unlike = any(map(result.warns_of, _UNLIKE_THE_MODEL))
        return self.reliable and not unlike and (result.verdict.level == "leak" or not guessed)

    def _to_settle(self) -> str:
        result, share = self.counted.result, self.review.tolerance.own_share
        found = result.own_risk
        assert found is not None
        assert found.records is not None
        if (found.people or found.records).count * share < _UNSEEN_PEOPLE:
            needed = round_to_two_digits(_UNSEEN_PEOPLE / share)
            return f"So small a share takes at least {needed:,.0f} people to rule out. Audit more."
        if found.shadows >= MOST_SHADOWS:
            return "That is too near the bound for more shadows to settle it."
        return how_to_get_shadows(result)

    def _left_out(self) -> tuple[str, str] | None:
        """What a low share would hide, and the remedy."""
        result, limit = self.counted.result, self.review.tolerance
        if result.people_with_rows and not (result.own_risk and result.own_risk.people):
            remedy = "Keep each person's rows on one side, in the model and in its shadows."
            return "Whole people were not measured, as the shadows divide their rows.", remedy
        if unnamed.may_hide_people(result):
            return "A person with several rows may be more exposed.", unnamed.ANSWERS
        if self.review.release == "published" and not limit.tpr:
            remedy = "Set a tolerance on members found as well, which counts attacks on the file."
            return "The model’s file would be published, and own risk reads only answers.", remedy
        # The mean of the own AUCs could be no higher than this, were the bound met.
        most = limit.own_auc + (1 - limit.own_auc) * limit.own_share
        if any(result.working[name].auc_interval[0] > most for name in self.counted.working):
            sentence = "But one attack does better than that on the average record."
            return sentence, "Bound the share of members found instead."
        return None
