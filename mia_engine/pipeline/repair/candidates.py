"""Which repairs to try on a run's model, and the audit that confirms one."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mia_engine.attacks.catalogue import ATTACKS
from mia_engine.attacks.equations import EQUATIONS
from mia_engine.attacks.loss import LOSS
from mia_engine.attacks.stacked import STACKED
from mia_engine.core.errors import InputError
from mia_engine.core.wording import percent, round_to_two_digits
from mia_engine.models.repair.settings import FOR_NETWORKS, Method, RepairSettings
from mia_engine.pipeline.defences import left_out
from mia_engine.pipeline.synthetic.mends import mended_specs
from mia_engine.review.checks import ENOUGH_RECORDS
from mia_engine.review.detection import records_for
from mia_engine.review.figures import fewest_for
from mia_engine.review.release import ON_THE_FILE
from mia_engine.review.repair import CONFIRMING_SHARE
from mia_engine.review.result import Result
from mia_engine.review.result.own_risk import FEWEST_FOR_OWN_RISK
from mia_engine.spec.drafts import Draft, merged
from mia_engine.spec.presets import READ_THE_FILE
from mia_engine.spec.review import Review
from mia_engine.spec.sections import ToleranceSettings
from mia_engine.spec.spec import Spec
from mia_engine.spec.subject import why_not_repairable
from mia_engine.spec.table_subject import SyntheticTable

# Each with its strength, from the least change to the most.
_TRIED: tuple[tuple[Method, int], ...] = (
    ("same", 1),
    ("tighter", 1),
    ("coarse", 3),
    ("out-of-fold", 1),
    ("student", 1),
    ("student", 2),
    ("student", 3),
    ("private", 1),
)
_FOR_A_NETWORK: tuple[tuple[Method, int], ...] = (("tighter", 1), ("tighter", 2), ("private", 1))
_SHADOWS_TO_CHOOSE, _FEWEST_TO_CONFIRM = FEWEST_FOR_OWN_RISK, 16
_LEAST_EPSILON, _USUAL_EPSILON = 0.1, 1.0


class TooFewRecordsError(InputError):
    """No model could be shown to be within the tolerance, unless it had `needed` records."""

    def __init__(self, message: str, needed: int, fix: str) -> None:
        super().__init__(message)
        self.needed = needed
        self.answer = f"Any {fix} would be undecided. {message}"


def repaired_specs(
    spec: Spec, result: Result, tolerance: ToleranceSettings, review: Review
) -> dict[str, Spec]:
    """An audit of each repair that applies, on the records that are for choosing, by its name."""
    if why := cannot_be_repaired(result):
        raise InputError(why)
    _require_enough(result, tolerance)
    review = review.for_trials(tolerance)
    if spec.data.synthesises:
        return mended_specs(spec, result, review, _SHADOWS_TO_CHOOSE)
    attacks = [LOSS.name] if review.attacker == "answers" else [LOSS.name, STACKED.name]
    attacks += [] if review.keeps_the_file else READ_THE_FILE
    base = _for_a_repair(spec, attacks, _SHADOWS_TO_CHOOSE)
    base = merged(base, {EQUATIONS.name: {"shorter_lists": False}})
    base["tolerance"] = review.tolerance.model_dump()
    return {
        one.words: Spec.from_draft(base | {"repair": one.model_dump()})
        for one in _repairs(result, tolerance, strip=not review.keeps_the_file)
    }


def confirming_spec(trial: Spec, audit: Result | None) -> Spec:
    """The same repair with a fresh seed, on all the records and under the `audit`'s attacks too."""
    attacks, shadows = list(trial.attacks), _FEWEST_TO_CONFIRM
    if audit:
        slow, has_file = left_out(audit), EQUATIONS.name in attacks
        own = [name for name in audit.working if name not in slow]
        attacks += [name for name in own if has_file or name not in ON_THE_FILE]
        shadows = max(shadows, audit.spec.shadows.count)
    settings = audit.spec.to_draft() if audit else {}
    draft = trial.to_draft() | {name: settings[name] for name in ATTACKS if name in settings}
    draft = _for_a_repair(Spec.from_draft(draft | {"attacks": attacks}), attacks, shadows)
    draft["optional_attacks"] = [name for name in attacks if name not in trial.attacks]
    seed = (trial.seed + 1) % 2**32
    changes = {"repair": {"records": "all", "draw": seed}, EQUATIONS.name: {"shorter_lists": True}}
    if trial.mend.is_set:
        changes = {"mend": {"records": "all"}}
    return replace(Spec.from_draft(merged(draft, changes)), seed=seed)


