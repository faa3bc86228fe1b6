"""Yeom et al.'s Adversaries 1 and 2, which need one query and no training."""

from typing import Literal

import numpy as np

from mia_engine.attacks.attack import Attack, Knowledge, Scores
from mia_engine.attacks.evidence import Evidence
from mia_engine.core.settings import Settings, setting
from mia_engine.models.capability import Capability
from mia_engine.theory import advantage


class GaussianSettings(Settings):
    fresh_error: Literal["known", "estimated", "unknown"] = setting(
        "known",
        "What the attacker has of a regressor's error on fresh data, σ_D: the true figure, an "
        "estimate from shadow models, or nothing. Against a classifier it is never used.",
        label="σ_D",
    )


def likelier_member(
    loss: np.ndarray, train: np.ndarray | float, fresh: np.ndarray | float
) -> np.ndarray:
    """Whether a squared error is likelier under N(0, train) than under N(0, fresh): variances."""
    fresh = np.maximum(fresh, 1e-300)
    train = np.maximum(train, 1e-12 * fresh)
    return np.asarray(loss / train + np.log(train) < loss / fresh + np.log(fresh))


def from_other_half(evidence: Evidence, values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The mean of `values` over `among`, taken for each record from the half that it is not in."""
    half = evidence.halves
    return np.array([values[among & (half != own)].mean() for own in (0, 1)])[half]


def _zero_one(evidence: Evidence, _: Settings) -> Scores:
    correct = evidence.class_signals.correct
    return Scores(correct.astype(float), accused=correct)


def _gaussian(evidence: Evidence, settings: GaussianSettings) -> Scores:
    loss, member = evidence.signals.loss, evidence.records.member
    train = from_other_half(evidence, loss, member)
    if not evidence.records.task.regresses:
        return Scores(-loss, accused=loss <= train, rule_half=evidence.halves)
    sigma_train, sigma_fresh = (float(np.sqrt(loss[side].mean())) for side in (member, ~member))
    ratio = sigma_fresh / max(sigma_train, 1e-6 * sigma_fresh, 1e-300)
    if settings.fresh_error == "unknown":
        accused, predicted = loss <= train, advantage.gaussian_unknown(ratio)
    else:
        fresh = from_other_half(evidence, loss, ~member)
        if settings.fresh_error == "estimated":
            shadows = evidence.shadows()
            fresh[:] = np.mean(shadows.phi[~shadows.member] ** 2)
        accused, predicted = likelier_member(loss, train, fresh), advantage.gaussian_known(ratio)
    theory = {"sigma_train": sigma_train, "sigma_fresh": sigma_fresh, "advantage": float(predicted)}
    return Scores(-loss, accused=accused, rule_half=evidence.halves, figures={"theory": theory})


ZERO_ONE = Attack(
    "zero-one",
    "Zero-one",
    "Calls a record a member when the model gets it right. Its advantage is the accuracy gap.",
    Settings,
    _zero_one,
    lambda _: {Capability.OUTPUTS, Capability.CLASSIFIER},
    knows=Knowledge.LABELS,
    colour="#c9a227",
    dash="dot",
)
GAUSSIAN_ERROR = Attack(
    "gaussian-error",
    "Gaussian error",
    "Calls a record a member when its error is nearer the usual training error than a fresh one.",
    GaussianSettings,
    _gaussian,
    lambda settings: {Capability.SHADOWS} if settings.fresh_error == "estimated" else set(),
    knows=Knowledge.ANSWERS,
    colour="#CC6677",
    dash="dash",
)
