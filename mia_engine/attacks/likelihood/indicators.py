"""The indication stage of Ali et al.: from φ at some probes of each record to its score."""

from dataclasses import dataclass

import numpy as np

from mia_engine.attacks.likelihood.gaussians import Gaussians, Variance

NOISY = ("lr-p", "lr-o")


@dataclass(frozen=True)
class Readings:
    """φ at each copy of each record. Copy 0 is the record itself, and the others are noisy.

    The shapes are `target` (copies, records), `shadows` (copies, shadows, records) and `member`
    (shadows, records). A regressor's φ is `signed`: training moves it toward 0, not upward.
    """

    target: np.ndarray
    shadows: np.ndarray
    member: np.ndarray
    signed: bool = False


def indicate(
    indicator: str, readings: Readings, *, online: bool, variance: Variance, best_copies: int
) -> np.ndarray:
    """LR_f (equation 8), LR_n (11), LR_p (22) or LR_o (23), on a scale that does not saturate.

    LR_p averages LR_n for an `online` preparation, and LR_f for one with OUT shadows only.
    """
    from scipy.special import log_ndtr, logsumexp

    copies = len(readings.target) if indicator in NOISY else 1
    target, shadows = readings.target[:copies], readings.shadows[:copies]
    out = [Gaussians.fit(phi, ~readings.member, variance, "OUT") for phi in shadows]
    if indicator == "lr-f" or not online:
        z = np.array([side.z(phi) for side, phi in zip(out, target, strict=True)])
        if readings.signed:
            z *= -np.sign([side.mean for side in out])
        # Φ(z) rounds to 1, so rank by z, or by the mean of the tails that Φ leaves.
        return z[0] if indicator == "lr-f" else np.log(copies) - logsumexp(log_ndtr(-z), axis=0)
    inside = [Gaussians.fit(phi, readings.member, variance, "IN") for phi in shadows]
    sides = list(zip(inside, out, target, strict=True))
    ratios = np.array([a.log_density(phi) - b.log_density(phi) for a, b, phi in sides])
    if indicator == "lr-o":
        gaps = np.array([a.mean - b.mean for a, b, _ in sides])
        gaps = np.abs(gaps) if readings.signed else gaps
        widest = np.sort(np.argsort(-gaps, axis=0, kind="stable")[:best_copies], axis=0)
        ratios = np.take_along_axis(ratios, widest, axis=0)
    return np.asarray(logsumexp(ratios, axis=0) - np.log(len(ratios)))