def cannot_be_repaired(result: Result) -> str:
    """What is missing for any repair, or nothing."""
    if isinstance(table := result.spec.subject, SyntheticTable):
        return table.why_not_mendable or (
            "" if result.working else "A mend needs a finished audit."
        )
    if result.spec.repair.is_set:
        return "This model is a repaired one. Start from the audit of the original."
    if why := why_not_repairable(result.spec.subject):
        return why
    if not result.working:
        return "A repair needs a run with a result."
    return result.facts.not_repairable if result.facts.repairs == [] else ""


def _for_a_repair(spec: Spec, attacks: list[str], shadows: int) -> Draft:
    """The spec without its defences and studies, and with shadows that repeat the repair."""
    draft: Draft = spec.to_draft() | {"attacks": attacks, "optional_attacks": []}
    draft |= {"defence": {}, "study": {}, "shadows": {"count": shadows, "stop_early": False}}
    draft["data"].pop("shadows", None)
    if spec.target.file and not spec.data.resplit:
        draft.pop("model", None)  # It only stood in for the shadows' recipe.
    return merged(draft, {EQUATIONS.name: {"secret": ""}})


def _repairs(
    result: Result, tolerance: ToleranceSettings, *, strip: bool
) -> Iterator[RepairSettings]:
    """A run of an earlier release does not say which apply, so then a trial may refuse."""
    apply = result.facts.repairs
    for method, strength in _FOR_A_NETWORK if apply and set(apply) <= set(FOR_NETWORKS) else _TRIED:
        if (apply is None or method in apply) and (strip or method != "same"):
            yield RepairSettings(
                method=method,
                strength=strength,
                epsilon=_epsilon_for(tolerance),
                strip=strip,
                draw=result.spec.seed,
                split_seed=result.spec.seed,
                records="choosing",
            )


def _epsilon_for(tolerance: ToleranceSettings) -> float:
    """The largest that proves the tolerance, since no attack finds more than e^ε times its FPR."""
    proves = math.log(tolerance.tpr / tolerance.fpr) if tolerance.tpr else _USUAL_EPSILON
    return max(_LEAST_EPSILON, math.floor(10 * proves) / 10)


def _require_enough(result: Result, tolerance: ToleranceSettings) -> None:
    words = result.spec.subject.words
    if (fewest := records_for(tolerance.tpr, tolerance.fpr)) is None:
        raise InputError(
            f"Guessing alone finds {percent(tolerance.fpr)}, so no {words.thing} can be within "
            f"{percent(tolerance.tpr)}. Raise the tolerance, or lower its rate of false alarms."
        )
    facts = result.facts
    # The records that repairs are chosen on must measure the rate too, with some to spare.
    to_choose = 2.2 * max(ENOUGH_RECORDS, fewest_for(tolerance.fpr)) / (1 - CONFIRMING_SHARE)
    needed = int(round_to_two_digits(max(fewest / CONFIRMING_SHARE, to_choose)))
    if 2 * min(facts.members, facts.non_members) < needed:
        raise TooFewRecordsError(
            f"Showing even a {words.thing} with no leak to be within {percent(tolerance.tpr)} "
            f"takes about {needed:,} records, half of them members: some to choose a {words.fix} "
            f"on, and the rest to confirm it. This audit has {facts.members:,} members and "
            f"{facts.non_members:,} non-members.",
            needed,
            words.fix,
        )
