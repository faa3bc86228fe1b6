"""From one attack's scores to its entry in the result."""

from dataclasses import dataclass

import numpy as np

from mia_engine.attacks.attack import Scores
from mia_engine.core.errors import RunError
from mia_engine.core.seeds import stream, subseed
from mia_engine.metrics.curve import random_halves
from mia_engine.metrics.summary import REPORTED_RATES, summarise
from mia_engine.metrics.threshold import held_out_decision, rates_stopped_by_ties
from mia_engine.review.result.attacks import Attribute, Decision, Measured, NotRun
from mia_engine.review.result.file import Learnt


@dataclass(frozen=True)
class Judged:
    """An attack's scores and what they show: of records, whole `people` and a sensitive column."""

    scores: Scores
    figures: Measured
    curves: dict[str, np.ndarray]
    people: Measured | None = None
    attribute: Attribute | None = None
    file: Learnt | None = None


@dataclass(frozen=True)
class Unscored:
    """An attack that gave no scores. It may still have learnt something of the model's `file`."""

    figures: NotRun
    file: Learnt | None = None


def judge(
    scores: Scores,
    member: np.ndarray,
    tolerated_fpr: float,
    seed: int,
    person: np.ndarray | None = None,
) -> Judged:
    """Scores that are constant, or not numbers, are a failure: never evidence that all is well."""
    values = np.asarray(scores.values, dtype=np.float64)
    if not np.isfinite(values).all():
        raise RunError("Some of its scores are not finite numbers.")
    if np.ptp(values) == 0:
        raise RunError("It gave every record the same score, which shows nothing either way.")
    figures, curves = summarise(
        member,
        values,
        scores.half,
        subseed(seed, "metrics"),
        scores.accused,
        scores.rule_half,
        person,
    )
    half = scores.half
    if half is None:
        half = random_halves(member, stream(seed, "halves"), person)
    accused = held_out_decision(member, values, half, tolerated_fpr)
    decision = Decision(tolerated_fpr=tolerated_fpr, tpr=accused.tpr, fpr=accused.fpr)
    if stopped := rates_stopped_by_ties(member, values, REPORTED_RATES):
        figures["tie_stops_at"] = {str(rate): reached for rate, reached in stopped.items()}
    own = dict(scores.figures)
    attribute = Attribute(**own.pop("attribute")) if "attribute" in own else None
    file = Learnt(**own.pop("file")) if "file" in own else None
    measured = Measured(status="ok", decision=decision, **figures | own)
    return Judged(scores, measured, curves, attribute=attribute, file=file)
