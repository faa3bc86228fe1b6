"""Whether the shadow models behave like the target. Where they do not, a leak may go unseen."""

from collections.abc import Iterator

import numpy as np

from mia_engine.attacks.evidence import Evidence
from mia_engine.core.outputs import ClassScores, Outputs, Values
from mia_engine.core.settings import knobs
from mia_engine.core.wording import number
from mia_engine.metrics.curve import Roc, unit_ranks
from mia_engine.metrics.intervals import auc_interval
from mia_engine.metrics.people import design_effect, design_effects, of_rows
from mia_engine.review.checks import loss_auc_interval, warning
from mia_engine.review.result import Caution
from mia_engine.shadows.bank import COMPARED, Shadows
from mia_engine.shadows.plan import share_trained_on
from mia_engine.shadows.settings import ShadowSettings
from mia_engine.signals.measures import ScoredSignals
from mia_engine.spec.spec import Spec

# A difference counts if it is beyond its tolerance, and beyond three standard errors.
_SIZE_TOLERANCE, _SCORE_TOLERANCE, _AUC_TOLERANCE = 0.1, 0.03, 0.03
_STANDARD_ERRORS, _BEYOND_THEM = 3, 0.0027
# A guess need not be exact: it passes if it overfits at least this share as much as the target.
_LEAST_OVERFITTING = 0.4
_CONFIDENCE_TOLERANCE, _SPREAD_TOLERANCE = 0.04, 0.2


def shadow_warnings(shadows: Shadows, evidence: Evidence, spec: Spec) -> list[Caution]:
    """Warn if the shadows differ from the target in size, in their fit or in their confidence."""
    remedy, size = spec.subject.shadow_remedy(), evidence.records.shape.rows
    if shadows.are_guessed:
        differences = [*_in_overfitting(shadows, evidence)]
    else:
        differences = [*_in_scores(shadows, evidence)] or [*_in_confidence(shadows, evidence)]
        if spec.target.file and loss_auc_interval(evidence, 0.05)[0] <= 0.5:
            remedy += " If it is a student, taught on other records, set shadows.recipe to guess."
    if shadows.are_guessed and spec.shadows.recipe == "guess" and spec.subject.trains_shadows:
        remedy = "Set shadows.recipe to auto, so that they follow its own recipe where it has one."
    if not _is_near(shadows.training_size, size, shadows):
        if count := _count_needed(shadows, evidence):
            gain = "train on enough" if differences else "match its size"
            remedy = f"{count} shadows would {gain}: set shadows.count to {count}."
        elif evidence.shadow_trainer and spec.shadows.pool_share:
            remedy = "Set shadows.pool_share to 0, which gives them the target's size."
        differences.insert(0, f"train on {shadows.training_size:,} records to its {size:,}")
    if not differences:
        return []
    explanation = (
        f"The shadow models differ from the target: they {' and '.join(differences)}. "
        "The shadow attacks may understate the leak."
    )
    return [warning("shadow-mismatch", explanation, remedy)]


def _is_near(theirs: float, own: int, shadows: Shadows) -> bool:
    """Whether two sizes agree. People with unequal numbers of rows make sizes vary by chance."""
    by_chance = _STANDARD_ERRORS * shadows.member.sum(axis=1).std()
    return bool(abs(theirs - own) <= max(_SIZE_TOLERANCE * own, by_chance))


def _count_needed(shadows: Shadows, evidence: Evidence) -> int | None:
    """The least of the slider's counts at which our shadows would be the target's size."""
    if evidence.shadow_trainer is None:
        return None
    records, now = evidence.records, len(shadows.member)
    share = float(records.member.mean())
    stops = next(knob.stops for knob in knobs(ShadowSettings) if knob.name == "count")
    for count in (int(stop) for stop in stops if stop > now):
        change = share_trained_on(share, count) - share_trained_on(share, now)
        if _is_near(shadows.training_size + change * records.audited, records.shape.rows, shadows):
            return count
    return None


def _in_scores(shadows: Shadows, evidence: Evidence) -> Iterator[str]:
    """Compare scores, allowing for the draw of the records and for how trainings vary."""
    signals, records = evidence.signals, evidence.records
    assert isinstance(signals, ScoredSignals)
    sides = records.member, ~records.member
    for where, side, each in zip(("training", "unseen"), sides, shadows.scores.T, strict=True):
        own, misses = signals.score(side), signals.misses[side]
        effect = design_effect(unit_ranks(misses), of_rows(records.likely_person, side))
        error = max(np.std(misses) * np.sqrt(effect / side.sum()), np.std(each, ddof=1))
        if abs(own - each.mean()) > max(_SCORE_TOLERANCE, _STANDARD_ERRORS * error):
            yield f"score {number(each.mean())} on {where} records to its {number(own)}"


def _in_confidence(shadows: Shadows, evidence: Evidence) -> Iterator[str]:
    """Compare how sure the answers are: the top probability, or the spread of a regressor's."""
    records, outputs = evidence.records, evidence.signals.outputs
    if not isinstance(outputs, ClassScores | Values):
        return
    classifies = isinstance(outputs, ClassScores)

    def sureness(answers: Outputs) -> np.ndarray:
        values = answers.array
        return np.exp(values.max(axis=1)) if classifies else np.abs(values - np.median(values))

    ours = sureness(outputs)
    compared = list(enumerate(shadows.member[:COMPARED]))
    theirs = [(sureness(shadows.signals(at).outputs), inside) for at, inside in compared]
    for where, trained in (("training", True), ("unseen", False)):
        side = records.member == trained
        own, each = ours[side].mean(), [one[inside == trained].mean() for one, inside in theirs]
        effect = design_effect(unit_ranks(ours[side]), of_rows(records.likely_person, side))
        error = max(ours[side].std() * np.sqrt(effect / side.sum()), np.std(each, ddof=1))
        allowed = _CONFIDENCE_TOLERANCE if classifies else _SPREAD_TOLERANCE * own
        if abs(own - np.mean(each)) > max(allowed, _STANDARD_ERRORS * np.sqrt(2) * error):
            what = "a mean confidence" if classifies else "answers with a spread"
            yield f"have {what} of {np.mean(each):.3g} on {where} records to its {own:.3g}"
            return


def _in_overfitting(shadows: Shadows, evidence: Evidence) -> Iterator[str]:
    """Compare how much better members are fitted than others, as an AUC.

    A guess's answers are put on the target's scale, so its scores would say little.
    """
    records = evidence.records
    own, fits = evidence.signals.phi, shadows.phi[:COMPARED]
    if records.task.regresses:
        own, fits = -np.abs(own), -np.abs(fits)
    theirs = np.mean([Roc.of(*one).auc for one in zip(shadows.member, fits, strict=False)])
    roc = Roc.of(records.member, own)
    effects = design_effects(records.member, own, records.likely_person)
    least = min(auc_interval(roc, _BEYOND_THEM, effects)[0], roc.auc - _AUC_TOLERANCE)
    if theirs < least and theirs - 0.5 < _LEAST_OVERFITTING * (roc.auc - 0.5):
        yield (
            f"overfit far less, with an AUC of {theirs:.2f} between their members' and "
            f"non-members' losses to its {roc.auc:.2f}"
        )
